"""Cutting doors into walls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from radiosim.common.documents import Problem
from radiosim.site.materials import Material
from radiosim.site.schema import TOLERANCE_M, DoorSpec
from radiosim.site.walls import Ends, Wall, lines_of, segments_of

# A door opens every parallel wall this near, so rooms drawn a wall's thickness apart connect.
REACH_M = 0.3


@dataclass(frozen=True)
class Door:
    """An opening from (x0, y0) to (x1, y1). `passage` is the floor between the walls it cuts."""

    ends: Ends
    material: str | None
    passage: shapely.Geometry


def cut_doors(
    walls: Sequence[Wall],
    doors: Mapping[int, DoorSpec],
    materials: Mapping[str, Material],
    problems: list[Problem],
) -> tuple[list[Wall], list[Door]]:
    """The walls that remain, closed doors among them, and the doors. Keys are file indices."""
    segments = segments_of(walls)
    tree = shapely.STRtree(lines_of(segments))
    gaps: dict[int, list[tuple[float, float]]] = {}
    made, leaves = [], []
    for index, door in doors.items():
        near = tree.query(shapely.Point(door.at), "dwithin", door.width / 2 + REACH_M)
        try:
            ends, cuts = _fit(door, segments, np.sort(near))
        except ValueError as error:
            problems.append((("doors", index, "at"), f"{error} (found {list(door.at)})"))
            continue
        corners = []
        for wall, gap in cuts.items():
            gaps.setdefault(wall, []).append(gap)
            corners += [_at(walls[wall], share) for share in gap]
        made.append(Door(ends, door.material, shapely.multipoints(corners).convex_hull))
        if door.material:
            thickness = door.thickness or materials[door.material].usual_thickness_m
            leaves.append(Wall(ends, door.material, thickness, is_door=True))
    kept = [part for i, wall in enumerate(walls) for part in _without(wall, gaps.get(i, []))]
    return kept + leaves, made


def _fit(
    door: DoorSpec, segments: NDArray[np.float64], near: NDArray[np.intp]
) -> tuple[Ends, dict[int, tuple[float, float]]]:
    """The door's ends, and the stretch that it takes from each wall, as shares of that wall."""
    ends = segments[near].reshape(-1, 2, 2) - door.at
    distance = shapely.distance(shapely.linestrings(ends), shapely.Point(0, 0))
    if not (distance <= REACH_M).any():
        raise ValueError(f"should be on a wall, and there is none within {REACH_M} m")
    half, fits = door.width / 2, []
    for wall in np.flatnonzero(distance <= distance.min() + TOLERANCE_M):
        span = ends[wall, 1] - ends[wall, 0]
        unit = span / np.hypot(*span)
        normal = np.array([-unit[1], unit[0]])
        along, aside = ends @ unit, ends @ normal
        parallel = np.abs(aside[:, 1] - aside[:, 0]) < 0.02 * np.abs(along[:, 1] - along[:, 0])
        inside = np.clip(along, -half, half)
        covered = np.abs(inside[:, 1] - inside[:, 0])
        cut = parallel & (np.abs(aside.mean(axis=1)) <= REACH_M) & (covered > TOLERANCE_M)
        if covered[cut].sum() < door.width - 10 * TOLERANCE_M:
            continue
        centre = door.at + normal * aside[wall, 0]
        shares = np.sort((inside - along[:, :1])[cut] / np.diff(along[cut]), axis=1)
        cuts = {int(i): (low, high) for i, (low, high) in zip(near[cut], shares, strict=True)}
        (x0, y0), (x1, y1) = (centre - half * unit).tolist(), (centre + half * unit).tolist()
        fits.append(((x0, y0, x1, y1), cuts))
    if not fits:
        raise ValueError(f"a door {door.width:g} m wide runs past the end of the wall here")
    if any(cuts.keys() != fits[0][1].keys() for _, cuts in fits):
        raise ValueError("two walls cross here; move the door along the one that it is in")
    return fits[0]


def _at(wall: Wall, share: float) -> tuple[float, float]:
    x0, y0, x1, y1 = wall.ends
    return (
        (x1, y1) if share == 1 else (float(x0 + share * (x1 - x0)), float(y0 + share * (y1 - y0)))
    )


def _without(wall: Wall, gaps: list[tuple[float, float]]) -> list[Wall]:
    parts, start = [], 0.0
    for low, high in [*sorted(gaps), (1.0, 1.0)]:
        if low - start > 1e-9:
            parts.append(replace(wall, ends=(*_at(wall, start), *_at(wall, low))))
        start = max(start, high)
    return parts
