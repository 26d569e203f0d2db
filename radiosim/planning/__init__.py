"""Real buildings: importing a drawing, calibrating to a survey, and placing access points."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
