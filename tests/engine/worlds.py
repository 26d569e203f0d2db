"""Small buildings for the engine's tests, fixed and generated."""

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

from radiosim import Floorplan, InputError, load_scenario

FLAT = {
    "name": "flat",
    "rooms": [
        {"name": "west", "rect": [0, 0, 10, 8]},
        {"name": "east", "rect": [10, 0, 20, 8]},
        {"name": "vault", "rect": [20, 0, 23, 3]},
    ],
    "doors": [{"at": [10, 4], "width": 1}],
    "access_points": [
        {"id": "a", "at": [1, 1]},
        {"id": "b", "at": [19, 7]},
        {"id": "c", "at": [15, 4]},
        {"id": "faint", "at": [2, 7], "power_dbm": -35},
    ],
    "survey": {"spacing": 2, "scans_per_point": 3},
    "radio": {"model": "multiwall"},
}
PLAN = Floorplan.from_dict(FLAT)
QUIET = PLAN.updated({"radio.noise_db": 0})
WALKERS = [{"count": 4, "at": "west", "scan_interval_s": 1, "pause_s": [0, 2]}]


def run(faults=(), walkers=WALKERS, duration_s=120, plan=PLAN, seed=1):
    keys = {"duration_s": duration_s, "walkers": walkers, "faults": list(faults)}
    return load_scenario(keys, floorplan=plan, seed=seed).run()


def differs(one, other):
    """Which readings of two arrays are not the same. Two unheard ones are the same."""
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def assert_same(one, other):
    assert one.ap_ids == other.ap_ids
    assert one.columns().keys() == other.columns().keys()
    for name, column in one.columns().items():
        np.testing.assert_array_equal(column, other.columns()[name], err_msg=name)


@st.composite
def buildings(draw):
    """A grid of rooms on one or two floors, with some doors and stray walls, turned and moved."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    floors, angle = draw(st.integers(1, 2)), draw(st.sampled_from([0, 0.3, 1.0]))
    origin = np.array(draw(st.sampled_from([(0, 0), (-7.3, 2.1), (4e5, 5e6)])))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    xs, ys = (np.append(0, rng.uniform(2, 6, rng.integers(1, 4)).cumsum()) for _ in "xy")

    def at(x, y):
        return (origin + np.array([x, y]) @ turn).tolist()

    rooms, doors, walls = [], [], []
    for floor in range(floors):
        for i, j in np.ndindex(len(xs) - 1, len(ys) - 1):
            (x0, x1), (y0, y1) = xs[i : i + 2], ys[j : j + 2]
            corners = [at(x0, y0), at(x1, y0), at(x1, y1), at(x0, y1)]
            rooms.append({"polygon": corners, "floor": floor})
            for middle in ((x0, (y0 + y1) / 2), ((x0 + x1) / 2, y0)):
                if rng.random() < 0.8:
                    doors.append(
                        {"at": at(*middle), "width": rng.uniform(0.3, 1.5), "floor": floor}
                    )
        for ends in rng.uniform(0, [xs[-1], ys[-1]], (rng.integers(5), 2, 2)):
            walls.append({"from": at(*ends[0]), "to": at(*ends[1]), "floor": floor})
    stairs = [{"at": at(1, 1), "floors": [0, 1], "length": 3}] * (floors > 1)
    geometry = {"rooms": rooms, "doors": doors, "walls": walls, "stairs": stairs}
    source = {"id": "a", "at": at(-1, -1)}
    try:
        return Floorplan.from_dict(
            geometry | {"access_points": [source], "radio": {"model": "log_distance"}}
        )
    except InputError:  # a stray wall ran through a door
        reject()
