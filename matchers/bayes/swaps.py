"""Pairs of access points that read like each other's map, as when two are put back wrongly.

Either alone may look only a little odd, but chance seldom makes each fit the other's map.
"""

import math

import numpy as np

from .arrays import Floats, Ints, fast_kernel
from .likelihood import STRAY, WILD_PER_DB, student
from .radio_map import CHANCE, MEAN, SHARPNESS

_MOST_APS, _LEAST_SHARE = 200, 0.02
_AT_FIRST, _LATER = 3.0, 8.0  # nats that each of the two needs, from the start or after a change


class Swaps:
    """Bounded log odds that each of the most heard access points reads like each other one."""

    def __init__(self, surveyed_share: Floats) -> None:
        aps = np.argsort(-surveyed_share, kind="stable")[:_MOST_APS]
        self._aps = aps[surveyed_share[aps] >= _LEAST_SHARE]
        self._odds = np.full((len(self._aps),) * 2, -_AT_FIRST)
        self._since = np.zeros(self._odds.shape, np.int64)

    def take_in(
        self, dbm: Floats, shift_db: Floats, expected: Floats, weight: float, number: int
    ) -> None:
        _take_in(self._aps, self._odds, self._since, dbm, shift_db, expected, weight, number)

    def found(self, excluded: set[int]) -> dict[int, tuple[int, int]]:
        """For each swapped access point, its likeliest partner and the scan that it dates from."""
        swapped: dict[int, tuple[int, int]] = {}
        both = np.tril(np.minimum(self._odds, self._odds.T), -1)
        for pair in sorted(map(tuple, np.argwhere(both > 0)), key=lambda pair: -both[pair]):
            one, other = self._aps[[*pair]].tolist()
            if not {one, other} & (excluded | swapped.keys()):
                since = int(min(self._since[pair], self._since.T[pair]))
                swapped |= {one: (other, since), other: (one, since)}
        return swapped


@fast_kernel
def _take_in(
    aps: Ints,
    odds: Floats,
    since: Ints,
    dbm: Floats,
    shift_db: Floats,
    expected: Floats,
    weight: float,
    number: int,
) -> None:
    for i, one in enumerate(aps):
        own = _fit(dbm[one], expected, one)
        if abs(shift_db[one]) > 5:  # a change of power is the simpler story
            own = _fit(dbm[one] - shift_db[one], expected, one)
        for j, other in enumerate(aps):
            if math.isnan(dbm[one]) and expected[CHANCE, one] + expected[CHANCE, other] < 0.02:
                continue
            ratio = _fit(dbm[one], expected, other) / own
            margin = 0.12 * max(expected[CHANCE, one], expected[CHANCE, other])
            odds[i, j] = min(odds[i, j] + weight * (math.log(ratio) - margin), 2 * _LATER)
            if odds[i, j] < -_LATER:
                odds[i, j], since[i, j] = -_LATER, number + 1


@fast_kernel
def _fit(dbm: float, expected: Floats, ap: int) -> float:
    chance, sharpness = 0.95 * expected[CHANCE, ap], expected[SHARPNESS, ap]
    if math.isnan(dbm):
        return 1 - chance
    return (
        chance * (student((dbm - expected[MEAN, ap]) * sharpness) * sharpness + WILD_PER_DB)
        + STRAY / 25
    )
