"""Three rooms off a corridor, small enough to fit in half a second."""

import numpy as np

from radiosim import Floorplan, load_scenario
from tests.matchers.examples import error_m

PLACES = [[1, 1], [9, 7], [12, 1], [19, 7], [22, 1], [29, 7], [5, 10], [25, 10]]
PLAN = Floorplan.from_dict(
    {
        "rooms": [
            *({"name": f"room{n}", "rect": [10 * n, 0, 10 * n + 10, 8]} for n in range(3)),
            {"name": "corridor", "rect": [0, 8, 30, 11]},
        ],
        "doors": [{"at": [x, 8]} for x in (5, 15, 25)],
        "access_points": [
            {"id": f"ap{n}", "at": at, "power_dbm": 5} for n, at in enumerate(PLACES, 1)
        ],
        "survey": {"spacing": 1, "scans_per_point": 3},
    }
)


def walks(*faults, plan=PLAN, duration_s=150, **walkers):
    scenario = {"duration_s": duration_s, "walkers": [{"count": 5} | walkers], "faults": [*faults]}
    return load_scenario(scenario, floorplan=plan, seed=2).run()


def mean_error_m(model, trace):
    estimates = model.locate(trace)
    assert estimates.answered.mean() >= 0.99
    return np.nanmean(error_m(estimates, trace))
