"""A particle filter over the grid. Each particle walks with a heading and a pace of its own."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from radiosim.common.counter import mix
from radiosim.common.kernels import inline

from .arrays import Floats, Ints, fast_kernel

PARTICLES, COLUMNS = 1024, 9
# A particle is at ACROSS and UP (0 to 1) in its CELL, and heads along EAST and NORTH at its PACE
# if it is MOVING. AGILITY scales how much it turns. VEER is its compass's error, in radians.
CELL, ACROSS, UP, EAST, NORTH, MOVING, PACE, AGILITY, VEER = range(COLUMNS)
NORMALS = np.array([NormalDist().inv_cdf((i + 0.5) / 1024) for i in range(1024)], np.float32)
_STRIDE_S, _MOST_STRIDES = 3.0, 6
_STARTS_PER_S, _STOPS_PER_S, _TURNS_PER_M, _NEW_HABITS_PER_S = 0.2, 0.03, 0.17, 0.01
_WOBBLE, _PACE_DRIFT, _JITTER = 0.22, 0.02, 0.1  # each grows with the root of time
_HURRY_PER_S = 0.01
_LEAP = 0.04  # the chance of a long stride in any direction, with which a lagging swarm catches up
_THROUGH_WALL, _INTO_WALL = 0.02, 0.5
_MISSTEP = 0.03  # the chance that sensed steps are wrong altogether


class Motion(NamedTuple):
    """What happened since the last scan. `east_m` and `north_m` are NaN unless steps were sensed.

    `still` is the chance that the device stood, as far as the scan itself shows.
    """

    elapsed_s: float
    east_m: float
    north_m: float
    still: float
    speed_mps: float
    climbs_per_s: float
    spacing_m: float


@inline
def _ten_bits(bits: np.uint64, part: int) -> int:
    """One of the six numbers below 1024 that 64 random bits hold."""
    return int(np.int64(bits >> np.uint64(10 * part)) & 1023)


@inline
def _take_up_habits(one: Floats, bits: np.uint64, speed_mps: float, normals: Floats) -> None:
    one[PACE] = speed_mps * math.exp(0.65 * min(max(normals[_ten_bits(bits, 0)], -1.6), 1.8) - 0.2)
    one[AGILITY] = 0.25 + 1.75 * (_ten_bits(bits, 1) / 1024) ** 2


@fast_kernel
def advance(
    swarm: Floats, links: Ints, ease: Floats, motion: Motion, key: int, normals: Floats
) -> Floats:
    """Move each particle. Returns weights, which sum to 1, for how plausible the moves were."""
    sensed = not math.isnan(motion.east_m + motion.north_m)
    strides = 1 if sensed else int(min(motion.elapsed_s / _STRIDE_S + 1, _MOST_STRIDES))
    stride_s = min(motion.elapsed_s / strides, 2 * _STRIDE_S)
    root, total = math.sqrt(stride_s), 0.0
    # Chances, out of 1024.
    starts = 1024 * (1 - math.exp(-_STARTS_PER_S * stride_s))
    stops = 1024 * (1 - math.exp(-_STOPS_PER_S * stride_s))
    turns = 1024 * (1 - math.exp(-_TURNS_PER_M * stride_s))  # at 1 m/s
    climbs = 1024 * 2 * motion.climbs_per_s * stride_s
    weights = np.empty(len(swarm))
    for i in range(len(swarm)):
        one, weight = swarm[i], 1.0
        for stride in range(strides):
            bits = mix(np.uint64(key), i * _MOST_STRIDES + stride)
            more = mix(bits, 0)
            chance, swerve = (
                _ten_bits(bits, 0),
                _WOBBLE * math.sqrt(stride_s * one[PACE] * one[AGILITY]),
            )
            if not one[MOVING]:
                if chance < starts:
                    one[MOVING], swerve = 1, 9.0
            elif chance < stops:
                one[MOVING] = 0
            elif chance < stops + turns * one[PACE] * one[AGILITY]:
                swerve = 1.5
            east = one[EAST] + swerve * normals[_ten_bits(bits, 1)]
            north = one[NORTH] + swerve * normals[_ten_bits(bits, 2)]
            length = math.sqrt(east * east + north * north + 1e-12)
            one[EAST], one[NORTH] = east / length, north / length
            # Weak evidence favours the slow, who would take over if nothing hurried them.
            hurry = _HURRY_PER_S * stride_s * max(motion.speed_mps - one[PACE], 0.0)
            one[PACE] = abs(one[PACE] + hurry + _PACE_DRIFT * root * normals[_ten_bits(bits, 3)])
            if _ten_bits(more, 5) < 1024 * _NEW_HABITS_PER_S * stride_s:
                _take_up_habits(one, mix(bits, 1), motion.speed_mps, normals)
            speed = one[PACE] * one[MOVING]
            dx, dy = speed * stride_s * one[EAST], speed * stride_s * one[NORTH]
            blur = root * _JITTER * (0.3 + speed)
            if _ten_bits(more, 5) >= 1024 * (1 - _LEAP):
                blur = 1.5 * root * motion.speed_mps
            if sensed and _ten_bits(more, 0) > 1024 * _MISSTEP:
                one[VEER] += 0.01 * normals[_ten_bits(more, 1)]
                dx = motion.east_m + one[VEER] * motion.north_m
                dy = motion.north_m - one[VEER] * motion.east_m
                blur = 0.05 + 0.15 * math.sqrt(dx * dx + dy * dy)
            dx = (dx + blur * normals[_ten_bits(bits, 4)]) / motion.spacing_m
            dy = (dy + blur * normals[_ten_bits(bits, 5)]) / motion.spacing_m
            # A door may be too narrow for the grid, or missing from the plan.
            leaks = _ten_bits(more, 2) < 1024 * _THROUGH_WALL
            hops, cell = int(min(max(abs(dx), abs(dy)), 255)) + 1, np.int64(one[CELL])
            dx, dy = min(max(dx / hops, -1.0), 1.0), min(max(dy / hops, -1.0), 1.0)
            for hop in range(2 * hops):
                axis = hop & 1
                ahead = one[ACROSS + axis] + (dy if axis else dx)
                if 0 <= ahead < 1:
                    one[ACROSS + axis] = ahead
                    continue
                other = np.int64(links[cell, 2 * axis + (ahead < 0)])
                other = -2 - other if other < -1 and leaks else other
                if other >= 0:
                    cell, one[ACROSS + axis] = other, ahead + (1 if ahead < 0 else -1)
                else:  # it slides along the wall
                    dx, dy = dx * axis, dy * (1 - axis)
                    one[EAST + axis], weight = 0, weight * _INTO_WALL
            if _ten_bits(more, 3) < climbs:
                other = np.int64(links[cell, 4 + (_ten_bits(more, 4) & 1)])
                cell = other if other >= 0 else cell
            one[CELL] = cell
        if not sensed:
            weight *= 1 - motion.still if one[MOVING] else motion.still
        weights[i] = weight * (0.1 + 0.9 * ease[int(one[CELL])])
        total += weights[i]
    for i in range(len(swarm)):
        weights[i] /= total
    return weights


@fast_kernel
def resample(
    swarm: Floats,
    weights: Floats,
    fit: Floats,
    jumped: float,
    belief: Floats,
    speed_mps: float,
    key: int,
    normals: Floats,
) -> Floats:
    """A new swarm, from the old one weighed by `fit` and, with the chance `jumped`, from anywhere.

    `belief` comes as the prior over cells times `fit`, and leaves as the posterior.
    """
    drawn, total, count = np.empty((PARTICLES, COLUMNS), np.float32), 0.0, 0
    for cell in range(len(belief)):
        total += belief[cell] * jumped
    for i in range(len(swarm)):
        weights[i] *= fit[int(swarm[i, CELL])] * (1 - jumped)
        total += weights[i]
    passed = _ten_bits(mix(np.uint64(key), -2), 0) / 1024 + 1e-4
    for cell in range(len(belief)):
        belief[cell] *= jumped / total
        passed += belief[cell] * PARTICLES
        while count + 1 < passed and count < PARTICLES:
            bits, one = mix(np.uint64(key), -3 - count), drawn[count]
            angle = 2 * math.pi * _ten_bits(bits, 2) / 1024
            one[CELL], one[ACROSS], one[UP] = (
                cell,
                _ten_bits(bits, 0) / 1024,
                _ten_bits(bits, 1) / 1024,
            )
            one[EAST], one[NORTH] = math.sin(angle), math.cos(angle)
            one[MOVING] = _ten_bits(bits, 4) > 300
            _take_up_habits(one, mix(bits, 1), speed_mps, normals)
            one[VEER] = 0.15 * normals[_ten_bits(bits, 5)]
            count += 1
    for i in range(len(swarm)):
        belief[int(swarm[i, CELL])] += weights[i] / total
        passed += weights[i] / total * PARTICLES
        while count + 1 < passed and count < PARTICLES:
            for column in range(COLUMNS):
                drawn[count, column] = swarm[i, column]
            count += 1
    return drawn[:count]
