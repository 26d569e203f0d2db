"""The steps of locating a scan, which a lone scan and a walk's have in common."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .atlas import Atlas
from .health import Health, all_healthy
from .likelihood import SHIFT, Weighing, score, weigh_readings
from .radio_map import MEAN
from .residuals import common_offset, expect, misfit
from .summary import MISFIT, RADIUS, summarise

_MOST_OFFSET_DB = 20.0  # no two phones differ by more


class Tuning(NamedTuple):
    """What cross-validation chooses.

    `temper` and `heard` are as in `Weighing`. `offset_db` is the map's error that a scan's readings
    have in common. `usual_radius_m` is a lone scan's, after `radius_scale`.
    """

    temper: float = 0.65
    heard: float = 0.7
    offset_db: float = 1.5
    radius_scale: float = 1.0
    usual_radius_m: float = 0.0
    worst_misfit: float = 0.35


class Gain(NamedTuple):
    """What is known of how much higher a device reads than the survey's did."""

    mean_db: float = 0.0
    variance: float = 36.0


class Locator:
    """Holds the scratch arrays of one thread. `score` fills `weights`, `conclude` `expected`."""

    def __init__(self, atlas: Atlas, tuning: Tuning) -> None:
        self.atlas, self.tuning = atlas, tuning
        aps = len(atlas.surveyed_share)
        self.weights, self.expected = np.empty((2, aps), np.float32), np.empty((3, aps), np.float32)
        self._fit = np.empty_like(atlas.prior)

    def alone(self, rssi_dbm: Floats, answer: Floats, health: Health | None = None) -> None:
        """Fill `answer` for a scan of which nothing earlier is known, except perhaps `health`."""
        assumed = health.assumed if health else all_healthy(len(rssi_dbm))
        belief = self.score(rssi_dbm, assumed, Gain())
        belief *= self.atlas.prior
        belief /= belief.sum()
        self.conclude(belief, rssi_dbm, assumed, Gain(), health, answer)

    def score(self, rssi_dbm: Floats, assumed: Floats, gain: Gain, news: float = 1.0) -> Floats:
        """How well the scan fits each cell, to the power `news`. The next call overwrites it."""
        atlas, tuning = self.atlas, self.tuning
        small = atlas.offset_variance + tuning.offset_db**2
        weighing = Weighing(
            tuning.temper, news, tuning.heard, gain.mean_db, small, small + gain.variance
        )
        weigh_readings(atlas.twins, rssi_dbm, assumed, self.weights)
        heard_weight = atlas.twins.heard_weight
        score(atlas.radio, heard_weight, rssi_dbm, assumed, self.weights, weighing, self._fit)
        return self._fit

    def conclude(
        self,
        belief: Floats,
        rssi_dbm: Floats,
        assumed: Floats,
        gain: Gain,
        health: Health | None,
        answer: Floats,
    ) -> Gain:
        """Fill `answer` from a belief over cells. Revise `health`, and return the revised gain."""
        atlas = self.atlas
        summarise(atlas.cells, belief, answer)
        answer[RADIUS] *= self.tuning.radius_scale
        expect(atlas.radio, belief, self.expected)
        variance = gain.variance + atlas.offset_variance
        excess_db = rssi_dbm - self.expected[MEAN] - assumed[SHIFT] - np.float32(gain.mean_db)
        pull, firmness = common_offset(excess_db, self.expected, self.weights, variance)
        offset_db = pull / (firmness + 1 / variance)
        excess_db -= np.float32(min(max(offset_db, -_MOST_OFFSET_DB), _MOST_OFFSET_DB))
        answer[MISFIT] = misfit(
            excess_db, self.expected, assumed, self.weights, atlas.radio.weak_dbm
        )
        if answer[MISFIT] > self.tuning.worst_misfit:
            return gain  # a scan from elsewhere teaches nothing
        if health:
            health.take_in(rssi_dbm, self.expected, gain.mean_db + offset_db, answer)
        worth = 1 / (1 + firmness * atlas.offset_variance)
        variance = 1 / (1 / gain.variance + firmness * worth)
        return Gain(gain.mean_db + variance * pull * worth, variance)
