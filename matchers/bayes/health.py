"""What is believed of each access point, and how one scan changes that.

Each state keeps its log odds against the likeliest, and these cannot fall below a floor. So a
fault is believed once the evidence since it began outweighs that floor, however long the access
point was healthy before, and likewise a recovery.
"""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Floats, f32, fast_kernel
from .evidence import (
    FAR,
    HEALTHY,
    NAMES,
    NEAR,
    RULED_OUT,
    SHIFTED,
    SHIFTS_DB,
    SILENT,
    STUCK,
    audible,
    fading_dbm,
    rarity,
    weigh_states,
    within_hearing,
)
from .likelihood import PRESENT, SHIFT, TRUSTED
from .radio_map import CHANCE, MEAN, SHARPNESS
from .residuals import LEVERAGE
from .summary import STOREY, X, Y

EXCESS_DB, EXCESS_WEIGHT, SEEN, LATELY = range(4)  # the rows of `Health.notes`
_SAME_VIEW_M, _REMEMBERED = 3.0, 32  # scans this near a recent one share its errors
_SQUARES = 1021  # of that size, in a hash table of how often each was visited
_EXCESS_SCANS = 60.0


class Doubt(NamedTuple):
    """The evidence, in nats, that it takes to believe in a fault from the start, or in a change.

    At places that scans keep coming from, a fault must also explain each reading better by
    `margin`. No map is exact, and without that enough scans would make a fault of any error in it.
    When a fault ends, health leads the other faults by the share `mended` of `later`.
    """

    at_first: float
    later: float
    margin: float
    mended: float


class _Belief(NamedTuple):
    odds: Floats
    assumed: Floats
    notes: Floats
    surveyed_share: Floats
    floor: float
    mended: float
    weak_dbm: float


class Health:
    """`odds` is (aps, states).

    `assumed` (3, aps) is what locating uses. `last_dbm` serves the scans that are in no walk.
    """

    def __init__(self, surveyed_share: Floats, weak_dbm: float, doubt: Doubt) -> None:
        aps, weak_dbm = len(surveyed_share), fading_dbm(weak_dbm)
        floor = -doubt.later
        self.odds = np.full((aps, len(NAMES)), -doubt.at_first, np.float32)
        self.odds[:, HEALTHY], self.odds[:, STUCK] = 0, floor
        self.assumed, self.notes = all_healthy(aps), np.zeros((4, aps), np.float32)
        self.last_dbm = np.zeros(aps, np.float32)
        self.scans = 0
        self._recent = np.full((3, _REMEMBERED), 1e6, np.float32)
        self._visits, self._margin = np.zeros(_SQUARES, np.float32), doubt.margin
        self._belief = _Belief(
            self.odds,
            self.assumed,
            self.notes,
            surveyed_share,
            floor,
            doubt.mended,
            weak_dbm,
        )

    def take_in(
        self, rssi_dbm: Floats, last_dbm: Floats, expected: Floats, offset_db: float, answer: Floats
    ) -> None:
        """Take in a scan that was located at `answer`, and should have heard `expected`.

        `last_dbm` holds its device's latest reading of each access point, and is kept up to date.
        """
        novelty, visits = _visit(self._recent, self._visits, answer, self.scans)
        margin = self._margin * visits / (visits + 3)
        _revise(self._belief, rssi_dbm, last_dbm, expected, offset_db, novelty, margin)
        self.scans += 1


def all_healthy(aps: int) -> Floats:
    assumed = np.ones((3, aps), np.float32)
    assumed[SHIFT] = 0
    return assumed


