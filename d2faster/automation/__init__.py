"""Live screens, drop-in adapters for Airtest and PyAutoGUI, and the pytest plugin."""
