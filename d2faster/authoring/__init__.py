"""Making templates, and keeping them true after a redesign."""
