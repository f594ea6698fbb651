"""The tools that run over HTTP: the crop and audit pages, and the look-up service."""
