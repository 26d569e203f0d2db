"""What may have changed since the survey, where there are spots and few access points.

Among a handful, one that has changed is explained away by another position, so `Health` cannot
tell which it is. Here each possible change has a hidden Markov model of its own, and they compete.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, f32, fast_exp, fast_kernel, fast_log
from .atlas import Atlas
from .grid import BLOCK
from .likelihood import PRESENT, SHIFT, WILD_PER_DB, student
from .radio_map import CHANCE, MEAN, SHARPNESS
from .spots import Moves

MOST_APS = 6
# The ways in which a reading may differ from its spot's: a shift in dB, and a further spread. The
# first is also corrected by what else is believed, and the others stand on the survey alone.
_WAYS = np.array([[0, 0], [-20, 3], [-10, 2], [10, 2], [0, 8], [-7, 2.5], [-14, 3.5]])
_AS_BELIEVED, _ALTERED, _BLOCKED, _AS_SURVEYED = 0, (1, 2, 3, 4), (5, 6), len(_WAYS)
_BESIDE_DB = 5.0  # the further spread of one that has been moved to near another
_IN_THE_WAY = 0.45  # the share of readings that an obstacle weakens
_AT_FIRST, _LATER = 6.0, 9.0  # nats that it takes to believe in a change
_WORTH, _EVIDENCE = 0.8, 0.5  # noise lingers, so a scan counts for less, and for a change less yet
_MARGIN = 0.04  # nats a scan, for no change


class _Bank(NamedTuple):
    """`levels` is the map's three rows by (aps, ways, spots), and `ways` is (changes, aps).

    Way `_AS_SURVEYED` + n is to read just like the nth next access point, and that plus `aps` is to
    read roughly so. Change 0 is none.
    """

    levels: Floats
    ways: Ints
    beliefs: Floats
    odds: Floats
    chances: Floats


class Changes:
    def __init__(self, atlas: Atlas) -> None:
        cell = len(atlas.links) + np.flatnonzero(atlas.prior[len(atlas.links) :])
        radio, aps = atlas.radio, len(atlas.surveyed_share)
        own = radio.values[radio.slots[cell // BLOCK], :, cell[:, None] % BLOCK].T
        turns, like_others = np.arange(aps), np.repeat([[0, 0], [0, _BESIDE_DB]], aps, axis=0)
        next_ones = np.r_[np.zeros(len(_WAYS), int), turns, turns]
        levels = np.ascontiguousarray(own[:, (turns[:, None] + next_ones) % aps])
        shift_db, spread_db = np.vstack([_WAYS, like_others]).T[..., None]
        levels[MEAN] += shift_db
        levels[SHARPNESS] = 1 / np.hypot(1 / levels[SHARPNESS], spread_db)
        ways = _ways_of_changes(aps)
        odds = np.r_[0, np.full(len(ways) - 1, -_AT_FIRST)]
        beliefs = np.full((len(ways), len(cell)), 1 / len(cell))
        self._bank = _Bank(levels, ways, beliefs, odds, np.exp(odds) / np.exp(odds).sum())

    def step(
        self,
        moves: Moves,
        rssi_dbm: Floats,
        gain_db: float,
        assumed: Floats,
        weights: Floats,
        jumped: float,
        news: float,
    ) -> float:
        """Take in a scan. Returns the nats by which changes make it likelier at some spot."""
        fits = _fits(self._bank, rssi_dbm, gain_db, assumed, weights)
        return _filter(self._bank, moves, fits, jumped, _WORTH * news)

    def blend(self, unchanged: Floats) -> Floats:
        """The belief over spots, given what it would be if nothing had changed."""
        chances, beliefs = self._bank.chances, self._bank.beliefs
        belief = chances[0] * unchanged
        belief[: beliefs.shape[1]] += chances[1:] @ beliefs[1:]
        return belief


def _ways_of_changes(aps: int) -> Ints:
    """None; an obstacle; one access point shifted or moved; two swapped."""
    changes = [dict.fromkeys(range(aps), way) for way in (_AS_BELIEVED, *_BLOCKED)]
    roughly = range(_AS_SURVEYED + aps, _AS_SURVEYED + 2 * aps)
    changes += [{ap: way} for ap in range(aps) for way in (*_ALTERED, *roughly)]
    changes += [
        {a: _AS_SURVEYED + b - a, b: _AS_SURVEYED + aps + a - b}
        for a, b in combinations(range(aps), 2)
    ]
    return np.array([[change.get(ap, _AS_SURVEYED) for ap in range(aps)] for change in changes])


@fast_kernel
def _fits(
    bank: _Bank, rssi_dbm: Floats, gain_db: float, assumed: Floats, weights: Floats
) -> Floats:
    """The scan's log likelihood, (changes, spots)."""
    _, aps, ways, spots = bank.levels.shape
    fits = np.zeros((len(bank.ways), spots), np.float32)
    density = np.empty((ways, spots), np.float32)
    for ap in range(aps):
        for way in range(ways):
            mean_dbm, sharpness = bank.levels[MEAN, ap, way], bank.levels[SHARPNESS, ap, way]
            chance = bank.levels[CHANCE, ap, way]
            dbm = f32(rssi_dbm[ap] - (way == _AS_BELIEVED) * (gain_db + assumed[SHIFT, ap]))
            for spot in range(spots):
                if math.isnan(dbm):
                    density[way, spot] = math.sqrt(1 - 0.9 * assumed[PRESENT, ap] * chance[spot])
                else:
                    level = student((dbm - mean_dbm[spot]) * sharpness[spot]) * sharpness[spot]
                    density[way, spot] = chance[spot] * level + f32(WILD_PER_DB)
        for way in _BLOCKED:
            for spot in range(spots):
                density[way, spot] += (1 - _IN_THE_WAY) * (
                    density[_AS_SURVEYED, spot] - density[way, spot]
                )
        weight = f32(1.0 if math.isnan(rssi_dbm[ap]) else weights[0, ap])
        for way in range(ways):
            for spot in range(spots):
                density[way, spot] = weight * fast_log(density[way, spot])
        for change in range(len(fits)):
            for spot in range(spots):
                fits[change, spot] += density[bank.ways[change, ap], spot]
    return fits


@fast_kernel
def _filter(bank: _Bank, moves: Moves, fits: Floats, jumped: float, worth: float) -> float:
    odds, chances, spots = bank.odds, bank.chances, fits.shape[1]
    after, alone, best = np.empty(spots), np.zeros(len(odds)), -1e30
    for change in range(len(odds)):
        belief, total = bank.beliefs[change], 0.0
        after[:] = jumped / spots
        for move in range(len(moves.start)):
            after[moves.end[move]] += (1 - jumped) * belief[moves.start[move]] * moves.chance[move]
        for spot in range(spots):
            alone[change] += fast_exp(fits[change, spot])
            after[spot] *= fast_exp(f32(worth) * fits[change, spot])
            total += after[spot]
        for spot in range(spots):
            belief[spot] = after[spot] / total
        odds[change] += _EVIDENCE * math.log(total) + _MARGIN * (change == 0)
        best = max(best, odds[change])
    likelier = math.log((chances * alone).sum() / alone[0])
    for change in range(len(odds)):
        odds[change] = max(odds[change] - best, -_LATER)
        chances[change] = math.exp(odds[change])
    chances /= chances.sum()
    return likelier
