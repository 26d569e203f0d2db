"""Locating one scan: alone, or as the next of a walk."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import particles
from .arrays import Floats
from .atlas import Atlas
from .health import Belief, all_healthy, common_offset, revise
from .likelihood import Weighing, score, weigh_readings
from .particles import CELL, NORMALS, Motion
from .summary import MISFIT, RADIUS, expect, summarise

USUAL_INTERVAL_S = 1.5
K = dict(
    track=0.7, jump=1e-4, doubt=8.0, motion={}, radius=1.0, remembered=32, small=0.25, offn=2.0
)
_GAIN_VARIANCE = 36.0  # between phone models, in dB squared
_FORGOTTEN_S = 40.0
_FEWEST_TO_BE_STALE = 4  # readings; fewer may repeat by chance


class Tuning(NamedTuple):
    """What cross-validation chooses."""

    temper: float = 0.65
    heard: float = 0.7
    radius_scale: float = 1.0
    worst_misfit: float = 0.6


@dataclass
class Health:
    """A belief about the access points, and how many scans it has taken in."""

    belief: Belief
    scans: int = 0


@dataclass
class Walk:
    """What is remembered of one device."""

    swarm: Floats = field(default_factory=lambda: np.empty((0, 8), np.float32))
    on_grid: float = 0.0
    on_spots: Floats | None = None
    gain_db: float = 0.0
    gain_variance: float = _GAIN_VARIANCE
    time_s: float = math.nan
    last_scan: bytes = b""
    scans: int = 0


class Locator:
    """Holds the scratch arrays of one thread."""

    def __init__(self, atlas: Atlas, tuning: Tuning, top_speed_mps: float = 2.0) -> None:
        self._atlas, self._tuning, self._top_speed_mps = atlas, tuning, top_speed_mps
        aps = len(atlas.surveyed_share)
        self._fit = np.empty_like(atlas.prior)
        self._weights, self._expected = (
            np.empty((2, aps), np.float32),
            np.empty((3, aps), np.float32),
        )

    def alone(self, rssi_dbm: Floats, answer: Floats, health: Health | None = None) -> None:
        """Fill `answer` for a scan of which nothing earlier is known, except perhaps `health`."""
        assumed = health.belief.assumed if health else all_healthy(len(rssi_dbm))
        belief = self._score(rssi_dbm, assumed, 1.0, 0.0, _GAIN_VARIANCE) * self._atlas.prior
        belief /= belief.sum()
        self._conclude(belief, rssi_dbm, assumed, 0.0, _GAIN_VARIANCE, health, answer)

    def follow(
        self,
        walk: Walk,
        health: Health,
        rssi_dbm: Floats,
        time_s: float,
        step: tuple[float, float],
        answer: Floats,
    ) -> None:
        """Fill `answer` for the next scan of a walk. `step` is metres east and north, or NaN."""
        elapsed_s = time_s - walk.time_s
        elapsed_s = USUAL_INTERVAL_S if math.isnan(elapsed_s) else abs(elapsed_s)
        scan, heard = rssi_dbm.tobytes(), np.count_nonzero(rssi_dbm == rssi_dbm)
        # A phone that may not scan yet repeats its last result, which says nothing new.
        stale = scan == walk.last_scan and heard >= _FEWEST_TO_BE_STALE and elapsed_s < _FORGOTTEN_S
        assumed = health.belief.assumed
        if stale or not heard:
            fit = np.ones_like(self._fit)
        else:
            temper = K["track"] if walk.scans else 1.0
            fit = self._score(
                rssi_dbm, assumed, temper, walk.gain_db, min(2 * walk.gain_variance, _GAIN_VARIANCE)
            )
        belief = self._filter(walk, fit, elapsed_s, step)
        if stale or not heard:
            summarise(self._atlas.cells, belief, answer)
            answer[MISFIT] = 0
        else:
            pull, firmness = self._conclude(
                belief, rssi_dbm, assumed, walk.gain_db, walk.gain_variance, health, answer
            )
            worth = 1 / (K["offn"] * (1 + firmness * self._atlas.offset_variance))
            variance = 1 / (1 / walk.gain_variance + firmness * worth)
            walk.gain_db += variance * pull * worth
            walk.gain_variance = min(variance + 0.005 * elapsed_s, _GAIN_VARIANCE)
        answer[RADIUS] *= K["radius"]
        walk.time_s, walk.last_scan = time_s, scan
        walk.scans += 1

    def _score(
        self, rssi_dbm: Floats, assumed: Floats, temper: float, gain_db: float, gain_variance: float
    ) -> Floats:
        atlas, tuning = self._atlas, self._tuning
        small = atlas.offset_variance + K["small"]
        weighing = Weighing(tuning.temper, tuning.heard, gain_db, small, small + gain_variance)
        weigh_readings(atlas.twins, rssi_dbm, assumed, self._weights)
        score(
            atlas.radio,
            atlas.twins.heard_weight,
            rssi_dbm,
            assumed,
            self._weights,
            weighing,
            self._fit,
        )
        return self._fit if temper == 1 else self._fit ** np.float32(temper)

    def _filter(
        self, walk: Walk, fit: Floats, elapsed_s: float, step: tuple[float, float]
    ) -> Floats:
        """The belief over cells, from the walk's last one moved on and weighed by `fit`."""
        atlas = self._atlas
        grid, key = len(atlas.links), walk.scans << 32
        jumps = K["jump"] if grid else 0.01
        jumped = min(jumps + (elapsed_s / _FORGOTTEN_S) ** 4, 1.0) if walk.scans else 1.0
        belief = atlas.prior * fit
        belief *= np.float32(jumped)
        weights = np.empty(len(walk.swarm), np.float32)
        if len(walk.swarm):
            motion = Motion(
                elapsed_s,
                *step,
                self._top_speed_mps,
                atlas.climbs_per_s,
                atlas.cells.spacing_m,
                **K["motion"],
            )
            particles.advance(walk.swarm, atlas.links, atlas.ease, motion, key, NORMALS, weights)
        cells = walk.swarm[:, CELL].astype(np.intp)
        weights *= fit[cells] * np.float32((1 - jumped) * walk.on_grid)
        if grid:
            walk.swarm = particles.resample(
                walk.swarm, weights, belief[:grid], self._top_speed_mps, key, NORMALS
            )
        np.add.at(belief, cells, weights)
        if atlas.moves and walk.on_spots is not None:
            belief[grid:] += (1 - jumped) * atlas.moves.after(walk.on_spots) * fit[grid:]
        belief /= belief.sum()
        walk.on_grid, walk.on_spots = float(belief[:grid].sum()), belief[grid:].copy()
        return belief

    def _conclude(
        self,
        belief: Floats,
        rssi_dbm: Floats,
        assumed: Floats,
        gain_db: float,
        gain_variance: float,
        health: Health | None,
        answer: Floats,
    ) -> tuple[float, float]:
        atlas, variance = self._atlas, gain_variance + self._atlas.offset_variance
        summarise(atlas.cells, belief, answer)
        expect(atlas.radio, belief, self._expected)
        pull, firmness, answer[MISFIT] = common_offset(
            rssi_dbm, self._expected, assumed, self._weights, gain_db, variance
        )
        if health:
            offset_db = gain_db + pull / (firmness + 1 / variance)
            revise(
                health.belief,
                rssi_dbm,
                self._expected,
                offset_db,
                atlas.radio.weak_dbm,
                answer,
                health.scans,
            )
            health.scans += 1
        return pull, firmness
