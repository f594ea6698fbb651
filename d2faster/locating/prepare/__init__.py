"""All that can be computed once, of a screen or of a template."""
