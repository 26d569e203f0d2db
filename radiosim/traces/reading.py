"""`read_trace`: any table of scans as a `Trace`, and an account of how it was read."""

import logging
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from radiosim.common.documents import Document
from radiosim.common.errors import InputError, choices
from radiosim.common.files import PathLike, find
from radiosim.traces import names
from radiosim.traces.find3 import read_find3
from radiosim.traces.ids import some
from radiosim.traces.long import gather
from radiosim.traces.options import ReadOptions
from radiosim.traces.positions import read_floor, read_xy
from radiosim.traces.scans import Readings
from radiosim.traces.sheet import Sheet
from radiosim.traces.sources import frame_sheet, open_table
from radiosim.traces.times import read_times
from radiosim.traces.trace import Trace
from radiosim.traces.wide import ap_columns_of, matching, merge_spellings, read_rssi

TraceSource = PathLike | Readings | Any  # or a polars or pandas frame, or a dict of columns
ACCESS_POINT = "access point"
IGNORED = "ignored"

_LONG_ROLES = ("ap", "rssi", "scan")


@dataclass(frozen=True)
class Account:
    """A trace, what each of its source's `columns` became, and `notes` on what was inferred."""

    source: str
    trace: Trace
    columns: dict[str, str]
    notes: list[str]


def read_trace(source: TraceSource, options: ReadOptions | None = None, **more: Any) -> Trace:
    """Read a file or data frame of scans; a `Trace` is returned as it is.

    Keywords are the fields of `ReadOptions`. What was inferred or ignored is logged.
    """
    account = read_account(source, options, **more)
    ignored = [name for name, role in account.columns.items() if role == IGNORED]
    notes = account.notes + ([f"ignored {some(ignored)}"] if ignored else [])
    if notes:
        logging.getLogger("radiosim").info("%s: %s", account.source, printable("; ".join(notes)))
    return account.trace


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def read_account(source: TraceSource, options: ReadOptions | None = None, **more: Any) -> Account:
    """`read_trace`, with the account in place of the log."""
    if isinstance(source, Readings):
        trace = source if isinstance(source, Trace) else Trace(**vars(source))
        return Account("the trace", trace, {}, [])
    if more:
        given = (options.model_dump(exclude_unset=True) if options else {}) | more
        options = Document(given, "reading options").parse(ReadOptions)
    options = options or ReadOptions.model_construct()
    if not isinstance(source, str | os.PathLike):
        return _interpret(frame_sheet(source), options)
    named = {name.casefold(): role for role, name in options.columns.items() if name}

    def expected(name: str) -> type[pl.DataType] | None:
        role = named.get(name.casefold()) or (names.usual_role(name) or [None])[0]
        if role in names.TEXT_ROLES:
            return pl.String
        return pl.Float64 if role else pl.Float32 if names.names_ap(name) else None

    path = find(source)
    sheet = open_table(path, expected, options.sheet)
    if isinstance(sheet, Sheet):
        return _interpret(sheet, options)
    roles = {"t": "time_s", "d": "device", "l": "label", "s": "FIND3 readings"}
    return Account(str(path), read_find3(sheet, str(path)), roles, [])


def _interpret(sheet: Sheet, options: ReadOptions) -> Account:
    header = sheet.frame.columns
    stated_aps = matching(header, options.aps, sheet.source)
    taken = {*matching(header, options.ignore, sheet.source), *stated_aps}
    roles = _roles(sheet, [name for name in header if name not in taken], options)
    is_long = "ap" in roles
    our_layout = tuple(header[: len(names.ALWAYS_WRITTEN)]) == names.ALWAYS_WRITTEN
    taken |= set(roles.values())
    free = [name for name in header if name not in taken]
    aps = [] if is_long else stated_aps or ap_columns_of(sheet, free, our_layout)
    if not sheet.has_header:
        roles |= _unnamed_label(sheet, [name for name in free if name not in aps], roles)
    if not sheet.exact and (blank := sheet.blank_rows()).any():
        # In a table of nothing but readings, a row of empty cells is a scan that heard nothing.
        if any(sheet.frame[name].count() for name in set(header) - set(aps)):
            sheet = sheet.filter(~blank)
    if not sheet.frame.height and not our_layout:
        raise InputError(f"{sheet.source}: has no scans")
    if not aps and not is_long:
        raise InputError(
            f"{sheet.source}: no column holds RSSI in dBm, which is negative; the columns are "
            f"{some(header)}. Name them with --aps, or for one reading per row with "
            "--column ap=NAME --column rssi=NAME"
        )
    columns = _leading(sheet, roles, options)
    rssi_dbm = read_rssi(sheet, aps or [roles["rssi"]], options, our_layout)
    if is_long:
        unnamed = (columns["ap"] == "") & ~np.isnan(rssi_dbm[:, 0])
        sheet.refuse(roles["ap"], unnamed, "should name the access point of this reading")
        trace = gather(sheet, columns, rssi_dbm[:, 0], options.scan_window_s)
    else:
        ap_ids, rssi_dbm = merge_spellings(sheet, aps, rssi_dbm)
        if not sheet.has_header:
            ap_ids = [f"ap{number + 1}" for number in range(len(aps))]
            sheet.notes.append(f"no header row, so access points are ap1 to {ap_ids[-1]} in order")
        trace = Trace(ap_ids=tuple(ap_ids), rssi_dbm=rssi_dbm, **columns)
    became = dict.fromkeys(header, IGNORED) | dict.fromkeys(aps, ACCESS_POINT)
    became |= {name: role for role, name in roles.items()}
    for name in free:
        if (
            became[name] == IGNORED
            and name.startswith("unnamed ")
            and not sheet.frame[name].count()
        ):
            del became[name]
    return Account(sheet.source, trace, became, sheet.notes)


