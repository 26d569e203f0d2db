"""Stretches of walk for a recurrent network to train on, as rows of the survey."""

import numpy as np
from numpy.typing import NDArray

from radiosim import Trace

from .neural import shuffled
from .places import Places
from .vicinity import Vicinity

STRETCH = 16  # scans
_STRIDE_M = 3.2  # the furthest that a composed walk goes between scans, where points are dense
_ROOM_CHANGE = 0.15  # the chance per scan, on a survey with no positions


def recorded_order(survey: Trace, place: NDArray[np.intp]) -> NDArray[np.intp] | None:
    """The survey's walks end to end, or None unless most of it is walks that go somewhere."""
    walks = [rows for rows in survey.walks() if (place[rows] != place[rows[0]]).any()]
    if sum(map(len, walks)) <= max(len(survey) / 2, STRETCH):
        return None
    # The joins are jumps, from which the network learns to recover.
    return np.concatenate([*walks, np.setdiff1d(np.arange(len(survey)), np.concatenate(walks))])


def recorded(rows: NDArray[np.intp], count: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Runs of consecutive `rows`, (count, STRETCH)."""
    starts = random.integers(len(rows), size=count)
    return rows[(starts[:, None] + np.arange(STRETCH)) % len(rows)]


class Composer:
    """Makes walks from a static survey: steps between near places, a real scan at each."""

    def __init__(
        self, places: Places, place: NDArray[np.intp], random: np.random.Generator
    ) -> None:
        self.place, self.random = place, random
        self.vicinity = None
        if places.truth.x is not None:
            self.vicinity = Vicinity(places, places.level, _STRIDE_M, spacings=1.5)

    def __call__(self, rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
        """Walks that use only `rows`, (count, STRETCH)."""
        rows = rows[np.argsort(self.place[rows], kind="stable")]
        scans = np.bincount(self.place[rows], minlength=self.place.max() + 1)
        route = np.empty((STRETCH, count), np.intp)
        route[0] = self.place[shuffled(rows, count, self.random)]
        for step in range(1, STRETCH):
            onward = self._onward(route[step - 1], len(scans))
            route[step] = np.where(scans[onward] > 0, onward, route[step - 1])
        chosen = (np.cumsum(scans) - scans)[route] + self.random.integers(scans[route])
        return rows[chosen].T.copy()

    def _onward(self, here: NDArray[np.intp], places: int) -> NDArray[np.intp]:
        if self.vicinity:
            return self.vicinity.step(here, self.random)
        leaves = self.random.random(len(here)) < _ROOM_CHANGE
        return np.where(leaves, self.random.integers(places, size=len(here)), here)