@fast_kernel
def _visit(recent: Floats, visits: Floats, answer: Floats, number: int) -> tuple[float, float]:
    """What a scan at `answer` adds to the `recent` ones, from 0 to 1, and the visits before it."""
    familiar = 1.0
    for i in range(_REMEMBERED):
        apart = (recent[0, i] - answer[X]) ** 2 + (recent[1, i] - answer[Y]) ** 2
        familiar += (recent[2, i] == answer[STOREY]) / (1 + apart / _SAME_VIEW_M**2) ** 2
    row = number % _REMEMBERED
    recent[0, row], recent[1, row], recent[2, row] = answer[X], answer[Y], answer[STOREY]
    square = 37 * int(answer[X] // _SAME_VIEW_M) + int(answer[Y] // _SAME_VIEW_M)
    square = (square + 411 * int(answer[STOREY])) % _SQUARES
    visits[square] += 1 / familiar
    return 1 / familiar, visits[square] - 1 / familiar


@fast_kernel
def _revise(
    belief: _Belief,
    rssi_dbm: Floats,
    last_dbm: Floats,
    expected: Floats,
    offset_db: float,
    novelty: float,
    margin: float,
) -> None:
    odds, notes, fits, weakest_dbm = belief.odds, belief.notes, np.empty(len(NAMES)), 1e3
    for dbm in rssi_dbm:
        weakest_dbm = dbm - offset_db if dbm - offset_db < weakest_dbm else weakest_dbm
    for ap in range(len(rssi_dbm)):
        chance, heard = expected[CHANCE, ap], not math.isnan(rssi_dbm[ap])
        notes[LATELY, ap] = 0.85 * notes[LATELY, ap] + chance + 1e-9
        if not heard and chance + belief.surveyed_share[ap] < 0.03:
            continue
        notes[SEEN, ap] += 1.0 if heard else chance
        assumed_db, repeated = belief.assumed[SHIFT, ap], rssi_dbm[ap] == last_dbm[ap]
        # The reading has drawn the position towards where it fits, and that pull is undone here.
        mean_dbm, free = expected[MEAN, ap], 1 - expected[LEVERAGE, ap]
        excess_db = assumed_db + (rssi_dbm[ap] - offset_db - assumed_db - mean_dbm) / free
        weigh_states(
            rssi_dbm[ap] - offset_db,
            excess_db,
            repeated,
            mean_dbm,
            expected[SHARPNESS, ap] * math.sqrt(free),
            chance,
            belief.surveyed_share[ap],
            belief.weak_dbm,
            fits,
        )
        if heard:
            weight, share = novelty, novelty * min(2 * chance, 1.0)
            last_dbm[ap] = rssi_dbm[ap]
            notes[EXCESS_WEIGHT, ap] += share * (1 - notes[EXCESS_WEIGHT, ap] / _EXCESS_SCANS)
            share /= notes[EXCESS_WEIGHT, ap] + 1e-9
            notes[EXCESS_DB, ap] += share * (excess_db - notes[EXCESS_DB, ap])
        else:  # missing a strong signal is no error of the map, so it tells at a familiar place too
            strong = audible(expected[MEAN, ap] - belief.weak_dbm) ** 2
            weight = max(novelty, strong * math.sqrt(novelty))
            weight *= within_hearing(expected[MEAN, ap], weakest_dbm, belief.weak_dbm)
        best = -1e30
        rare = rarity(belief.surveyed_share[ap])
        odds[ap, HEALTHY] += weight * (margin + rare) * (1.0 if heard else chance)
        for state in range(len(NAMES)):
            odds[ap, state] += weight * math.log(fits[state]) if fits[state] > RULED_OUT else -1e3
            best = max(best, odds[ap, state])
        total = shift_db = 0.0
        for state in range(len(NAMES)):
            floor = f32(belief.floor + belief.mended * odds[ap, HEALTHY] * (state != HEALTHY))
            odds[ap, state] = max(odds[ap, state] - best, floor)
            fits[state] = math.exp(odds[ap, state])
            total += fits[state]
            if state >= SHIFTED:
                shift_db += fits[state] * SHIFTS_DB[state - SHIFTED]
        belief.assumed[PRESENT, ap] = 1 - (fits[SILENT] + fits[STUCK] + fits[FAR]) / total
        belief.assumed[TRUSTED, ap] = 1 - (fits[STUCK] + fits[FAR] + 0.8 * fits[NEAR]) / total
        belief.assumed[SHIFT, ap] = shift_db / total
