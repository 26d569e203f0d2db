"""Splitting one trace into training and test rows."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from radiosim.common.counter import generator
from radiosim.common.errors import InputError, choices
from radiosim.harness.groups import (
    Codes,
    codes,
    has_points,
    is_track,
    points,
    position_in_group,
    stretches,
    walks_else,
)
from radiosim.traces import Trace

MAX_FOLDS = 100
TEST_SHARE = 0.2

By = Literal["auto", "point", "walk", "stretch", "device", "time", "block", "nth", "scan"]
Rows = NDArray[np.intp]

MEANINGS = {
    "point": "each point stays on one side",
    "walk": "each walk stays on one side",
    "stretch": "each run of consecutive scans stays on one side",
    "device": "each device stays on one side",
    "time": "contiguous in time",
    "block": "contiguous blocks of each label's rows",
    "nth": "every nth scan of each point, so test points are also trained on",
    "scan": "scans at random, so test points are also trained on",
}


def split(
    trace: Trace,
    by: str = "auto",
    test: float = TEST_SHARE,
    folds: int | None = None,
    seed: int = 0,
) -> list[tuple[Rows, Rows]]:
    """(training rows, test rows): one pair that holds out the share `test`, or one per fold."""
    if by not in get_args(By):
        raise InputError(f"no split by {by!r}; {choices(by, get_args(By))}")
    if not 0 < test < 1:
        raise InputError(f"the test share should be above 0 and below 1 (found {test})")
    if folds is not None and not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"folds should be from 2 to {MAX_FOLDS} (found {folds})")
    if len(trace) < 2:
        raise InputError(f"a split needs at least 2 scans (found {len(trace)})")
    by = default_split(trace) if by == "auto" else by
    rank, count = _ranks(trace, by, folds or max(2, round(1 / test)), seed)
    if folds:
        held_out = [rank * folds // count == fold for fold in range(folds)]
    else:
        # A label with one row keeps it for training; any larger group gives to both sides.
        kept = np.maximum(1, np.minimum(count - 1, np.rint(count * (1 - test))))
        held_out = [rank >= kept]
    if any(rows.all() or not rows.any() for rows in held_out):
        raise InputError(
            f"cannot split by {by} into {folds or 2} parts: the data has too few to choose from "
            f"({np.max(count)}); choose another split, or give a test file"
        )
    return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]


def default_split(trace: Trace) -> str:
    """The split that leaks least, given the columns that the data has."""
    walks = trace.walks()
    if len(walks) == 1 and len(walks[0]) == len(trace):
        return "time"
    if walks:
        return "walk"
    if is_track(trace):
        return "stretch"
    return "point" if has_points(trace) else "block"


def _ranks(trace: Trace, by: str, period: int, seed: int) -> tuple[Codes, Codes | int]:
    """Each row's rank among `count` ranks. Equal ranks stay together; the highest are tested."""
    if by == "block":
        labels = np.zeros(len(trace), np.intp) if trace.label is None else codes(trace.label)
        return position_in_group(labels)
    if by == "nth":
        return position_in_group(points(trace))[0] % period, period
    if by == "time":
        return _moments(trace)
    groups = _groups(trace, by)
    count = int(groups.max()) + 1
    random = generator(seed, "split", by)
    order = random.permutation(count)
    if by == "point" and trace.label is not None:
        # Each label's points are spread evenly over the ranks, so no room is held out whole.
        labels = codes(trace.label[np.unique(groups, return_index=True)[1]])[order]
        position, size = position_in_group(labels)
        order = order[np.argsort((position + random.random(count)[labels]) / size, kind="stable")]
    return np.argsort(order)[groups], count


def _moments(trace: Trace) -> tuple[Codes, int]:
    if trace.time_s is None:
        return np.arange(len(trace)), len(trace)
    if np.isnan(trace.time_s).any():
        raise InputError("cannot split by time: some scans have no time")
    return np.searchsorted(np.sort(trace.time_s), trace.time_s), len(trace)


def _groups(trace: Trace, by: str) -> Codes:
    if by == "scan":
        return np.arange(len(trace))
    if by == "device":
        if trace.device is None:
            raise InputError("cannot split by device: the data has no device column")
        return codes(trace.device)
    if by == "walk":
        if not trace.walks():
            raise InputError("cannot split by walk: the data has no sequence column")
        return walks_else(trace, points(trace))
    if not has_points(trace):
        raise InputError(
            f"cannot split by {by}: the data has no x and y, and no point column that is finer "
            "than its labels"
        )
    return stretches(trace) if by == "stretch" else points(trace)
