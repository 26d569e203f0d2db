"""Searching for the set of sites with the least estimated error."""

from collections.abc import Sequence

import numpy as np

from radiosim.planning.placement.confusion import Confusion, Failure

_FAILURES_WATCHED = 16
_SWEEPS = 4
_RESTARTS = 3
_RESTART_SITES = 60  # larger layouts average out a poor start, and cost more to redo


def choose_sites(confusion: Confusion, kept: int, count: int, survive: int) -> list[int]:
    """`count` sites, among them the first `kept`, that do best with the worst `survive` lost."""
    greedy = list(range(kept))
    while len(greedy) < count:
        errors = confusion.errors_adding_each(greedy, [()])[:, 0]
        errors[greedy] = np.inf
        greedy.append(int(errors.argmin()))
    random, free = np.random.default_rng(0), np.arange(kept, confusion.sites)
    starts = [greedy] + [
        [*range(kept), *random.choice(free, count - kept, replace=False).tolist()]
        for _ in range(min(_RESTARTS, _RESTART_SITES // count))
    ]
    layouts = [_exchange(confusion, start, kept, 0) for start in starts]
    if survive:
        best = min(layouts, key=confusion.error_m)
        layouts.append(_exchange(confusion, best, kept, survive))

    def worst_m(layout: list[int]) -> float:
        return confusion.error_m(layout, worst_failures(confusion, layout, survive)[0])

    return min(layouts, key=worst_m)


def _exchange(confusion: Confusion, start: list[int], kept: int, survive: int) -> list[int]:
    """Move one access point at a time to its best site, until none moves."""
    layout = list(start)
    for _ in range(_SWEEPS):
        before = list(layout)
        failures = worst_failures(confusion, layout, survive)
        for slot in range(kept, len(layout)):
            old, others = layout[slot], layout[:slot] + layout[slot + 1 :]
            errors = confusion.errors_adding_each(others, failures)
            for column, down in enumerate(failures):
                if old in down:
                    errors[:, column] = confusion.errors_losing_each(others, down)
            # A high power stands for the worst case, yet rewards easing the runners-up.
            cost = (errors.astype(np.float64) ** 16).mean(axis=1)
            cost[others] = np.inf
            layout[slot] = new = int(cost.argmin())
            failures = [tuple(new if site == old else site for site in down) for down in failures]
        if layout == before:
            break
    return layout


def worst_failures(confusion: Confusion, layout: Sequence[int], size: int) -> list[Failure]:
    """The sets of `size` sites whose loss hurts most, worst first, grown one site at a time."""
    failures: list[Failure] = [()]
    for _ in range(size):
        grown = {tuple(sorted([*down, s])) for down in failures for s in layout if s not in down}
        ranked = sorted(grown, key=lambda down: (-confusion.error_m(layout, down), down))
        failures = ranked[:_FAILURES_WATCHED]
    return failures
