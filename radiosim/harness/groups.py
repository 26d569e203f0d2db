"""Which scans belong together, so that neither a split nor a bootstrap parts them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiosim.traces import Trace

Codes = NDArray[np.intp]

FEWEST_UNITS = 10  # a bootstrap over fewer says little


def codes(column: NDArray[Any]) -> Codes:
    """Number the distinct values from 0, in order of first appearance."""
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in column.tolist()], np.intp)


def position_in_group(groups: Codes) -> tuple[Codes, Codes]:
    """For each row, how many earlier rows its group has, and how many rows in all."""
    sizes = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    position = np.empty(len(groups), np.intp)
    position[order] = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups[order]]
    return position, sizes[groups]


def has_points(trace: Trace) -> bool:
    """Whether the data says where scans were taken more finely than by label."""
    return trace.x is not None or (trace.point is not None and bool((trace.point != "").all()))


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
    groups = walks_else(trace, points(trace))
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
