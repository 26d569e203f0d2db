"""`Device`: one phone and whoever carries it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from radiosim.common.counter import generator, key
from radiosim.engine.clock import tidy
from radiosim.engine.phones import Throttle
from radiosim.engine.track import Track
from radiosim.engine.walkers import StepErrors, Walkers

_Floats = NDArray[np.float64]
_STILL_M = 1e-6


class Device:
    """Present for start_s <= t < end_s. Its random numbers depend on `seed` and `id` alone."""

    def __init__(self, id: str, seed: int, track: Track, start_s: float, end_s: float) -> None:
        self.id, self.track, self.start_s, self.end_s = id, track, start_s, end_s
        self.key = key(seed, "device", id)
        self.sequence = id
        self.points: tuple[NDArray[np.object_], int] | None = None  # a survey's, and scans at each
        self.compass: Compass | None = None

    def random(self, purpose: str) -> np.random.Generator:
        return generator(int(self.key), purpose)


class Compass:
    """Follows which way a device faces, and what its inertial sensors make of each step."""

    def __init__(self, rng: np.random.Generator, errors: StepErrors | None) -> None:
        self._rng, self.errors = rng, errors
        self._facing = rng.uniform(0, math.tau)
        self._bias = rng.standard_normal(2)
        self._last_xy: _Floats | None = None

    def follow(self, xy: _Floats) -> _Floats:
        """For the next scans' positions (n, 2): true facing in radians, step_m, heading_deg."""
        east, north = np.diff(
            xy, axis=0, prepend=xy[:1] if self._last_xy is None else self._last_xy
        ).T
        step_m = np.hypot(east, north)
        # Someone who stands still faces the way they last went.
        last_move = np.maximum.accumulate(np.where(step_m > _STILL_M, np.arange(1, len(xy) + 1), 0))
        facing = np.append(self._facing, np.arctan2(east, north))[last_move]
        self._last_xy, self._facing = xy[-1:].copy(), facing[-1]
        motion = np.full((len(xy), 3), np.nan)
        motion[:, 0] = facing
        if errors := self.errors:
            spread = (errors.length_error, errors.heading_error_deg)
            bias = self._bias * (errors.length_bias, errors.heading_bias_deg)
            length, turn = (bias + spread * self._rng.standard_normal((len(xy), 2))).T
            motion[:, 1] = (step_m * np.maximum(1 + length, 0)).round(4)
            motion[:, 2] = ((np.degrees(facing) + turn) % 360).round(2) % 360
        return motion


def scan_times(walkers: Walkers, device: Device) -> Iterator[tuple[float, bool]]:
    """When the device scans, and whether each scan is fresh."""
    due = (device.start_s + number * walkers.scan_interval_s for number in count())
    if jitter_s := walkers.phone.jitter_s:
        rng = device.random("jitter")
        delays = (delay for _ in count() for delay in rng.uniform(0, jitter_s, 64).tolist())
        due = (time_s + delay for time_s, delay in zip(due, delays, strict=True))
    return throttled(map(tidy, due), walkers.phone.throttle)


def throttled(times_s: Iterable[float], throttle: Throttle | None) -> Iterator[tuple[float, bool]]:
    recent: deque[float] = deque(maxlen=throttle.scans if throttle else 0)
    for time_s in times_s:
        fresh = (
            not throttle
            or len(recent) < throttle.scans
            or tidy(time_s - recent[0]) >= throttle.per_s
        )
        if fresh:
            recent.append(time_s)
        yield time_s, fresh
