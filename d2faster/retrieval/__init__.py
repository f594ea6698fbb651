"""Searching image libraries: near-duplicates, and which known screen a capture shows."""
