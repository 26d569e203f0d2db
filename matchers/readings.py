"""Summaries of readings that several matchers and steps need."""

import numpy as np
from numpy.typing import NDArray

from radiosim import Memory, Scans

UNHEARD_DBM = -100.0
USUAL_GAP_S = 1.5  # the SRNN paper's scan interval, assumed where scans carry no time

Floats = NDArray[np.floating]


def above_unheard(rssi_dbm: Floats) -> NDArray[np.float64]:
    """Levels in dB over `UNHEARD_DBM`, so that an unheard reading is 0."""
    return np.nan_to_num(rssi_dbm.astype(np.float64) - UNHEARD_DBM, copy=False)


def group_sums(values: NDArray[np.number | np.bool_], group: NDArray[np.intp]) -> Floats:
    """Column sums of (rows, columns) by group: (groups, columns). No group may be empty."""
    order = np.argsort(group, kind="stable")
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    return np.add.reduceat(values[order], starts, axis=0, dtype=np.float64)


def group_means(values: Floats, group: NDArray[np.intp]) -> Floats:
    """Column means by group, leaving NaN out: (groups, columns), NaN where a group has none."""
    with np.errstate(invalid="ignore"):
        return group_sums(np.nan_to_num(values), group) / group_sums(~np.isnan(values), group)


def gaps_s(scans: Scans, memory: Memory) -> NDArray[np.float64]:
    """Seconds since the previous scan of the walk, (scans,)."""
    time_s = np.full(len(scans), np.nan) if scans.time_s is None else scans.time_s
    times = np.concatenate([[memory.get("time_s", np.nan)], time_s])
    memory["time_s"] = times[-1]
    gaps = times[1:] - times[:-1]
    return np.where(np.isnan(gaps), USUAL_GAP_S, np.maximum(gaps, 0.0))
