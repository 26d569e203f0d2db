"""`Grain`: the two directions in which a site's walls run, and how thick they stand along each.

Levels change most across a wall. So two places are alike by how many walls part them, which in most
buildings is a city-block distance, and not by the straight line between them.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints

_MOST_STRIPS = 256


class Grain(NamedTuple):
    """Axes turned by `angle` about `centre`. Each is cut into strips that are `strip_m` wide.

    A metre in a strip counts as `density` (2, strips) metres.
    """

    centre: Floats
    strip_m: float
    angle: float
    density: Floats

    @classmethod
    def even(cls, xy: Floats, strip_m: float) -> "Grain":
        centre = np.median(xy, axis=0)
        width_m = 2 * float(np.quantile(np.hypot(*(xy - centre).T), 0.99)) + 2 * strip_m
        strip_m = max(strip_m, width_m / _MOST_STRIPS)
        return cls(centre, strip_m, 0.0, np.ones((2, int(width_m / strip_m))))

    def __call__(self, xy: Floats) -> Floats:
        """Points (..., 2) as distances along the two axes, (2, ...)."""
        _, strip, into = self._strips(xy)
        before = (self.density.cumsum(axis=1) - self.density).ravel()
        return (before[strip] + self.density.ravel()[strip] * into) * self.strip_m

    def gradient(self, xy: Floats, slope: Floats) -> Floats:
        """By `angle` and then each log `density`, of a sum whose `slope` by `self(xy)` is given."""
        (along, across), strip, into = self._strips(xy)
        steep = slope * self.density.ravel()[strip]
        whole, part = (
            np.bincount(strip.ravel(), each.ravel(), self.density.size).reshape(2, -1)
            for each in (slope, slope * into)
        )
        beyond = whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1)
        by_density = (beyond + part) * self.density * self.strip_m
        return np.append((steep[0] * across - steep[1] * along).sum(), by_density)

    def _strips(self, xy: Floats) -> tuple[Floats, Ints, Floats]:
        """The turned points, the strip of each in the flat `density`, and how far into it."""
        east, north = np.moveaxis(xy - self.centre, -1, 0)
        cos, sin, count = np.cos(self.angle), np.sin(self.angle), self.density.shape[1]
        turned = np.array([east * cos + north * sin, north * cos - east * sin])
        steps = turned / self.strip_m + count / 2
        strip = np.clip(steps, 0, count - 1).astype(np.intp)
        into = steps - strip
        strip[1] += count
        return turned, strip, into
