"""What is believed of each access point, and how one scan changes that.

Each state keeps its log odds against the likeliest, and these cannot fall below a floor. So a
fault is believed once the evidence since it began outweighs that floor, however long the access
point was healthy before, and likewise a recovery.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, fast_kernel
from .likelihood import PRESENT, SHIFT, STRAY, TRUSTED, WILD_PER_DB, stray_density, student
from .radio_map import CHANCE, MEAN, SHARPNESS
from .summary import STOREY, X, Y

HEALTHY, SILENT, MOVED, STUCK, SHIFTED = range(5)
SHIFTS_DB = (-20.0, -10.0, 10.0, 20.0)
NAMES = ("healthy", "silent", "moved", "stuck", *["shifted"] * len(SHIFTS_DB))
LAST_DBM, EXCESS_DB, EXCESS_WEIGHT, SEEN, LATELY = range(5)  # the rows of `Health.notes`
_FLOORS = np.array([0.75, 0.75, 1.25, 1.25, 1.25, 1, 1, 1.25], np.float32)
_SAME_VIEW_M = 3.0  # scans this near each other share the map's errors
_EXCESS_SCANS = 30.0


class _Belief(NamedTuple):
    odds: Floats
    since: Ints
    floors: Floats
    assumed: Floats
    notes: Floats
    recent: Floats


class Health:
    """`odds` and `since` (the scan after a state was last ruled out) are (aps, states).

    `assumed` (3, aps) is what locating uses. `doubt` is the evidence, in nats, that it takes to
    believe in a fault. A scan counts for less if it is near one of the last `remembered`.
    """

    def __init__(self, aps: int, weak_dbm: float, doubt: float = 8.0, remembered: int = 32) -> None:
        floors = -doubt * _FLOORS
        self.odds = np.tile(floors, (aps, 1))
        self.odds[:, HEALTHY] = 0
        self.since = np.zeros(self.odds.shape, np.int32)
        self.assumed, self.notes = all_healthy(aps), np.zeros((5, aps), np.float32)
        self.scans = 0
        recent = np.full((3, remembered), 1e6, np.float32)
        self._belief = _Belief(self.odds, self.since, floors, self.assumed, self.notes, recent)
        self._weak_dbm = weak_dbm

    def take_in(self, rssi_dbm: Floats, expected: Floats, offset_db: float, answer: Floats) -> None:
        """Take in a scan that was located at `answer`, and should have heard `expected`."""
        _revise(self._belief, rssi_dbm, expected, offset_db, self._weak_dbm, answer, self.scans)
        self.scans += 1


def all_healthy(aps: int) -> Floats:
    assumed = np.ones((3, aps), np.float32)
    assumed[SHIFT] = 0
    return assumed


@fast_kernel
def _revise(
    belief: _Belief,
    rssi_dbm: Floats,
    expected: Floats,
    offset_db: float,
    weak_dbm: float,
    answer: Floats,
    number: int,
) -> None:
    odds, notes, recent, familiar = belief.odds, belief.notes, belief.recent, 1.0
    for i in range(recent.shape[1]):
        apart = (recent[0, i] - answer[X]) ** 2 + (recent[1, i] - answer[Y]) ** 2
        familiar += (recent[2, i] == answer[STOREY]) / (1 + apart / _SAME_VIEW_M**2) ** 2
    row = number % recent.shape[1]
    recent[0, row], recent[1, row], recent[2, row] = answer[X], answer[Y], answer[STOREY]
    novelty, fits = 1 / familiar, np.empty(len(NAMES))
    for ap in range(len(rssi_dbm)):
        dbm, chance = rssi_dbm[ap] - offset_db, 0.95 * expected[CHANCE, ap]
        mean_dbm, sharpness, heard = (
            expected[MEAN, ap],
            expected[SHARPNESS, ap],
            not math.isnan(dbm),
        )
        notes[LATELY, ap] = 0.85 * notes[LATELY, ap] + 1e-9
        if not heard and chance < 0.05:
            continue
        notes[SEEN, ap] += 1.0 if heard else chance
        notes[LATELY, ap] += chance
        lost, elsewhere = STRAY * stray_density(dbm, weak_dbm), 0.1 + 0.5 * chance
        audible = _audible(mean_dbm - weak_dbm)
        for state in range(SHIFTED - 1, len(NAMES)):
            shift_db = SHIFTS_DB[state - SHIFTED] if state >= SHIFTED else 0.0
            still = min(
                chance * _audible(mean_dbm + shift_db - weak_dbm) / audible, max(chance, 0.9)
            )
            level = student((dbm - max(mean_dbm + shift_db, min(mean_dbm, weak_dbm))) * sharpness)
            fits[state] = still * (level * sharpness + WILD_PER_DB) + lost if heard else 1 - still
        fits[HEALTHY] = fits[STUCK]
        if heard:
            fits[SILENT], fits[MOVED] = (
                1e-30,
                elsewhere * math.exp(-max(dbm - weak_dbm - 10, 0.0) / 20) / 35,
            )
            fits[STUCK] = 0.5 if rssi_dbm[ap] == notes[LAST_DBM, ap] else 1e-30
            notes[LAST_DBM, ap] = rssi_dbm[ap]
            weight = novelty * min(2 * chance, 1.0)
            notes[EXCESS_WEIGHT, ap] += weight * (1 - notes[EXCESS_WEIGHT, ap] / _EXCESS_SCANS)
            change_db = dbm - mean_dbm - notes[EXCESS_DB, ap]
            notes[EXCESS_DB, ap] += change_db * weight / (notes[EXCESS_WEIGHT, ap] + 1e-9)
        else:
            fits[SILENT], fits[MOVED] = 1.0, 1 - elsewhere
        # Missing a strong signal is no error of the map, so it tells even at a familiar place.
        weight = novelty if heard else max(novelty, audible**2 * math.sqrt(novelty))
        best = -1e30
        for state in range(len(NAMES)):
            odds[ap, state] += weight * math.log(fits[state]) if fits[state] > 1e-29 else -1e3
            best = max(best, odds[ap, state])
        total = shifted = shift_db = 0.0
        for state in range(len(NAMES)):
            odds[ap, state] = max(odds[ap, state] - best, belief.floors[state])
            if odds[ap, state] == belief.floors[state]:
                belief.since[ap, state] = number + 1
            fits[state] = math.exp(odds[ap, state])
            total += fits[state]
            if state >= SHIFTED:
                shifted += fits[state]
                shift_db += fits[state] * SHIFTS_DB[state - SHIFTED]
        belief.assumed[PRESENT, ap] = (fits[HEALTHY] + shifted) / total
        belief.assumed[TRUSTED, ap] = 1 - (fits[MOVED] + fits[STUCK]) / total
        belief.assumed[SHIFT, ap] = shift_db / total


@fast_kernel
def _audible(above_weak_db: float) -> float:
    return 1 / (1 + math.exp(min(-above_weak_db / 4, 30.0)))
