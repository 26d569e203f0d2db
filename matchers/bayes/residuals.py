"""A scan against what was expected of it."""

import math

import numpy as np

from .arrays import Floats, fast_kernel
from .grid import BLOCK
from .likelihood import SHIFT
from .radio_map import CHANCE, MEAN, SHARPNESS, RadioMap

_SAMPLES = 16


@fast_kernel
def expect(radio: RadioMap, belief: Floats, expected: Floats) -> None:
    """Fill `expected` (3, aps) with the map's MEAN, SHARPNESS and CHANCE, averaged over `belief`."""
    sums = np.zeros((3, expected.shape[1]))
    passed, taken = 0.0, 0
    for cell in range(len(belief)):
        passed += belief[cell]
        copies = int(passed * _SAMPLES + 0.5) - taken
        if copies > 0:
            taken += copies
            for ap, slot in enumerate(radio.slots[cell // BLOCK]):
                if slot:
                    chance = copies * radio.values[slot, CHANCE, cell % BLOCK]
                    dbm = np.float64(radio.values[slot, MEAN, cell % BLOCK])
                    spread = 1 / radio.values[slot, SHARPNESS, cell % BLOCK]
                    sums[0, ap] += chance
                    sums[1, ap] += chance * dbm
                    sums[2, ap] += chance * (dbm * dbm + spread * spread)
    for ap in range(expected.shape[1]):
        chance = sums[0, ap]
        dbm = sums[1, ap] / chance if chance else radio.weak_dbm
        expected[SHARPNESS, ap] = 1 / math.sqrt(sums[2, ap] / chance - dbm * dbm) if chance else 0.2
        expected[MEAN, ap], expected[CHANCE, ap] = dbm, chance / _SAMPLES


@fast_kernel
def common_offset(
    rssi_dbm: Floats,
    expected: Floats,
    assumed: Floats,
    weights: Floats,
    offset_db: float,
    variance: float,
) -> tuple[float, float, float]:
    """Of a scan's readings above `expected` and `offset_db`: their weighted sum, and its weight.

    Also the share of the readings that no offset of about that `variance` explains.
    """
    pull = firmness = centre = misfit = total = 0.0
    for _ in range(3):
        pull = firmness = misfit = total = 0.0
        for ap in range(len(rssi_dbm)):
            if weights[0, ap] > 0:
                excess = rssi_dbm[ap] - assumed[SHIFT, ap] - offset_db - expected[MEAN, ap]
                squared = ((excess - centre) * expected[SHARPNESS, ap]) ** 2
                within = min(20 * expected[CHANCE, ap], 1.0)
                share = weights[0, ap] * within * expected[SHARPNESS, ap] ** 2 / (1 + squared / 5)
                pull, firmness = pull + share * excess, firmness + share
                misfit += weights[0, ap] * (1 - within / (1 + (squared / 9) ** 2))
                total += weights[0, ap]
        centre = pull / (firmness + 1 / variance)
    return pull, firmness, misfit / (total + 1)


@fast_kernel
def change_since(last: Floats, rssi_dbm: Floats, before: float) -> float:
    """How far a scan is from the `last` (2, aps: readings, sharpness), blended with `before`.

    It is about 1 where the two have independent errors, and 0 where they have the same.
    """
    total, count = 1.5 * before, 1.5
    for ap in range(len(rssi_dbm)):
        change = (rssi_dbm[ap] - last[0, ap]) * last[1, ap]
        if not math.isnan(change):
            total, count = total + min(change * change, 12.0) / math.pi, count + 1
    return total / count
