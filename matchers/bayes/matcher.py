"""`Bayes`: the plugin."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from radiosim import Estimates, Memory, Scans, Trace, TrackingMatcher
from radiosim.common.kernels import over_rows

from .arrays import Floats
from .atlas import chart
from .health import NAMES, SEEN, EXCESS_DB, HEALTHY, Belief
from .locator import K, Health, Locator, Walk
from .summary import LABEL, MISFIT, RADIUS, STOREY, X, Y
from .tuning import tune

if TYPE_CHECKING:
    from radiosim.site import Floorplan

OUTSIDE = "the scan fits nowhere in the surveyed area"


class Bayes(TrackingMatcher):
    """Infers where a device is, and which access points are broken. Needs no tuning."""

    def __init__(self, top_speed_mps: float = 2.0) -> None:
        self.top_speed_mps = top_speed_mps

    def fit(self, survey: Trace, floorplan: "Floorplan | None") -> None:
        # In the order of their ids, so that rounding does not depend on the order of columns.
        self.order = np.argsort(survey.ap_ids)
        self.ap_ids = tuple(survey.ap_ids[column] for column in self.order)
        survey = survey.replace(ap_ids=self.ap_ids, rssi_dbm=survey.rssi_dbm.take(self.order, 1))
        self.atlas, workings = chart(survey.take(survey.heard_any()), floorplan)
        self.tuning = tune(self.atlas, workings)

    def locate_independent(self, scans: Scans) -> Estimates:
        answers, rssi_dbm = np.empty((len(scans), MISFIT + 1)), scans.rssi_dbm.take(self.order, 1)

        def fill(rows: slice) -> None:
            locator = Locator(self.atlas, self.tuning)
            for scan, answer in zip(rssi_dbm[rows], answers[rows], strict=True):
                locator.alone(scan, answer)

        over_rows(fill, len(scans), 256)
        return self._estimates(answers)

    def track(self, scans: Scans, memory: Memory) -> Estimates:
        if not memory:
            memory.update(
                walk=Walk(),
                health=Health(Belief.fresh(len(self.ap_ids), K["doubt"], K["remembered"])),
            )
        locator = Locator(self.atlas, self.tuning, self.top_speed_mps)
        answers, rssi_dbm = np.empty((len(scans), MISFIT + 1)), scans.rssi_dbm.take(self.order, 1)
        for row, answer in enumerate(answers):
            time_s, step = (
                math.nan if scans.time_s is None else float(scans.time_s[row]),
                (math.nan, math.nan),
            )
            if scans.step_m is not None and scans.heading_deg is not None:
                angle, step_m = math.radians(scans.heading_deg[row]), float(scans.step_m[row])
                step = step_m * math.sin(angle), step_m * math.cos(angle)
            locator.follow(memory["walk"], memory["health"], rssi_dbm[row], time_s, step, answer)
        return self._estimates(answers)

    def belief(self, memories: Sequence[Memory]) -> list[dict[str, Any]]:
        """What the walks with these memories now believe of each access point, pooled."""
        beliefs = [memory["health"].belief for memory in memories if memory]
        fresh = Belief.fresh(len(self.ap_ids), K["doubt"], 1)
        votes, seen, excess = (
            np.zeros(fresh.odds.shape),
            np.zeros(len(self.ap_ids)),
            np.zeros(len(self.ap_ids)),
        )
        for belief in beliefs:
            weight = np.minimum(belief.notes[SEEN], 5)
            chance = np.exp(belief.odds)
            votes += weight[:, None] * chance / chance.sum(axis=1, keepdims=True)
            seen += weight
            excess += weight * belief.notes[EXCESS_DB]
        return [
            {
                "ap": ap,
                "state": NAMES[row.argmax()],
                "probability": float(row.max() / total),
                "shift_db": float(db / total),
            }
            if total
            else {"ap": ap, "state": "unknown", "probability": 1.0}
            for ap, row, total, db in zip(self.ap_ids, votes, seen, excess, strict=True)
        ]

    def _estimates(self, answers: Floats) -> Estimates:
        atlas, storey = self.atlas, answers[:, STOREY].astype(np.intp)
        placed = atlas.origin is not None
        estimates = Estimates(
            x=answers[:, X] + atlas.origin[0] if placed else None,
            y=answers[:, Y] + atlas.origin[1] if placed else None,
            radius_m=answers[:, RADIUS] * self.tuning.radius_scale if placed else None,
            floor=None if atlas.floors is None else atlas.floors[storey],
            building=None if atlas.buildings is None else atlas.buildings[storey],
            label=None if atlas.labels is None else atlas.labels[answers[:, LABEL].astype(np.intp)],
        )
        return estimates.unknown_where(answers[:, MISFIT] > self.tuning.worst_misfit, OUTSIDE)
