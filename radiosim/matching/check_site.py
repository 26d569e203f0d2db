"""The small simulated site that the conformance checks run on."""

from typing import TYPE_CHECKING

import numpy as np

from radiosim.traces import Trace

if TYPE_CHECKING:
    from radiosim.site import Floorplan

# Weak enough that some access points go unheard in the far room.
_PLAN = {
    "name": "check",
    "rooms": [
        {"name": name, "rect": [x, 0, x + 6, 6], "material": "concrete"}
        for name, x in (("west", 0), ("middle", 6), ("east", 12))
    ],
    "doors": [{"at": [6, 3]}, {"at": [12, 3]}],
    "access_points": [
        {"id": f"ap{number}", "at": at, "power_dbm": -8}
        for number, at in enumerate([[1, 1], [2, 5], [8, 1], [10, 5], [17, 1], [16, 5]], 1)
    ],
    "survey": {"spacing": 2, "scans_per_point": 8},
    "radio": {"model": "multiwall"},
}


def check_site() -> tuple["Floorplan", Trace, Trace]:
    """A plan, a survey of grid points and a walk, and a test of three walks and some lone scans."""
    from radiosim.engine import load_scenario, survey
    from radiosim.site import Floorplan

    plan = Floorplan.from_dict(_PLAN)

    def walks(count: int, duration_s: float, seed: int) -> Trace:
        walkers = [{"count": count, "steps": True, "pause_s": [0, 2]}]
        scenario = {"duration_s": duration_s, "walkers": walkers}
        return load_scenario(scenario, floorplan=plan, seed=seed).run()

    lone = survey(plan, seed=4).take(np.arange(6) * 37)
    train = Trace.concat([survey(plan, seed=1), walks(1, 150, seed=2)])
    return plan, train, Trace.concat([walks(3, 30, seed=3), lone])
