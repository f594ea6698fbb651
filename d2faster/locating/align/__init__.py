"""Laying a template over a candidate."""
