"""`Clock`: the time between a walk's scans, where it may be missing or stated coarsely."""

import math

from .spots import USUAL_INTERVAL_S

_LONGEST_INTERVAL_S = 10.0  # a tick that gives each scan more probably holds a pause


class Clock:
    """Scans that state the same time, as when it is rounded to minutes, share out that tick."""

    def __init__(self) -> None:
        self._time_s = math.nan
        self._ties, self._interval_s = 0, USUAL_INTERVAL_S

    def elapsed_s(self, time_s: float) -> float:
        """Since the last call."""
        stated_s, self._time_s = abs(time_s - self._time_s), time_s
        if stated_s == 0:
            self._ties += 1
            return self._interval_s
        ties, self._ties = self._ties, 0
        if not math.isfinite(stated_s):
            return USUAL_INTERVAL_S
        if not ties:
            return stated_s
        left_s = stated_s - ties * self._interval_s
        self._interval_s = min(stated_s / (ties + 1), _LONGEST_INTERVAL_S)
        return max(left_s, self._interval_s)
