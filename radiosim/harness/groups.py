"""Which scans belong together, so that neither a split nor a bootstrap parts them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiosim.common.arrays import run_offsets
from radiosim.traces import Trace

Codes = NDArray[np.intp]

FEWEST_UNITS = 10  # a bootstrap over fewer says little
STRETCHES = 50

# A scan this soon after the last, or this near it, was not taken at a new survey point.
_SOON_S = 5.0
_NEAR_M = 0.25


def codes(column: NDArray[Any]) -> Codes:
    """Number the distinct values from 0, in order of first appearance."""
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in column.tolist()], np.intp)


def position_in_group(groups: Codes) -> tuple[Codes, Codes]:
    """For each row, how many earlier rows its group has, and how many rows in all."""
    sizes = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    position = np.empty(len(groups), np.intp)
    position[order] = run_offsets(sizes)
    return position, sizes[groups]


def has_points(trace: Trace) -> bool:
    """Whether the data says where scans were taken more finely than by label."""
    if trace.x is not None or not _names_points(trace):
        return trace.x is not None
    return bool(points(trace).max() > trace.places()[1].max())


def is_track(trace: Trace) -> bool:
    """Whether positions drift from scan to scan, as on a walk or with a fix for each scan.

    Such a scan is a point of its own, yet has a near twin in the scan before it.
    """
    if trace.x is None or _names_points(trace):
        return False
    order = _as_taken(trace)
    step_m = np.hypot(*np.diff(trace.xy[order], axis=0).T)
    close = step_m < _NEAR_M
    if trace.time_s is not None:
        gap_s = np.diff(trace.time_s[order])
        close |= (gap_s > 0) & (gap_s <= _SOON_S)
    return 4 * int(np.count_nonzero(close & (step_m > 0))) > len(step_m)  # walkers also pause


def stretches(trace: Trace) -> Codes:
    """Runs of each device's consecutive scans. A point stays in the run that first reaches it."""
    order = _as_taken(trace)
    _, first, point = np.unique(points(trace)[order], return_index=True, return_inverse=True)
    groups = np.empty(len(trace), np.intp)
    groups[order] = (first * STRETCHES // len(trace))[point]
    return codes(groups)


def _as_taken(trace: Trace) -> Codes:
    """The rows device by device, each in time order."""
    time_s = np.arange(len(trace)) if trace.time_s is None else trace.time_s
    return np.lexsort([time_s] if trace.device is None else [time_s, codes(trace.device)])


def _names_points(trace: Trace) -> bool:
    return trace.point is not None and bool((trace.point != "").all())


def points(trace: Trace) -> Codes:
    """Rows at one position, or with one `point` name, share a number."""
    first, place = trace.places()
    if trace.point is None or (trace.point == "").any():
        return place
    if trace.x is None:
        return codes(place * len(trace) + codes(trace.point))
    return codes(trace.point[first])[place]


def walks_else(trace: Trace, otherwise: Codes) -> Codes:
    """Each walk gets a number; rows in no walk keep the grouping `otherwise`."""
    groups = otherwise.copy()
    for number, rows in enumerate(trace.walks(), start=int(otherwise.max()) + 1):
        groups[rows] = number
    return codes(groups)


def units(trace: Trace) -> Codes:
    """What a bootstrap draws: walks and points, or runs of rows where those are too few."""
    groups = walks_else(trace, stretches(trace) if is_track(trace) else points(trace))
    count = groups.max() + 1
    if count >= FEWEST_UNITS:
        return groups
    order = np.arange(len(trace))
    if trace.time_s is not None:
        order = np.argsort(trace.time_s, kind="stable")
    position, size = position_in_group(groups[order])
    pieces = -(-2 * FEWEST_UNITS // count)
    groups[order] = groups[order] * pieces + position * pieces // size
    return codes(groups)
