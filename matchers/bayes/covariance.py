"""How alike an access point's levels are at two places, learned from the survey."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .places import Places

_SHARED_VARIANCE = 4.0  # of an access point's level everywhere, about its prior
_PATCHES, _PATCH_PLACES = 90, 40
APART = np.array([1, 1, 6.0, 0])  # in choosing neighbours, a floor counts as this many metres


class Separations(NamedTuple):
    """Between pairs of points: `walls` is 1 where they are in different rooms."""

    metres: Floats
    floors: Floats
    walls: Floats


class Covariance(NamedTuple):
    """A smooth term for path loss, a rough one for shadowing, and fading at each place alone.

    Each term loses a factor exp(-`per_floor`) for each floor between two places, and
    exp(-`per_wall`) if their labels differ, since that often means a wall.
    """

    smooth_db: float = 8.0
    smooth_m: float = 20.0
    smooth_per_floor: float = 0.4
    rough_db: float = 3.0
    rough_m: float = 4.0
    rough_per_floor: float = 1.6
    fading_db: float = 2.0
    smooth_per_wall: float = 0.05
    rough_per_wall: float = 0.4

    def terms(self, apart: Separations) -> tuple[Floats, Floats, Floats]:
        """The smooth and rough terms, and the distance in the smooth term's own units."""
        metres, floors, walls = apart
        scaled = metres * (3**0.5 / self.smooth_m)
        lost = floors * self.smooth_per_floor + walls * self.smooth_per_wall
        smooth = self.smooth_db**2 * (1 + scaled) * _decay(scaled + lost)
        lost = floors * self.rough_per_floor + walls * self.rough_per_wall
        rough = self.rough_db**2 * _decay(metres / self.rough_m + lost)
        return smooth, rough, scaled

    def between(self, apart: Separations) -> Floats:
        smooth, rough, _ = self.terms(apart)
        return smooth + rough + _SHARED_VARIANCE

    def of_mean(self, noise_variance: float, readings: Floats) -> Floats:
        """The variance of a place's mean reading. Its readings are far from independent."""
        return self.fading_db**2 + noise_variance / (2 * np.sqrt(readings))


def _decay(exponent: Floats) -> Floats:
    return np.exp(-np.minimum(exponent, 25))  # far smaller numbers make float32 products slow


def separations(one: Floats, other: Floats) -> Separations:
    """Each (n, m), between n and m points that are x, y, storey and room."""
    centre = np.median(one, axis=0)
    a, b = ((points - centre).astype(np.float32) for points in (one, other))
    east, north, up, rooms = (np.subtract.outer(a[:, axis], b[:, axis]) for axis in range(4))
    return Separations(np.sqrt(east * east + north * north), np.abs(up), np.abs(np.sign(rooms)))


def learn_covariance(places: Places, excess_db: Floats, gap_m: float) -> Covariance:
    """The most probable covariance of `excess_db` (places, aps), from patches of heard places."""
    from scipy.optimize import minimize

    stretch = max(gap_m / 10, 1)  # a very sparse survey shows only longer scales
    guess = Covariance()
    guess = guess._replace(smooth_m=guess.smooth_m * stretch, rough_m=guess.rough_m * stretch)
    apart, values, readings = _patches(places, excess_db)
    used = readings > 0
    pairs, diagonal = used[:, :, None] & used[:, None], np.arange(_PATCH_PLACES)
    usual, noise_variance = np.log(guess), places.noise_variance
    # A small survey's patches repeat each other, and must not outvote the prior.
    weight = min(1.0, np.count_nonzero(places.heard) / used.sum())

    def cost(logs: Floats) -> tuple[float, Floats]:
        trial = Covariance(*np.exp(logs).tolist())
        smooth, rough, scaled = trial.terms(apart)
        matrix = (smooth + rough + _SHARED_VARIANCE) * pairs
        own = trial.of_mean(noise_variance, np.maximum(readings, 1))
        matrix[:, diagonal, diagonal] += np.where(used, own, 1)
        inverse = np.linalg.inv(matrix)
        solved = (inverse @ values[..., None])[..., 0]
        slope = (inverse - solved[:, :, None] * solved[:, None]) * pairs / 2
        smooth, rough = smooth * slope, rough * slope
        gradient = [
            2 * smooth.sum(),
            (smooth * scaled**2 / (1 + scaled)).sum(),
            -trial.smooth_per_floor * (smooth * apart.floors).sum(),
            2 * rough.sum(),
            (rough * apart.metres).sum() / trial.rough_m,
            -trial.rough_per_floor * (rough * apart.floors).sum(),
            2 * trial.fading_db**2 * slope[:, diagonal, diagonal].sum(),
            -trial.smooth_per_wall * (smooth * apart.walls).sum(),
            -trial.rough_per_wall * (rough * apart.walls).sum(),
        ]
        misfit = ((solved * values).sum() + np.linalg.slogdet(matrix)[1].sum()) / 2
        away = logs - usual
        return weight * misfit + away @ away, weight * np.array(gradient) + 2 * away

    bounds = np.column_stack([usual - 3, usual + 3])
    found = minimize(cost, usual, jac=True, bounds=bounds, options={"maxiter": 15, "ftol": 1e-4})
    return Covariance(*np.exp(found.x).tolist())


def _patches(places: Places, excess_db: Floats) -> tuple[Separations, Floats, Floats]:
    """Groups of places that heard one access point, mostly near each other, padded with zeros."""
    random = np.random.default_rng(0)
    apart = np.zeros((3, _PATCHES, _PATCH_PLACES, _PATCH_PLACES))
    values, readings = np.zeros((2, _PATCHES, _PATCH_PLACES))
    for patch, (centre, ap) in enumerate(random.choice(np.argwhere(places.heard), _PATCHES)):
        rows = np.flatnonzero(places.heard[:, ap])
        away_m = np.linalg.norm((places.at[rows] - places.at[centre]) * APART, axis=1)
        rows = rows[np.argsort(away_m * random.random(len(rows)), kind="stable")[:_PATCH_PLACES]]
        size = len(rows)
        at = places.at[rows]
        apart[:, patch, :size, :size] = separations(at, at)
        values[patch, :size], readings[patch, :size] = excess_db[rows, ap], places.heard[rows, ap]
    return Separations(*apart), values, readings
