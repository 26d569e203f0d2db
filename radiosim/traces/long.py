"""Long tables, with one reading per row, gathered into scans."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from radiosim.common.errors import InputError
from radiosim.traces.ids import ap_key
from radiosim.traces.limits import check_shape
from radiosim.traces.sheet import Sheet
from radiosim.traces.trace import Trace

_Index = NDArray[np.intp]


def gather(
    sheet: Sheet,
    columns: dict[str, NDArray[Any]],
    rssi_dbm: NDArray[np.float32],
    window_s: float | None,
) -> Trace:
    """One scan for the rows that agree in `columns`, in order of first appearance.

    `columns` holds `ap`, perhaps `scan`, and leading columns, each (rows,) like `rssi_dbm`.
    """
    leading = {role: column for role, column in columns.items() if role not in ("ap", "scan")}
    keys = {role: column for role, column in columns.items() if role != "ap"}
    if window_s:
        if "time_s" not in keys:
            raise InputError(f"{sheet.source}: --scan-window-s needs a column of times")
        keys["time_s"] = np.floor(keys["time_s"] / window_s)
        varying = ("scan", "x", "y", "step_m", "heading_deg")
    else:
        varying = ("time_s", "step_m", "heading_deg") if "scan" in keys else ()
    scan = _numbered([keys[role] for role in keys if role not in varying], len(rssi_dbm))
    ap_ids, ap = _access_points(columns["ap"])
    if not window_s:
        scan = _split_repeats(scan, ap)
    first = np.unique(scan, return_index=True)[1]
    if (
        len(ap_ids) > 2
        and "scan" not in keys
        and not window_s
        and len(scan) < 1.2 * len(first) > 12
    ):
        raise InputError(
            f"{sheet.source}: nearly every reading would be a scan of its own; name the column "
            "that numbers scans with --column scan=NAME, or group by time with --scan-window-s 1"
        )
    check_shape(sheet.source, len(first), len(ap_ids))
    heard = (ap >= 0) & ~np.isnan(rssi_dbm)
    cells, cell = np.unique(scan[heard] * len(ap_ids) + ap[heard], return_inverse=True)
    table = np.full((len(first), len(ap_ids)), np.nan, np.float32)
    table.flat[cells] = np.bincount(cell, rssi_dbm[heard]) / np.bincount(cell)
    sheet.notes.append(f"{len(scan):,} rows of one reading each gathered into {len(first):,} scans")
    return Trace(
        ap_ids=ap_ids, rssi_dbm=table, **{role: column[first] for role, column in leading.items()}
    )


def _numbered(columns: list[NDArray[Any]], rows: int) -> _Index:
    """Number the distinct rows of `columns` in order of first appearance."""
    if not columns:
        return np.zeros(rows, np.intp)
    frame = pl.DataFrame(
        {str(at): c.tolist() if c.dtype == object else c for at, c in enumerate(columns)}
    )
    first = pl.col("row").first().over(frame.columns)
    ranks = frame.with_row_index("row").select(first.rank("dense"))
    return ranks.to_series().to_numpy().astype(np.intp) - 1


def _access_points(texts: NDArray[np.object_]) -> tuple[tuple[str, ...], _Index]:
    """Each access point under its first spelling, and that of each row (-1 for none)."""
    spelling = _numbered([texts], len(texts))
    spellings = texts[np.unique(spelling, return_index=True)[1]]
    ids: dict[str, tuple[int, str]] = {}
    index = [ids.setdefault(ap_key(t), (len(ids), t))[0] if t else -1 for t in spellings]
    return tuple(text for _, text in ids.values()), np.array(index, np.intp)[spelling]


def _split_repeats(scan: _Index, ap: _Index) -> _Index:
    """An access point that comes again in a scan starts another scan."""
    pair = scan * (ap.max() + 2) + ap
    if pl.Series(pair).n_unique() == len(pair):
        return scan
    order = np.argsort(scan, kind="stable")
    in_order = pair[order]
    if np.count_nonzero(np.diff(in_order)) + 1 == len(np.unique(pair)):
        # Sorted by access point, as after a melt: its nth reading belongs to the nth scan.
        turn = pl.DataFrame({"pair": pair}).select(pl.col("pair").cum_count().over("pair"))
        return _numbered([scan, turn.to_series().to_numpy()], len(scan))
    turns, seen, count = np.empty_like(scan), set(), 0
    for row, reading in zip(order.tolist(), in_order.tolist(), strict=True):
        if reading in seen:
            seen, count = set(), count + 1
        seen.add(reading)
        turns[row] = count
    return _numbered([scan, turns], len(scan))
