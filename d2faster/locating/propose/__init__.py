"""Where a template may be."""
