"""Labelled locating cases from real web and desktop programs."""
