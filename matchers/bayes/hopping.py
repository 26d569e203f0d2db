"""`Hopper`: one device, followed on the supposition that it keeps to the spots."""

import math

import numpy as np

from .arrays import Floats
from .atlas import Atlas
from .chain import Trail
from .changes import MOST_APS, Changes
from .locator import Gain, Locator, Tuning

_FOR_SPOTS = 0.4  # nats a scan: the trail also predicts the noise, which `_weigh` does not
_FEW_SPOTS = 20
_SURE, _NEGLIGIBLE = 20.0, 8.0  # nats
_ROOM_CHANGE = 0.1  # the chance of a jump at each scan, where labels are all that is known
_HABIT_RATE, _HABIT_FADES = 0.2, 0.02  # a scan
_SAME_PHONE_DB = 2.5  # a gain below this is more likely the noise that lingers


class Hopper:
    """`chance` is that of the supposition, against the device being anywhere on the grid."""

    def __init__(self, atlas: Atlas) -> None:
        self._trail: Trail | None = None
        self._changes = Changes(atlas) if len(atlas.surveyed_share) <= MOST_APS else None
        self._stays = 0.0  # log odds, beside those of the survey's moves
        self._first = True
        grid = len(atlas.links)
        # The survey's own walks kept to the spots and showed how, or else there is no grid.
        self._vouched = atlas.prior[grid:].sum() > 0.5
        self._odds = 0.0 if grid else _SURE

    @property
    def chance(self) -> float:
        return 0.0 if self._odds < -_NEGLIGIBLE else 1 / (1 + math.exp(-self._odds))

    def follow(
        self,
        atlas: Atlas,
        rssi_dbm: Floats,
        assumed: Floats,
        gain: Gain,
        belief: Floats,
        jumped: float,
        still: float,
        elapsed_s: float,
    ) -> None:
        """Turn `belief` (spots,), which is the scan's alone, into the walk's, times `chance`."""
        assert atlas.moves
        grid, moves = len(atlas.links), atlas.moves.staying_more(self._stays)
        jumped = jumped if grid else max(jumped, _ROOM_CHANGE)
        strict = Locator(atlas, Tuning(temper=math.inf, offset_db=0.0))
        fit, for_changes = strict.score(rssi_dbm, assumed, gain), 0.0
        moved = 1.0 if self._first else 1 - still
        gain_db = gain.mean_db**3 / (gain.mean_db**2 + _SAME_PHONE_DB**2)
        if self._changes:
            for_changes = self._changes.step(
                moves, rssi_dbm, gain_db, assumed, strict.weights, jumped, moved
            )
        if grid:
            self._weigh(atlas.prior, fit, grid, for_changes, moved)
        self._first = False
        if not self.chance:
            self._trail, belief[:] = None, 0
            return
        if self._trail is None:
            self._trail = Trail.starting(belief.astype(float) / belief.sum(), len(rssi_dbm), moves)
        else:
            anywhere = np.sign(atlas.prior[grid:], dtype=float)
            stayed = self._trail.step(
                atlas.radio,
                moves,
                rssi_dbm - np.float32(gain_db),
                assumed,
                strict.weights,
                anywhere * (jumped / anywhere.sum()),
                elapsed_s,
            )
            if not self._vouched:
                self._stays += _HABIT_RATE * (stayed - _HABIT_FADES * self._stays)
        found = self._trail.belief
        belief[:] = self.chance * (self._changes.blend(found) if self._changes else found)

    def _weigh(
        self, prior: Floats, fit: Floats, grid: int, for_changes: float, moved: float
    ) -> None:
        """Revise the odds by how well the spots and the grid `fit` a scan."""
        odds = math.log((prior[grid:] @ fit[grid:]) / (prior[:grid] @ fit[:grid])) + for_changes
        if not self._first:
            usual = math.log(prior[grid:].sum() / prior[:grid].sum())
            # Among many spots, one fits any scan nearly as well as the grid does, and the whole
            # allowance would draw every walk onto them. The survey's own walks may vouch for it.
            share = 1.0 if self._vouched else min(_FEW_SPOTS / np.count_nonzero(prior[grid:]), 1.0)
            # A spot that happens to fit where a device stands will go on fitting.
            odds = (odds + share * _FOR_SPOTS - usual) * moved**4
        self._odds = min(max(self._odds + odds, -_SURE), _SURE)