def _roles(sheet: Sheet, header: list[str], options: ReadOptions) -> dict[str, str]:
    """The column of each role: the one the user names, else the one most usually so used."""
    roles: dict[str, str] = {}
    for role, wanted in options.columns.items():
        if wanted is not None:
            found = [name for name in header if name.casefold() == wanted.casefold()]
            if not found:
                raise InputError(
                    f"{sheet.source}: has no column {wanted!r}; {choices(wanted, header)}"
                )
            roles[role] = wanted if wanted in found else found[0]
    stated = set(roles.values())
    ranked = sorted(
        (usual, name not in names.LEADING, name)
        for name in header
        if name not in stated and (usual := names.usual_role(name))
    )
    for (role, _), _, name in ranked:
        if role not in options.columns:
            roles.setdefault(role, name)
    level = next((name for name in header if names.plain(name) == "level"), None)
    if level and "ap" in roles and "rssi" not in roles:
        # Android calls RSSI "level".
        roles = {role: name for role, name in roles.items() if name != level} | {"rssi": level}
    if "ap" not in roles or "rssi" not in roles:
        if any(options.columns.get(role) for role in _LONG_ROLES):
            raise InputError(f"{sheet.source}: a long table needs both an ap and an rssi column")
        roles = {role: name for role, name in roles.items() if role not in _LONG_ROLES}
    if ("x" in roles) != ("y" in roles):
        has, lacks = ("x", "y") if "x" in roles else ("y", "x")
        raise InputError(
            f"{sheet.source}: {roles[has]!r} is {has}, but no column is {lacks}; name it with "
            f"--column {lacks}=NAME, or leave positions out with --column {has}="
        )
    return roles


def _unnamed_label(sheet: Sheet, others: list[str], roles: dict[str, str]) -> dict[str, str]:
    """With no header, one column that is not RSSI is the label. More would be a guess."""
    if roles or not others:
        return {}
    if len(others) > 1:
        raise InputError(
            f"{sheet.source}: has no header row, and columns {some(others)} are not RSSI; add a "
            f"header, or name them by number, as in --column x={others[0]} --column y={others[1]}"
        )
    sheet.notes.append(f"column {others[0]} read as the label")
    return {"label": others[0]}


def _leading(sheet: Sheet, roles: dict[str, str], options: ReadOptions) -> dict[str, NDArray[Any]]:
    """The columns other than readings, by role. One that is wholly empty is left out."""
    filled = {role: name for role, name in roles.items() if sheet.frame.get_column(name).count()}
    columns: dict[str, NDArray[Any]] = {}
    if "x" in filled or "y" in filled:
        columns["x"], columns["y"] = read_xy(sheet, roles["x"], roles["y"], options)
    for role, name in roles.items():
        if role == "ap" or (role in filled and role in names.TEXT_ROLES):
            columns[role] = sheet.texts(name)
        elif role not in filled:
            continue
        elif role == "time_s":
            columns[role] = read_times(sheet, name, options.time_format)
        elif role == "floor":
            columns[role] = read_floor(sheet, name)
        elif role in ("step_m", "heading_deg"):
            columns[role] = sheet.numbers(name)
    return {
        role: column
        for role, column in columns.items()
        if role == "ap" or (column.any() if column.dtype == object else not np.isnan(column).all())
    }
