"""Trains the colour verifier on what the look-up really shows it."""
