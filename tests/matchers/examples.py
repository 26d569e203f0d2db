"""Small surveys and scans for the papers' methods."""

import numpy as np

from radiosim import Floorplan, Scans, Trace

NAN = np.nan


def ids(rssi):
    return tuple(f"ap{number}" for number in range(1, np.shape(rssi)[1] + 1))


def survey_of(rssi, x=None, **columns):
    if x is not None:
        columns = {"x": x, "y": np.zeros(len(x))} | columns
    return Trace(ap_ids=ids(rssi), rssi_dbm=rssi, **columns)


def walk_of(rssi, **columns):
    return Scans(ap_ids=ids(rssi), rssi_dbm=rssi, sequence=["w"] * len(rssi), **columns)


def plan_of(corners, **keys):
    """One room of 20 x 10 m, with an access point at each of `corners`."""
    access_points = [{"id": f"AP{n}", "at": at} for n, at in enumerate(corners, 1)]
    rooms = [{"name": "hall", "rect": [0, 0, 20, 10]}]
    return Floorplan.from_dict({"rooms": rooms, "access_points": access_points} | keys)


CORNERS = [[1, 1], [19, 1], [19, 9], [1, 9]]


def hall(seed=0, scans=8, noise_db=2.0, spacing=(4, 4)):
    """A survey of that room by the log-distance law: -40 dBm at 1 m, and an exponent of 2.5."""
    plan = plan_of(CORNERS)
    xy = np.repeat(plan.grid(spacing)[0], scans, axis=0)
    rise_m = plan.access_points[0].height_m - plan.survey.height
    range_m = np.hypot(np.linalg.norm(xy[:, None] - CORNERS, axis=2), rise_m)
    noise = np.random.default_rng(seed).normal(0, noise_db, range_m.shape)
    return survey_of(-40 - 25 * np.log10(range_m) + noise, xy[:, 0], y=xy[:, 1])


def error_m(estimates, truth):
    return np.hypot(estimates.x - truth.x, estimates.y - truth.y)
