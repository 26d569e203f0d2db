"""Judging a layout by simulation: survey it, fit a matcher, and locate people standing still."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radiosim.engine import Simulation, survey
from radiosim.harness.metrics import Marks, mark
from radiosim.matching import fit
from radiosim.site import Floorplan
from radiosim.traces import Trace

_PEOPLE = 2_000


@dataclass(frozen=True)
class Outcome:
    """`error_m` is for each scan of `truth`. `failures` is the mean error with those sets down."""

    plan: Floorplan
    truth: Trace
    error_m: NDArray[np.float64]
    failures: dict[tuple[str, ...], float]
    floor_accuracy: float

    @property
    def mean_m(self) -> float:
        return float(self.error_m.mean())

    def worst(self, down: int) -> tuple[tuple[str, ...], float]:
        """The `down` access points whose loss hurts most, and the mean error without them."""
        cases = [case for case in self.failures.items() if len(case[0]) == down]
        return max(cases, key=lambda case: case[1]) if down else ((), self.mean_m)


def try_layout(plan: Floorplan, matcher: str, seed: int, down: int) -> Outcome:
    """Tries each single failure, and grows the worst one until `down` access points are out."""
    model = fit(survey(plan, seed), matcher, seed=seed)
    simulation = Simulation(plan, seed + 1)
    simulation.add_walkers(_PEOPLE, walk="standing", scan_interval_s=1)
    simulation.run(until=1)
    truth = simulation.trace().replace(sequence=None)

    def marks(scans: Trace) -> Marks:
        return mark(scans, model.locate(scans), model.centroid)

    healthy = marks(truth)
    healthy_m = healthy.error_m.astype(np.float64)

    def mean_without(ap_ids: Sequence[str]) -> float:
        lost = np.isin(truth.ap_ids, ap_ids)
        rows = np.flatnonzero(truth.aligned(ap_ids).heard_any())  # other scans do not change
        changed = truth.replace(rssi_dbm=np.where(lost, np.nan, truth.rssi_dbm)).take(rows)
        changed_m = marks(changed).error_m.sum(dtype=np.float64) if len(rows) else 0.0
        return float((changed_m + np.delete(healthy_m, rows).sum()) / len(truth))

    failures: dict[tuple[str, ...], float] = {}
    worst: tuple[str, ...] = ()
    for _ in range(down):
        grown = [(*worst, ap_id) for ap_id in plan.ap_ids if ap_id not in worst]
        failures |= {ap_ids: mean_without(ap_ids) for ap_ids in grown}
        worst = max(grown, key=failures.__getitem__, default=worst)
    return Outcome(plan, truth, healthy_m, failures, float(healthy.floor_correct.mean()))
