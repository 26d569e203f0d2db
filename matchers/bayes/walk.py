"""`Walk`: one device, followed from scan to scan."""

import math

import numpy as np

from .arrays import Floats
from .chain import Trail
from .echo import Echo
from .health import Health
from .likelihood import weigh_readings
from .locator import Gain, Locator, Tuning
from .motion import Motion, advance
from .particles import TRAITS, resample, weigh
from .summary import ANSWER, RADIUS, summarise

USUAL_INTERVAL_S = 1.5
_LOST_AFTER_S = 80.0  # the time scale on which a device that says nothing could be anywhere
_COASTS_S = 6.0  # through scans with no news; after that the last answer stands
_JUMP = 0.008  # the chance at each scan of being somewhere else altogether, so that it recovers
_FOR_SPOTS = 0.4  # nats a scan: the trail also predicts the noise, which `_weigh_spots` does not
_FEW_SPOTS = 20
_SURE = 20.0  # nats
_SETTLES_S = 20.0
_GAIN_DRIFT = 0.005  # dB squared a second
_ROOM_CHANGE = 0.1  # the chance of a jump at each scan, where labels are all that is known


class Walk:
    """Particles follow it over the grid, a trail from spot to spot, and `_for_spots` decides."""

    def __init__(self, aps: int, speed_mps: float) -> None:
        self._speed_mps = speed_mps
        self._swarm = np.empty((TRAITS, 0), np.float32)
        self._trail: Trail | None = None
        self._for_spots = 0.0  # log odds
        self._gain = Gain()
        self._answer = np.zeros(ANSWER)
        self._echo = Echo(aps)
        self._last_heard_dbm = np.zeros(aps, np.float32)
        self._settled = 0.5  # the share of the last while for which it stood
        self._time_s = math.nan
        self._unmoved_s = self._blind_s = 0.0  # since the particles moved, and since any news
        self._turn = 0

    def follow(
        self,
        locator: Locator,
        health: Health,
        rssi_dbm: Floats,
        time_s: float,
        step: tuple[float, float],
        answer: Floats,
    ) -> None:
        """Fill `answer` for the next scan. `step` is the metres east and north since the last."""
        elapsed_s = abs(time_s - self._time_s)
        elapsed_s = elapsed_s if math.isfinite(elapsed_s) else USUAL_INTERVAL_S
        self._time_s = time_s
        self._unmoved_s += elapsed_s
        self._blind_s += elapsed_s
        if self._echo.compare(rssi_dbm):
            self._update(locator, health, rssi_dbm, step)
        elif self._turn:
            self._coast(locator, step, elapsed_s)
        answer[:] = self._answer

    def _update(
        self, locator: Locator, health: Health, rssi_dbm: Floats, step: tuple[float, float]
    ) -> None:
        atlas, grid = locator.atlas, len(locator.atlas.links)
        news, still, jumped = 1.0, 0.5, 1.0
        if self._turn:
            news, still = self._echo.news, self._echo.still
            jumped = 1 - math.exp(-_JUMP - min(self._blind_s / _LOST_AFTER_S, 3) ** 2)
        self._settled += (still - self._settled) * (1 - math.exp(-self._blind_s / _SETTLES_S))
        on_spots = float(not grid)
        if grid and atlas.moves:
            on_spots = self._weigh_spots(locator, health, rssi_dbm)
        assumed = self._echo.without_repeats(rssi_dbm, health.assumed)
        fit = locator.score(rssi_dbm - self._echo.foreseen_db, assumed, self._gain, news)
        belief = atlas.prior * fit
        if grid:
            self._over_grid(locator, belief[:grid], fit, jumped, step, still)
        if atlas.moves:
            belief[:grid] *= 1 - on_spots
            jumped = jumped if grid else max(jumped, _ROOM_CHANGE)
            belief[grid:] = on_spots * self._over_spots(
                locator, health, rssi_dbm, belief[grid:], jumped
            )
        gain = locator.conclude(
            belief, rssi_dbm, health.assumed, self._gain, health, self._answer, self._last_heard_dbm
        )
        self._gain = Gain(
            gain.mean_db, min(gain.variance + _GAIN_DRIFT * self._blind_s, Gain().variance)
        )
        self._answer[RADIUS] /= locator.tuning.radius_scale**on_spots  # it was tuned on the grid
        if self._turn:
            # No number of scans averages out the map's error, least of all in one place.
            share = (0.05 + 0.75 * self._settled) * (1.0 if math.isnan(sum(step)) else 0.5)
            floor_m = locator.tuning.usual_radius_m * share * (1 - on_spots)
            self._answer[RADIUS] = math.hypot(self._answer[RADIUS], floor_m)
        self._echo.remember(rssi_dbm, locator.expected, health.assumed, gain.mean_db, self._blind_s)
        self._blind_s = self._unmoved_s = 0.0
        self._turn += 1

    def _weigh_spots(self, locator: Locator, health: Health, rssi_dbm: Floats) -> float:
        """The chance that the device keeps to the spots, from how they and the grid explain it."""
        prior, grid = locator.atlas.prior, len(locator.atlas.links)
        strict = Locator(locator.atlas, Tuning(temper=math.inf, offset_db=0.0))
        belief = prior * strict.score(rssi_dbm, health.assumed, self._gain)
        odds = math.log(belief[grid:].sum() / belief[:grid].sum())
        if self._turn:
            usual = math.log(prior[grid:].sum() / prior[:grid].sum())
            # Among many spots, one fits any scan nearly as well as the grid does, and the whole
            # allowance would draw every walk onto them. The survey's own walks may vouch for it.
            share = 1.0 if usual > 0 else min(_FEW_SPOTS / np.count_nonzero(prior[grid:]), 1.0)
            odds += share * _FOR_SPOTS - usual
        self._for_spots = min(max(self._for_spots + odds, -_SURE), _SURE)
        return 1 / (1 + math.exp(-self._for_spots))

    def _over_grid(
        self,
        locator: Locator,
        belief: Floats,
        fit: Floats,
        jumped: float,
        step: tuple[float, float],
        still: float,
    ) -> None:
        """Turn `belief`, which is the scan's alone, into the walk's."""
        atlas = locator.atlas
        motion = Motion(
            self._unmoved_s,
            *step,
            0.5 + 0.9 * (still - 0.5),
            self._speed_mps,
            atlas.climbs_per_s,
            atlas.cells.spacing_m,
        )
        weights = advance(self._swarm, atlas.links, atlas.ease, motion, self._turn)
        weigh(self._swarm, weights, fit, jumped, belief)
        self._swarm = resample(self._swarm, weights, belief, self._speed_mps, self._turn)

    def _over_spots(
        self, locator: Locator, health: Health, rssi_dbm: Floats, alone: Floats, jumped: float
    ) -> Floats:
        atlas = locator.atlas
        assert atlas.moves
        if self._trail is None:
            self._trail = Trail.starting(
                alone.astype(float) / alone.sum(), len(rssi_dbm), atlas.moves
            )
        else:
            # At a spot a reading may well repeat, so it counts in full.
            weigh_readings(atlas.twins, rssi_dbm, health.assumed, locator.weights)
            anywhere = np.sign(atlas.prior[len(atlas.links) :], dtype=float)
            self._trail.step(
                atlas.radio,
                atlas.moves,
                rssi_dbm - np.float32(self._gain.mean_db),
                health.assumed,
                locator.weights,
                anywhere * (jumped / anywhere.sum()),
                self._blind_s,
            )
        return self._trail.belief

    def _coast(self, locator: Locator, step: tuple[float, float], elapsed_s: float) -> None:
        atlas = locator.atlas
        sensed = not math.isnan(sum(step))
        if self._swarm.size and self._for_spots <= 0 and (sensed or self._blind_s <= _COASTS_S):
            belief = atlas.prior[: len(atlas.links)].copy()
            self._over_grid(locator, belief, np.ones_like(belief), 0.0, step, 0.5)
            summarise(atlas.cells, belief, self._answer)
            floor_m = 0.2 * locator.tuning.usual_radius_m
            self._answer[RADIUS] = math.hypot(
                self._answer[RADIUS] * locator.tuning.radius_scale, floor_m
            )
            self._unmoved_s = 0.0
            self._turn += 1
        else:
            self._answer[RADIUS] += elapsed_s * self._speed_mps
