"""A particle filter over the grid. Each particle is a walker with a heading and a pace of its own."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from radiosim.common.counter import mix
from radiosim.common.kernels import inline

from .arrays import Floats, Ints, fast_kernel

PARTICLES = 1024
# A particle's columns. It is at ACROSS and UP (0 to 1) in its CELL, heading along EAST and NORTH.
CELL, ACROSS, UP, EAST, NORTH, SPEED, PACE, VEER = range(8)
NORMALS = np.array([NormalDist().inv_cdf((i + 0.5) / 1024) for i in range(1024)], np.float32)
_LONGEST_STRIDE_S, _MOST_STRIDES = 2.0, 8
_THROUGH_WALL, _INTO_EDGE = 0.02, 0.5


class Motion(NamedTuple):
    """What happened since the last scan. `east_m` and `north_m` are NaN unless steps were sensed."""

    elapsed_s: float
    east_m: float
    north_m: float
    top_speed_mps: float
    climbs_per_s: float
    spacing_m: float
    turns_per_s: float = 0.1
    wobble: float = 0.15
    jitter: float = 0.15
    stops: float = 0.2
    starts: float = 0.1
    ease: float = 0.5


@inline
def _uniform(bits: np.uint64, part: int) -> float:
    """One of the six numbers in (0, 1) that 64 random bits hold."""
    return (np.int64(bits >> np.uint64(10 * part) & np.uint64(1023)) + 0.5) / 1024


@inline
def _normal(normals: Floats, bits: np.uint64, part: int) -> float:
    return normals[np.int64(bits >> np.uint64(10 * part) & np.uint64(1023))]


@fast_kernel
def advance(
    swarm: Floats,
    links: Ints,
    ease: Floats,
    motion: Motion,
    key: int,
    normals: Floats,
    weights: Floats,
) -> None:
    """Move each particle, and fill `weights`, which sum to 1, with how plausible its move was."""
    stepped = not math.isnan(motion.east_m + motion.north_m)
    strides = 1 if stepped else int(min(motion.elapsed_s / _LONGEST_STRIDE_S + 1, _MOST_STRIDES))
    stride_s = min(motion.elapsed_s / strides, 2 * _LONGEST_STRIDE_S)
    root, total = math.sqrt(stride_s), 0.0
    turning, starting = (
        1 - math.exp(-motion.turns_per_s * stride_s),
        1 - math.exp(-motion.starts * stride_s),
    )
    for i in range(len(swarm)):
        cell, across, up = (
            int(swarm[i, CELL]),
            np.float64(swarm[i, ACROSS]),
            np.float64(swarm[i, UP]),
        )
        east, north = np.float64(swarm[i, EAST]), np.float64(swarm[i, NORTH])
        speed, pace, weight = np.float64(swarm[i, SPEED]), np.float64(swarm[i, PACE]), 1.0
        for stride in range(strides):
            bits = mix(np.uint64(key), i * _MOST_STRIDES + stride)
            more = mix(bits, 0)
            chance, swerve = _uniform(bits, 0), motion.wobble * root
            if speed == 0:
                if chance < starting:
                    speed, swerve = pace, 9.0
            elif chance < turning * motion.stops:
                speed = 0.0
            elif chance < turning:
                swerve = 1.5
            east += swerve * _normal(normals, bits, 1)
            north += swerve * _normal(normals, bits, 2)
            length = 1 / math.sqrt(east * east + north * north + 1e-12)
            east, north = east * length, north * length
            pace = abs(pace + 0.03 * root * _normal(normals, bits, 3))
            pace = min(pace, motion.top_speed_mps)
            speed = pace if speed else 0.0
            dx, dy = speed * stride_s * east, speed * stride_s * north
            blur = root * motion.jitter * (0.3 + speed)
            if stepped and _uniform(more, 0) > 0.03:
                swarm[i, VEER] += 0.01 * _normal(normals, more, 1)
                dx = motion.east_m + swarm[i, VEER] * motion.north_m
                dy = motion.north_m - swarm[i, VEER] * motion.east_m
                blur = 0.05 + 0.15 * math.sqrt(dx * dx + dy * dy)
            dx = (dx + blur * _normal(normals, bits, 4)) / motion.spacing_m
            dy = (dy + blur * _normal(normals, bits, 5)) / motion.spacing_m
            hops = int(min(max(abs(dx), abs(dy)), 255)) + 1
            dx, dy = min(max(dx / hops, -1.0), 1.0), min(max(dy / hops, -1.0), 1.0)
            leaks = _uniform(more, 2) < _THROUGH_WALL
            for _ in range(hops):
                cell, across, free = _cross(links, cell, across, dx, 0, leaks)
                if not free:
                    dx, east, weight = 0.0, 0.0, weight * _INTO_EDGE
                cell, up, free = _cross(links, cell, up, dy, 2, leaks)
                if not free:
                    dy, north, weight = 0.0, 0.0, weight * _INTO_EDGE
            if _uniform(more, 3) < 2 * motion.climbs_per_s * stride_s:
                other = links[cell, 4 + (_uniform(more, 4) < 0.5)]
                cell = other if other >= 0 else cell
        swarm[i, CELL], swarm[i, ACROSS], swarm[i, UP] = cell, across, up
        swarm[i, EAST], swarm[i, NORTH], swarm[i, SPEED], swarm[i, PACE] = east, north, speed, pace
        weights[i] = weight * (ease[cell] * motion.ease + (1 - motion.ease))
        total += weights[i]
    for i in range(len(swarm)):
        weights[i] /= total


@inline
def _cross(
    links: Ints, cell: int, within: float, by: float, axis: int, leaks: bool
) -> tuple[int, float, bool]:
    """Move by at most one cell along an axis: the new cell and place in it, and if that worked."""
    ahead = within + by
    if 0 <= ahead < 1:
        return cell, ahead, True
    other = np.int64(links[cell, axis + (ahead < 0)])
    if other < -1 and leaks:  # a door may be too narrow for the grid, or missing from the plan
        other = -2 - other
    if other < 0:
        return cell, within, False
    return other, ahead + (1.0 if ahead < 0 else -1.0), True


@fast_kernel
def resample(
    swarm: Floats,
    weights: Floats,
    newcomers: Floats,
    top_speed_mps: float,
    key: int,
    normals: Floats,
) -> Floats:
    """A new swarm drawn from the old by `weights`, and afresh from the cells by `newcomers`."""
    drawn, total = np.empty((PARTICLES, swarm.shape[1]), np.float32), 0.0
    for weight in weights:
        total += weight
    for weight in newcomers:
        total += weight
    scale, passed, count = PARTICLES / total, _uniform(mix(np.uint64(key), -2), 0), 0
    for i in range(len(swarm)):
        passed += weights[i] * scale
        while count + 1 < passed and count < PARTICLES:
            for column in range(swarm.shape[1]):
                drawn[count, column] = swarm[i, column]
            count += 1
    for cell in range(len(newcomers)):
        if count == PARTICLES:
            break
        passed += newcomers[cell] * scale
        while count + 1 < passed and count < PARTICLES:
            bits = mix(np.uint64(key), -3 - count)
            angle, pace = 2 * math.pi * _uniform(bits, 2), top_speed_mps * _uniform(bits, 3)
            drawn[count, CELL], drawn[count, PACE] = cell, pace
            drawn[count, ACROSS], drawn[count, UP] = _uniform(bits, 0), _uniform(bits, 1)
            drawn[count, EAST], drawn[count, NORTH] = math.sin(angle), math.cos(angle)
            drawn[count, SPEED] = pace * (_uniform(bits, 4) > 0.3)
            drawn[count, VEER] = 0.15 * _normal(normals, bits, 5)
            count += 1
    return drawn[:count]
