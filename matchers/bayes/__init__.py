"""`bayes`: infers where a device is, and which access points are broken."""

from .matcher import Bayes

__all__ = ["Bayes"]
