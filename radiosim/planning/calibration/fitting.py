"""The fit: in turn, weigh the unheard links, fit the spreads, and step the plan's knobs."""

import numpy as np
from numpy.typing import NDArray

from radiosim.common.counter import generator
from radiosim.planning.calibration.hearing import as_readings, gap_share
from radiosim.planning.calibration.kriging import Links, Spread
from radiosim.planning.calibration.physics import (
    branches_for,
    fading_bias_db,
    knobs_of,
    slopes,
    turned,
)
from radiosim.planning.calibration.receiver import Levels
from radiosim.planning.calibration.regression import LocalGain, solve
from radiosim.planning.calibration.sites import Sites
from radiosim.radio import Channel
from radiosim.site import Floorplan

_MOST_ROUNDS = 6
_SETTLED_DB = 0.3
_HOPELESS = 3.5  # standard deviations below the limit, a link's silence is no news

_Floats = NDArray[np.float64]
_Ints = NDArray[np.intp]


def links_of(sites: Sites, levels: Levels, variance: _Floats) -> Links:
    """The links whose `variance` (sites, access points) is finite, each one's sites shuffled."""
    order = generator("calibration", len(sites)).permutation(len(sites))
    ap, row = np.nonzero(np.isfinite(variance[order].T))
    site = order[row]
    place = np.column_stack([sites.xyz[site], levels.moment[site, ap], levels.drift_db[site, ap]])
    return Links(site, ap, place, variance[site, ap], sites.points[site])


def usual_spread(plan: Floorplan) -> Spread:
    return Spread(max(plan.radio.shadowing_db, 2.0), plan.radio.shadowing_distance_m, 3.0)


class Fit:
    """`plan`'s access points are the columns of `levels`. `start` is a similar, earlier fit.

    A link's level in decibels is the plan's, plus a change of power, the mean of fading, local
    gain, shadowing (the smooth part of `spread`) and fading (the rough part).
    """

    def __init__(
        self, plan: Floorplan, sites: Sites, levels: Levels, start: "Fit | None" = None
    ) -> None:
        self.plan, self.sites, self.levels = plan, sites, levels
        self.knobs = knobs_of(plan)
        self.values = start.values if start else np.array([knob.start for knob in self.knobs])
        self.spread = start.spread if start else usual_spread(plan)
        self.gaps = 0.0
        self.gain = LocalGain(sites)
        self._features = self.gain.features(sites.xyz)
        self._heard = np.isfinite(levels.dbm)
        self._dbm = levels.dbm.copy()
        self._use(np.where(self._heard, levels.variance, np.inf))
        moved_db = np.inf
        for turn in range(_MOST_ROUNDS):
            self._trace()
            if moved_db > 5 * _SETTLED_DB:
                self._slopes = slopes(plan, self.knobs, self.values, sites, self._heard)
            if turn == 0:
                self._solve(hold=False)
            for _ in range(2):
                self._weigh_unheard()
                self._solve(hold=False)
            if turn < (1 if start else 2):
                self._fit_spread()
                self._solve(hold=False)
            self.values = (self.values + self.solution.step).round(3)
            moved_db = float(np.std(self._slopes[self._heard] @ self.solution.step))
            if moved_db < _SETTLED_DB and (turn or start):
                break
        self.errors = self.solution.error
        self._trace()
        self._solve(hold=True)

    def _use(self, variance: _Floats) -> None:
        self.links = links_of(self.sites, self.levels, variance)
        self._earlier = self.links.earlier()

    def _trace(self) -> None:
        self.channel = Channel(turned(self.plan, self.knobs, self.values))
        self._traced_dbm = self.channel.mean_dbm(self.sites.xy, self.sites.floor).astype(float)
        self._share = self.channel.direct_share(self.sites.xy, self.sites.floor).astype(float)

    def _solve(self, hold: bool) -> None:
        self.branches = branches_for(self._share[self._heard], self.spread.rough)
        bias_db = fading_bias_db(self._share, self.branches)
        self.fading_db = -float(bias_db[self._heard].mean())
        own = self.links.site, self.links.ap
        table = np.transpose([(k.start, k.doubt, k.low, k.high) for k in self.knobs])
        table[[0, 2, 3]] = 0.0 if hold else table[[0, 2, 3]] - self.values
        self.solution = found = solve(
            self.links,
            self.links.whitener(self._earlier, self.spread),
            (self._dbm - self._traced_dbm - bias_db)[own],
            self._slopes[own],
            table,
            self._features,
            (self._dbm.shape[1], *self.gain.sizes),
        )
        self.trend_dbm = self._traced_dbm + bias_db + self._slopes @ found.step + found.power_db
        self.trend_dbm += (self._features @ found.gain)[:, None]
        self._rest_db = (self._dbm - self.trend_dbm)[own]

    def _fit_spread(self) -> None:
        # The powers were fitted to these links, so they are put back, as an unknown constant.
        found = self.solution
        values = self._rest_db + (found.power_db - found.common_db)[self.links.ap]
        prior = usual_spread(self.plan)
        self.spread = self.links.likeliest(values, self._earlier, found.power_spread_db, prior)

    def expected(self, site: _Ints, ap: _Ints) -> tuple[_Floats, _Floats]:
        """The mean and variance of some links' levels, each judged from the others alone."""
        row = np.full(self._dbm.shape, -1, np.intp)
        row[self.links.site, self.links.ap] = np.arange(len(self.links.ap))
        xyz, skip = self.sites.xyz[site], row[site, ap]
        shift, left = self.links.predict(self._rest_db, self.spread, xyz, ap, skip)
        own = self.spread.rough**2 / self.sites.points[site] + self.levels.variance[site, ap]
        return self.trend_dbm[site, ap] + shift, left + own

    def scores(self) -> _Floats:
        """How far each link should be below the limit of hearing, in standard deviations."""
        spread = np.sqrt(self.spread.smooth**2 + self.spread.rough**2 + self.levels.variance)
        return (self.levels.silent_dbm - self.trend_dbm) / np.hypot(spread, self.levels.blur_db)

    def _weigh_unheard(self) -> None:
        scores = self.scores()
        site, ap = np.nonzero(~self._heard & (scores < _HOPELESS))
        if not len(site):
            return
        self.gaps = gap_share(scores.ravel(), ~self._heard.ravel())
        limit = self.levels.silent_dbm[site, ap], self.levels.blur_db[site, ap]
        self._dbm[site, ap], own = as_readings(*self.expected(site, ap), *limit, self.gaps)
        variance = np.where(self._heard, self.levels.variance, np.inf)
        variance[site, ap] = own + self.levels.variance[site, ap]
        self._use(variance)

    def mapped_db(self, xyz: _Floats) -> tuple[_Floats, _Floats]:
        """What the plan's mean lacks at each point, and its variance, (points, access points)."""
        shape = len(xyz), self._dbm.shape[1]
        point, ap = np.indices(shape).reshape(2, -1)
        shift, left = self.links.predict(self._rest_db, self.spread, xyz[point], ap)
        local = self.gain.features(xyz, around=4) @ self.solution.gain - self.fading_db
        return shift.reshape(shape) + local[:, None], left.reshape(shape)

    def physical_dbm(self, xy: _Floats, floor: _Ints) -> _Floats:
        """The fitted plan's mean without its map."""
        return self.channel.mean_dbm(xy, floor) + self.solution.power_db
