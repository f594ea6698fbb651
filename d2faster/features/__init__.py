"""Extractors, descriptor matching and robust fitting, on NumPy and OpenCV."""
