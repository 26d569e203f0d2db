"""What a plugin is.

A matcher is any class with `fit` and `locate`. The base classes here save writing the rest.
A constructor only stores its keyword parameters, and `fit` validates them. One that takes `seed`
is given the run's seed. Scans arrive with the access points that `fit` saw, in the same order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from radiosim.traces import Estimates, Scans, Trace

if TYPE_CHECKING:
    from radiosim.site import Floorplan

Memory = dict[str, Any]


class Matcher(ABC):
    """A matcher that locates each scan from that scan alone."""

    @abstractmethod
    def fit(self, survey: Trace, floorplan: "Floorplan | None") -> None:
        """Learn from the survey. Raise `InputError` to say what is missing from it."""

    @abstractmethod
    def locate(self, scans: Scans) -> Estimates:
        """One estimate per scan, in the same order."""

    def track(self, scans: Scans, memory: Memory) -> Estimates:
        """Locate the next one or more scans of one walk. `memory` starts empty for each walk."""
        return self.locate(scans)


class TrackingMatcher(Matcher):
    """A matcher that also uses the earlier scans of a walk. Write `track`; `locate` follows."""

    @abstractmethod
    def track(self, scans: Scans, memory: Memory) -> Estimates: ...

    def locate(self, scans: Scans) -> Estimates:
        return walk_by_walk(scans, self.track, self.locate_independent)

    def locate_independent(self, scans: Scans) -> Estimates:
        """Locate scans that belong to no walk. Override this where a batch is faster."""
        rows = (slice(row, row + 1) for row in range(len(scans)))
        return Estimates.concat([self.track(scans.take(row), {}) for row in rows])


class Step:
    """Wraps a matcher: changes its survey, the scans it sees, or its estimates.

    `before` and `after` get the next one or more scans of a walk with that walk's `memory`, or a
    batch of independent scans with `memory` None.
    """

    def fit(self, survey: Trace, floorplan: "Floorplan | None") -> Trace:
        """Learn from the survey, and return the survey that the next stage is fitted on."""
        return survey

    def before(self, scans: Scans, memory: Memory | None) -> Scans:
        """The scans that the next stage sees, row for row."""
        return scans

    def after(self, scans: Scans, estimates: Estimates, memory: Memory | None) -> Estimates:
        """The final estimates, given the next stage's."""
        return estimates


def in_time_order(scans: Scans) -> NDArray[np.intp]:
    """The order in which a matcher that `pools` devices takes the rows of a batch."""
    return np.arange(len(scans)) if scans.time_s is None else scans.time_s.argsort(kind="stable")


def walk_by_walk(
    scans: Scans,
    track: Callable[[Scans, Memory], Estimates],
    locate_independent: Callable[[Scans], Estimates],
) -> Estimates:
    """Track each walk with a memory of its own, and return estimates in the order of `scans`."""
    groups = scans.walks()
    parts = [track(scans.take(rows), {}) for rows in groups]
    if len(alone := scans.independent()):
        groups.append(alone)
        parts.append(locate_independent(scans.take(alone)))
    if not parts:
        return Estimates(reason=np.empty(0, object))
    return Estimates.concat(parts).take(np.argsort(np.concatenate(groups)))
