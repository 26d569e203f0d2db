"""Tracking from spot to spot, with the noise that lingers from one scan to the next.

What is left of a reading at a spot is mostly slow noise, which the next reading will share. So each
spot carries the estimate of that noise which follows if the device is there (a Kalman filter for
each state, merged after every move: second-order generalised pseudo-Bayes).
"""

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, fast_kernel
from .densities import STRAY, WILD_PER_DB, bell, stray_density
from .grid import BLOCK
from .likelihood import PRESENT, SHIFT
from .radio_map import CHANCE, MEAN, SHARPNESS, RadioMap
from .spots import LINGERS_S, Moves

_UNLIKELY = 1e-6  # a move with less belief than this is left to the jumps


@dataclass
class Trail:
    """`belief` is (spots,), and `noise_db` (spots, aps). `doubt` (aps,) is a share of variance."""

    belief: Floats
    noise_db: Floats
    doubt: Floats

    @classmethod
    def starting(cls, belief: Floats, aps: int, moves: Moves) -> "Trail":
        return cls(belief, np.zeros((len(belief), aps), np.float32), np.full(aps, moves.lingering))

    def step(
        self,
        radio: RadioMap,
        moves: Moves,
        rssi_dbm: Floats,
        assumed: Floats,
        weights: Floats,
        jumps: Floats,
        elapsed_s: float,
    ) -> float:
        """Take in a scan. `jumps` (spots,) is the chance of turning up at each from nowhere.

        Returns how much the scan raised the chance that the device stayed where it was.
        """
        kept = math.exp(-elapsed_s / LINGERS_S)
        self.doubt = moves.lingering + kept**2 * (self.doubt - moves.lingering)
        self.belief, self.noise_db, stayed = _step(
            radio,
            moves,
            self.belief * (1 - jumps.sum()),
            jumps,
            self.noise_db * np.float32(kept),
            self.doubt,
            rssi_dbm,
            assumed,
            weights,
        )
        return stayed


@fast_kernel
def _step(
    radio: RadioMap,
    moves: Moves,
    belief: Floats,
    jumps: Floats,
    noise_db: Floats,
    doubt: Floats,
    rssi_dbm: Floats,
    assumed: Floats,
    weights: Floats,
) -> tuple[Floats, Floats, float]:
    spots, aps = noise_db.shape
    first, count = len(radio.expected) - spots, len(moves.start)
    after, noise_after = np.zeros(spots), np.zeros((spots, aps), np.float32)
    scales, learned = np.full(spots, -1e30), np.empty(aps)
    stays, stays_before = np.full(spots, -1e30), 0.0
    for move in range(count + spots):
        start, end = (moves.start[move], moves.end[move]) if move < count else (-1, move - count)
        prior = belief[start] * moves.chance[move] if start >= 0 else jumps[end]
        if prior <= (_UNLIKELY if start >= 0 else 0.0):
            continue
        fit, cell = math.log(prior), first + end
        for ap in range(aps):
            slot = radio.slots[cell // BLOCK, ap]
            chance = radio.values[slot, CHANCE, cell % BLOCK]
            learned[ap] = noise_db[start, ap] if start >= 0 else 0.0
            if weights[0, ap] > 0:
                slow = doubt[ap] if start >= 0 else moves.lingering
                variance = slow + 1 - moves.lingering
                sharpness = radio.values[slot, SHARPNESS, cell % BLOCK] / math.sqrt(variance)
                error = (
                    rssi_dbm[ap]
                    - assumed[SHIFT, ap]
                    - radio.values[slot, MEAN, cell % BLOCK]
                    - learned[ap]
                )
                level = chance * (bell(error * sharpness) * sharpness + WILD_PER_DB)
                fit += weights[0, ap] * math.log(
                    level + STRAY * stray_density(rssi_dbm[ap], radio.weak_dbm)
                )
                learned[ap] += slow / variance * error / (1 + (error * sharpness / 4) ** 4)
            elif chance > 0.02 and math.isnan(rssi_dbm[ap]):
                fit += 0.5 * math.log(1 - 0.9 * assumed[PRESENT, ap] * chance)
        if start == end:
            stays[end], stays_before = fit, stays_before + prior
        # A running weighted mean, with weights held relative to the largest so far.
        if fit > scales[end]:
            after[end] *= math.exp(scales[end] - fit)
            scales[end] = fit
        weight = math.exp(fit - scales[end])
        after[end] += weight
        for ap in range(aps):
            noise_after[end, ap] += weight / after[end] * (learned[ap] - noise_after[end, ap])
    best, total, stays_after = -1e30, 0.0, 0.0
    for scale in scales:
        best = max(best, scale)
    for spot in range(spots):
        after[spot] *= math.exp(scales[spot] - best)
        total, stays_after = total + after[spot], stays_after + math.exp(stays[spot] - best)
    for spot in range(spots):
        after[spot] /= total
    for ap in range(aps):
        if weights[0, ap] > 0:
            doubt[ap] *= 1 - doubt[ap] / (doubt[ap] + 1 - moves.lingering)
    return after, noise_after, stays_after / total - stays_before
