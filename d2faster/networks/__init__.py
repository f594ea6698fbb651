"""The networks, their files and their export. Everything here needs PyTorch."""
