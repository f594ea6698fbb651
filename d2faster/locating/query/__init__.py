"""What to look for."""
