"""The SimPy simulation: people who walk and scan, and access points that fail."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
