"""Delimited text as a `Sheet`, without the lines that are not data."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice, zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from radiosim.common.errors import InputError
from radiosim.traces import limits
from radiosim.traces.display import count
from radiosim.traces.layout import HEAD_BYTES, Layout, find_layout, find_separator, head
from radiosim.traces.sheet import Sheet, column_names

# The type to parse a column so named as, or None if the caller does not know the name.
Expected = Callable[[str], type[pl.DataType] | None]

_Schema = dict[str, type[pl.DataType]]
_QUOTES_SOUGHT_BYTES = 2**16
_QUOTED = re.compile(rb'"[^"]*"')
_BYTES = frozenset(["", *map(str, range(-128, 128))])
_TALL = 40  # With fewer bytes than this per column squared, per-column costs outweigh the gain.
_MOST_PADDING_CELLS = 2**22
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def parse_delimited(data: bytes, source: str, expected: Expected) -> Sheet:
    """Parse UTF-8 `data`. Columns of numbers come typed where that is safe, others as text."""
    if data.find(b"\n", 0, HEAD_BYTES) < 0:
        data = data.replace(b"\r", b"\n")
    lines = head(data)
    separator = find_separator(lines)
    if separator == " ":
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"  +", b" ", data))
        lines = head(data)
    layout = find_layout(lines, separator, source, expected)
    rows, kept = _count(data, "\n") - layout.skipped, None
    limits.check_shape(source, rows, 1)
    if rows * layout.width > max(2 * len(data), _MOST_PADDING_CELLS):
        data, kept = _without_empty_lines(data, layout)
        rows = len(kept)
    limits.check_shape(source, rows, layout.width)
    names = column_names(layout.header or [str(n + 1) for n in range(layout.width)], source)
    schema = {name: expected(name) or pl.Float32 for name in names}
    _check_ending(data, layout, source, ends_with_readings=schema[names[-1]] is pl.Float32)
    schema |= {names[at]: pl.String for at in _not_plain(layout)}
    sheet = Sheet(
        _frame(data, layout, schema, source),
        source,
        first_row=layout.skipped + 1,
        kept=kept,
        has_header=layout.header is not None,
        from_text=True,
        decimal_comma=layout.decimal_comma,
    )
    drop = _not_rows(sheet, data, layout) | _not_data(sheet, layout)
    return sheet.filter(~drop) if drop.any() else sheet


def _without_empty_lines(data: bytes, layout: Layout) -> tuple[bytes, NDArray[np.intp]]:
    """polars would pad each, or a comment, to a whole row. Also returns the rows that are left."""
    stream, mark = io.BytesIO(data), layout.separator.encode()
    titles = b"".join(islice(stream, layout.skipped))
    rows = {
        row: line
        for row, line in enumerate(stream)
        if line.lstrip()[:1] not in b"#" or mark in line
    }
    return titles + b"".join(rows.values()), np.fromiter(rows, np.intp, len(rows))


def _not_plain(layout: Layout) -> set[int]:
    """The columns that the first rows show to hold more than plain numbers."""
    found = {
        at
        for row in layout.sample[:2]
        for at, cell in enumerate(row)
        if cell and not (cell.isascii() and cell[-1].isdigit() and ":" not in cell)
    }
    if layout.decimal_comma:
        # polars would read 1.200 as 1.2 even here.
        found |= {at for row in layout.sample for at, cell in enumerate(row) if "." in cell}
    return found


def _count(data: bytes, mark: str) -> int:
    """Several times faster than `bytes.count`."""
    view, step = np.frombuffer(data, np.uint8), 2**18
    parts = (view[at : at + step] for at in range(0, len(view), step))
    return sum(int(np.count_nonzero(part == ord(mark))) for part in parts)


def _check_ending(data: bytes, layout: Layout, source: str, ends_with_readings: bool) -> None:
    """A last line with no line end is fine, unless it shows signs of having been cut."""
    start = data.rfind(b"\n") + 1
    last, mark = data[start:], layout.separator.encode()
    if not start or not last.strip() or last.startswith((b"#", b"```")):
        return
    regular = all(len(row) == layout.width for row in layout.sample[:-1])
    cells = _QUOTED.sub(b"q", last).split(mark, layout.width)
    in_quotes = cells[-1].startswith(b'"')
    in_reading = ends_with_readings and re.fullmatch(rb"-\d", cells[-1])
    if in_quotes or in_reading or (regular and len(cells) < layout.width):
        raise InputError(
            f"{source}: row {_count(data, chr(10)) + 1} looks cut short, as if the file were "
            "truncated; remove that row, or end it with a line break if it is whole"
        )


def _frame(data: bytes, layout: Layout, schema: _Schema, source: str) -> pl.DataFrame:
    # Whole dBm fit in a byte, which is faster. Failing that and floats, a cell is not a plain
    # number: as text it can be tidied or pointed at.
    as_text: _Schema = dict.fromkeys(schema, pl.String)
    tall = len(data) > _TALL * layout.width**2
    attempts = [_as_bytes(layout, schema) if tall else {}, schema, as_text]
    if data.find(f'{layout.separator} "'.encode(), 0, _QUOTES_SOUGHT_BYTES) >= 0:
        attempts = []
    for attempt in filter(None, attempts):
        try:
            return pl.read_csv(
                data,
                has_header=False,
                schema=attempt,
                separator=layout.separator,
                skip_lines=layout.skipped,
                decimal_comma=layout.decimal_comma,
                raise_if_empty=False,
                missing_columns="insert",
            )
        except (pl.exceptions.PolarsError, OSError):
            continue
    return pl.DataFrame(_row_by_row(data, layout, source), schema=as_text, orient="row")


def _as_bytes(layout: Layout, schema: _Schema) -> _Schema:
    """`schema` with Int8 for the Float32 columns that seem to fit in it; empty if none does."""
    columns = zip_longest(*layout.sample, fillvalue="")
    fit: _Schema = {
        name: pl.Int8
        for (name, kind), cells in zip(schema.items(), columns, strict=False)
        if kind is pl.Float32 and _BYTES.issuperset(cells)
    }
    return fit and schema | fit


def _row_by_row(data: bytes, layout: Layout, source: str) -> list[list[str | None]]:
    """Slow, but takes spaces before quotes and quotes inside cells, and can name a bad row."""
    lines = islice(io.StringIO(data.decode(), newline="\n"), layout.skipped, None)
    rows: list[list[str | None]] = []
    padding = [""] * layout.width
    try:
        for row in csv.reader(
            lines, delimiter=layout.separator, skipinitialspace=True, strict=True
        ):
            if any(row[layout.width :]):
                raise csv.Error(_miscount(len(row), layout))
            rows.append([cell or None for cell in (row + padding)[: layout.width]])
    except csv.Error as error:
        raise InputError(f"{source}: row {layout.skipped + len(rows) + 1}: {error}") from None
    return rows


def _not_rows(sheet: Sheet, data: bytes, layout: Layout) -> NDArray[np.bool_]:
    """Which rows are empty lines or comments. polars pads those, and rows that lost a cell."""
    frame, mark, marks = sheet.frame, layout.separator.encode(), layout.width - 1
    drop = np.zeros(frame.height, bool)
    if not frame.to_series(-1).null_count():
        return drop
    stream = io.BytesIO(data)
    titles = b"".join(islice(stream, layout.skipped))
    in_rows = _count(data, layout.separator) - titles.count(mark)
    if marks and in_rows == marks * frame.height:
        return drop
    lines = _QUOTED.sub(b"q", stream.read()).split(b"\n")[: frame.height]
    if len(lines) < frame.height:
        return drop
    short = []
    for row, line in enumerate(lines):
        if line.count(mark) < max(marks, 1):
            drop[row] = not line.strip(b" \r" + mark) or line.startswith((b"#", b"```"))
            short += [] if drop[row] or not marks else [row]
    # Some programs leave out a row's last empty cells, but then they do so in every row.
    padded = (line for line in lines if line.rstrip(b"\r").endswith(mark))
    if short and (layout.header or [""])[-1] and any(line.strip(b"\r" + mark) for line in padded):
        problem = _miscount(lines[short[0]].count(mark) + 1, layout)
        raise InputError(f"{sheet.source}: row {sheet.row_number(short[0])}: {problem}")
    return drop


def _miscount(cells: int, layout: Layout) -> str:
    return f"{count(cells, 'cell')}, where the table has {layout.width} columns"


def _not_data(sheet: Sheet, layout: Layout) -> NDArray[np.bool_]:
    """Which rows repeat the header, as in joined files, or sum up the table at its end."""
    frame = sheet.frame
    drop = np.zeros(frame.height, bool)
    first = frame.to_series(0)
    if first.dtype != pl.String or not layout.header:
        return drop
    if frame.to_series(-1).dtype == pl.String:
        same = [
            pl.nth(at).cast(pl.String).str.strip_chars(" \ufeff") == layout.header[at]
            for at in (0, -1)
        ]
        drop |= frame.select(pl.all_horizontal(same).fill_null(False)).to_series().to_numpy()
    last = first.is_not_null().arg_true().last()
    if isinstance(last, int) and first[last].strip(" :").lower() in _SUMMARIES:
        drop[last] = True
        sheet.notes.append(f"the {first[last]!r} row left out")
    return drop
