"""Whether an aligned candidate is the same thing."""
