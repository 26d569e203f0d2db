"""The positioning server, the live simulation, their pages, and a client that replays traces."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
