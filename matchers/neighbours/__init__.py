"""Exact nearest-neighbour search, for any matcher that needs it."""

from .index import Metric, Neighbours

__all__ = ["Metric", "Neighbours"]
