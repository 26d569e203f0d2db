"""The surveyor, who scans at each of the plan's survey points in turn."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from radiosim.common.errors import InputError
from radiosim.engine.clock import MAX_TIME_S, TICK_S, tidy, tidy_all
from radiosim.engine.device import Device
from radiosim.engine.track import Track, standing, visiting
from radiosim.site import Floorplan

SURVEYOR = "surveyor"

_SPEED_MPS = 1.0


def surveyor(plan: Floorplan, seed: int) -> tuple[Device, Iterator[tuple[float, bool]], int]:
    """The device, the times of its scans, and how many there are."""
    xy, floor = plan.survey_points()
    dwell_s, per_point = plan.survey.dwell_s, plan.survey.scans_per_point
    if dwell_s / per_point < 10 * TICK_S:
        raise InputError(f"survey.dwell_s is {dwell_s:g}, too short for {per_point:,} scans")
    # The way between points is not routed: it has no scans, and only its duration matters.
    between_s = np.maximum(np.hypot(*np.diff(xy, axis=0).T) / _SPEED_MPS, 0.1).round(1)
    arrive_s = tidy_all(np.append(0, (dwell_s + between_s).cumsum()))
    if arrive_s[-1] + dwell_s > MAX_TIME_S:
        raise InputError(f"the survey would take over {MAX_TIME_S:g} s; shorten survey.dwell_s")
    path = [visiting(arrive_s, arrive_s + dwell_s, xy, floor), standing(xy[-1], floor[-1])]
    device = Device(SURVEYOR, seed, Track(iter(path), 0.0), 0.0, tidy(arrive_s[-1] + dwell_s))
    names = np.array([str(number) for number in range(1, len(xy) + 1)], object)
    device.sequence, device.points = "", (names, per_point)
    offsets_s = np.arange(per_point) * (dwell_s / per_point)
    times_s = (t for start_s in arrive_s for t in tidy_all(start_s + offsets_s).tolist())
    return device, zip(times_s, repeat(True)), len(xy) * per_point
