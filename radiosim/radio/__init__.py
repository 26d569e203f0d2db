"""Propagation models, shadowing and fading. Nothing here knows of time or of SimPy."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
