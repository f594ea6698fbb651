"""Learned local features that find a UI region in another device's screenshot."""

import lazy_loader

from d2faster import telemetry

telemetry.opt_out()

__version__ = "0.1.0"
# The names in __init__.pyi are loaded on first use, so that `d2faster --help` imports no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
