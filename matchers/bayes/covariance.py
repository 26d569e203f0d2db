"""How alike an access point's levels are at two places."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .grain import Grain

SHARED_VARIANCE = 4.0  # of an access point's level everywhere, about its prior
APART = np.array([1, 1, 6.0, 0])  # in choosing neighbours, a floor counts as this many metres


class Separations(NamedTuple):
    """Between pairs of points. `walls` is 1 where they are in different rooms.

    `metres` is in a straight line, and `blocks` along the site's grain.
    """

    metres: Floats
    floors: Floats
    walls: Floats
    blocks: Floats


class Covariance(NamedTuple):
    """A smooth term for path loss, a rough one for shadowing, and fading at each place alone.

    Each term loses a factor exp(-`per_floor`) for each floor between two places, and
    exp(-`per_wall`) if their labels differ, since that often means a wall. The rough one fades
    over `rough_m` in a straight line, and over `grain_m` along the grain.
    """

    smooth_db: float = 8.0
    smooth_m: float = 20.0
    smooth_per_floor: float = 0.4
    rough_db: float = 3.0
    rough_m: float = 8.0
    rough_per_floor: float = 1.6
    fading_db: float = 2.0
    smooth_per_wall: float = 0.05
    rough_per_wall: float = 0.4
    grain_m: float = 10.0

    def terms(self, apart: Separations) -> tuple[Floats, Floats, Floats]:
        """The smooth and rough terms, and the distance in the smooth term's own units."""
        metres, floors, walls, blocks = apart
        scaled = metres * (3**0.5 / self.smooth_m)
        lost = floors * self.smooth_per_floor + walls * self.smooth_per_wall
        smooth = self.smooth_db**2 * (1 + scaled) * _decay(scaled + lost)
        lost = floors * self.rough_per_floor + walls * self.rough_per_wall
        rough = self.rough_db**2 * _decay(metres / self.rough_m + blocks / self.grain_m + lost)
        return smooth, rough, scaled

    def between(self, apart: Separations) -> Floats:
        smooth, rough, _ = self.terms(apart)
        return smooth + rough + SHARED_VARIANCE

    def of_mean(self, noise_variance: float, readings: Floats) -> Floats:
        """The variance of a place's mean reading. Its readings are far from independent."""
        return self.fading_db**2 + noise_variance / (2 * np.sqrt(readings))


def _decay(exponent: Floats) -> Floats:
    return np.exp(-np.minimum(exponent, 25))  # far smaller numbers make float32 products slow


def separations(one: Floats, other: Floats, grain: Grain) -> Separations:
    """Each (..., n, m), between points (..., n, 4) and (..., m, 4): x, y, storey and room."""
    east, north, up, rooms = differences(*(np.moveaxis(each, -1, 0) for each in (one, other)))
    along, across = np.abs(differences(grain(one[..., :2]), grain(other[..., :2])))
    metres = np.sqrt(east * east + north * north)
    return Separations(metres, np.abs(up), np.abs(np.sign(rooms)), along + across)


def differences(one: Floats, other: Floats) -> Floats:
    """(..., n, m) from (..., n) and (..., m), in single precision however far from 0 they lie."""
    centre = np.median(one, axis=-1, keepdims=True)
    one, other = ((each - centre).astype(np.float32, order="C") for each in (one, other))
    return one[..., None] - other[..., None, :]
