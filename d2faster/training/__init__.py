"""Lightning modules, losses and data. Everything here needs the `torch` extra."""
