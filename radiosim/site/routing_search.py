"""Shortest paths among obstacles. Such a path bends only at corners, and only around them.

A corner is a row of x, y and the unit directions of the two edges that meet there. Any other
point has zeros for those directions.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiosim.common.kernels import inline, kernel
from radiosim.site.routing_sight import Blockers, is_clear

_Floats = NDArray[np.float64]
_Ints = NDArray[np.intp]


class Links(NamedTuple):
    """Point p reaches `corner[first[p]:first[p + 1]]` directly, each after `length_m`."""

    first: _Ints
    corner: _Ints
    length_m: _Floats


@inline
def _grazes(points: _Floats, k: int, dx: float, dy: float) -> bool:
    """Whether a line in this direction leaves both of a corner's edges on one side."""
    one, other = dx * points[k, 3] - dy * points[k, 2], dx * points[k, 5] - dy * points[k, 4]
    return one * other >= -1e-5 * (dx * dx + dy * dy)


@kernel
def look(blockers: Blockers, corners: _Floats, points: _Floats, low: _Ints, high: _Ints) -> Links:
    """Link each point to those of `corners[low:high]` that a shortest path could go on to."""
    first = np.zeros(len(points) + 1, np.intp)
    found, lengths = [0][:0], [0.0][:0]
    for p in range(len(points)):
        x, y = points[p, 0], points[p, 1]
        for c in range(low[p], high[p]):
            dx, dy = corners[c, 0] - x, corners[c, 1] - y
            useful = _grazes(corners, c, dx, dy) & _grazes(points, p, dx, dy)
            if useful and is_clear(blockers, x, y, corners[c, 0], corners[c, 1]):
                found.append(c)
                lengths.append(math.sqrt(dx * dx + dy * dy))
        first[p + 1] = len(found)
    return Links(first, np.array(found), np.array(lengths))


@kernel
def _spread(graph: Links, entries: Links, point: int, walked_m: _Floats, before: _Ints) -> None:
    """Dijkstra's search from one point: the distance to each corner, and the corner before it."""
    for corner in range(len(walked_m)):
        walked_m[corner] = math.inf
    queue = [(0.0, -1)]
    while queue:
        so_far, corner = heapq.heappop(queue)
        if corner < 0 or so_far == walked_m[corner]:
            links, row = (entries, point) if corner < 0 else (graph, corner)
            for k in range(links.first[row], links.first[row + 1]):
                onward, total = links.corner[k], so_far + links.length_m[k]
                if total < walked_m[onward]:
                    walked_m[onward], before[onward] = total, corner
                    heapq.heappush(queue, (total, onward))


@inline
def _last_corner(exits: Links, point: int, walked_m: _Floats) -> tuple[float, int]:
    best, last = math.inf, -1
    for k in range(exits.first[point], exits.first[point + 1]):
        total = walked_m[exits.corner[k]] + exits.length_m[k]
        if total < best:
            best, last = total, exits.corner[k]
    return best, last


@kernel
def visit(blockers: Blockers, graph: Links, stops: _Floats, links: Links) -> _Ints:
    """The way through mutually reachable `stops` in turn: corners by index, stops by `~index`."""
    corners = len(graph.first) - 1
    walked_m, before = np.empty(corners), np.empty(corners, np.intp)
    way = [~(len(stops) - 1)]
    for leg in range(len(stops) - 2, -1, -1):
        if not is_clear(
            blockers, stops[leg, 0], stops[leg, 1], stops[leg + 1, 0], stops[leg + 1, 1]
        ):
            _spread(graph, links, leg, walked_m, before)
            corner = _last_corner(links, leg + 1, walked_m)[1]
            if corner < 0:
                raise RuntimeError("no way was found between two connected points")
            while corner >= 0:
                way.append(corner)
                corner = before[corner]
        way.append(~leg)
    return np.array(way)[::-1]


@kernel
def measure(
    blockers: Blockers,
    graph: Links,
    starts: _Floats,
    entries: Links,
    ends: _Floats,
    exits: Links,
    distance_m: NDArray[np.float32],
) -> None:
    """Fill `distance_m` (starts, ends) with the lengths of the shortest ways."""
    corners = len(graph.first) - 1
    walked_m, before = np.empty(corners), np.empty(corners, np.intp)
    for a in range(len(starts)):
        _spread(graph, entries, a, walked_m, before)
        x, y = starts[a, 0], starts[a, 1]
        for b in range(len(ends)):
            if is_clear(blockers, x, y, ends[b, 0], ends[b, 1]):
                distance_m[a, b] = math.sqrt((ends[b, 0] - x) ** 2 + (ends[b, 1] - y) ** 2)
            else:
                distance_m[a, b] = _last_corner(exits, b, walked_m)[0]
