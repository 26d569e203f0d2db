"""Wide tables: which columns are access points, and their readings."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import polars as pl
from numpy.typing import NDArray

from radiosim.common.errors import InputError
from radiosim.traces import names
from radiosim.traces.ids import bssid, some
from radiosim.traces.options import ReadOptions
from radiosim.traces.sheet import Sheet
from radiosim.traces.unheard import STRONGEST_DBM, WEAKEST_DBM, impossible, infer_marker

_Readings = NDArray[np.float32]
_TYPICAL_BELOW_DBM = -15
_USUAL_MARKERS = (100, 0, -200)


def matching(header: Sequence[str], patterns: Sequence[str], source: str) -> list[str]:
    """The columns that the user's names or wildcards pick out, in any case."""
    picked: set[str] = set()
    for pattern in map(str.casefold, patterns):
        found = {n for n in header if n.casefold() == pattern or fnmatchcase(n.casefold(), pattern)}
        if not found:
            raise InputError(f"{source}: no column matches {pattern!r}; it has {some(header)}")
        picked |= found
    return [name for name in header if name in picked]


def ap_columns_of(sheet: Sheet, free: list[str], our_layout: bool) -> list[str]:
    """Those of the `free` columns that hold RSSI, judged by name where that is enough."""
    if sheet.exact:
        return free
    free = [name for name in free if not names.names_other(name)]
    evidence = {name: _evidence(sheet, name) for name in free if not names.names_ap(name)}
    sure = [name for name in free if name not in evidence]
    heard = [name for name, kind in evidence.items() if kind in ("whole", "fractional")]
    if not sheet.has_header:
        return [name for name in free if evidence[name] != "other"] if heard else []
    families = Counter(map(names.family, heard))
    kin = {name for name in evidence if "#" in (f := names.family(name)) and families[f] > 1}
    strangers = [name for name in heard if name not in kin]
    if not our_layout and len(strangers) < len(sure) + len(kin):
        # Among numbered columns of whole dBm, a fractional one of another name is some other sensor.
        odd = [name for name in strangers if evidence[name] == "fractional"]
        if odd and all(_evidence(sheet, name) != "fractional" for name in (*sure, *kin)):
            heard = [name for name in heard if name not in odd]
    silent = [
        name
        for name, kind in evidence.items()
        if (kind == "blank" and our_layout)
        or (kind in ("blank", "marker") and (families[names.family(name)] or not sure + list(kin)))
    ]
    chosen = {*sure, *kin, *heard, *(silent if sure or heard or our_layout else ())}
    return [name for name in free if name in chosen]


def _evidence(sheet: Sheet, name: str) -> str:
    """What a column holds: `whole` or `fractional` dBm, only `blank` or a `marker`, or `other`."""
    column, unreadable = sheet.try_numbers(name)
    values = column.drop_nulls().cast(pl.Float32).to_numpy()
    values = values[:: len(values) // 2000 + 1]
    values = values[~np.isnan(values)]
    if np.count_nonzero(unreadable) > column.count():
        return "other"
    if not len(values):
        return "blank"
    odd = np.unique(values[impossible(values)])
    readings = values[~impossible(values) & (values != 0)]
    if not len(readings):
        return "marker" if values.min() == values.max() and values[0] in _USUAL_MARKERS else "other"
    # A few odd cells are mistakes in a column of readings, and are reported as such later.
    typical = np.count_nonzero(readings < _TYPICAL_BELOW_DBM) >= 0.8 * len(readings)
    if not typical or len(odd) > 2 + len(readings) // 100:
        return "other"
    return "whole" if (readings == np.round(readings)).all() else "fractional"


def read_rssi(
    sheet: Sheet, columns: list[str], options: ReadOptions, our_layout: bool
) -> _Readings:
    """The columns as dBm, (rows, columns), with NaN for every spelling of "not heard"."""
    frame = sheet.frame
    series = []
    for name in columns:
        column = frame.get_column(name)
        if column.dtype != pl.Float32:
            column, unreadable = sheet.try_numbers(name)
            sheet.refuse(name, unreadable, "is not a reading in dBm")
            column = column.cast(pl.Float32)
        series.append(column)
    rssi_dbm = pl.DataFrame(series).to_numpy(order="c", writable=True)
    if sheet.exact or not len(rssi_dbm):
        return rssi_dbm
    extremes = np.array([np.fmin.reduce(rssi_dbm), np.fmax.reduce(rssi_dbm)])
    markers = options.unheard
    if markers is None:
        marker = infer_marker(rssi_dbm, extremes, sheet.source, our_layout)
        markers = () if marker is None else (marker,)
        if markers:
            sheet.notes.append(f"{marker:g} read as not heard")
    for value in (*markers, *([-np.inf] if np.isneginf(extremes).any() else [])):
        np.putmask(rssi_dbm, rssi_dbm == np.float32(value), np.nan)
    if (
        impossible(extremes).any()
        and impossible(
            np.array([np.fmin.reduce(rssi_dbm, axis=None), np.fmax.reduce(rssi_dbm, axis=None)])
        ).any()
    ):
        row, at = np.argwhere(impossible(rssi_dbm))[0]
        raise sheet.error(
            columns[at],
            row,
            f"is not a reading ({WEAKEST_DBM:g} to {STRONGEST_DBM:g} dBm); --unheard names the "
            "numbers that mean not heard, and --ignore leaves a column out",
        )
    return rssi_dbm


def merge_spellings(
    sheet: Sheet, columns: list[str], rssi_dbm: _Readings
) -> tuple[list[str], _Readings]:
    """The ids of `columns` and their readings, with columns that name one BSSID made one."""
    ap_ids = [names.ap_id_of(name) for name in columns]
    first: dict[str, int] = {}
    for index, ap_id in enumerate(ap_ids):
        if (kept := first.setdefault(bssid(ap_id) or ap_id, index)) != index:
            clash = np.abs(rssi_dbm[:, kept] - rssi_dbm[:, index]) > 0
            sheet.refuse(columns[index], clash, f"differs from {columns[kept]!r}, the same AP")
            rssi_dbm[:, kept] = np.fmax(rssi_dbm[:, kept], rssi_dbm[:, index])
            sheet.notes.append(f"{columns[index]!r} merged into {columns[kept]!r}")
    if len(first) == len(ap_ids):
        return ap_ids, rssi_dbm
    return [ap_ids[index] for index in first.values()], rssi_dbm.take(list(first.values()), axis=1)
