"""Delimited text as a `Sheet`: finds the separator, the header and the decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from radiosim.common.errors import InputError
from radiosim.traces.limits import MAX_CELLS, MAX_ROWS, check_shape
from radiosim.traces.quoting import restore
from radiosim.traces.sheet import Sheet

# The type to parse a column so named as, or None if the caller does not know the name.
Expected = Callable[[str], type[pl.DataType] | None]

_SEPARATORS = "\t;|,"
_HEAD_BYTES = 2**20
_HEAD_ROWS = 40
_NUMBER = re.compile(r"\s*[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d+\s*")


@dataclass(frozen=True)
class _Layout:
    """`sample` holds the first rows of data, which start after `skipped` lines."""

    separator: str
    header: list[str] | None
    skipped: int
    sample: list[list[str]]
    width: int


def parse_delimited(data: bytes, source: str, expected: Expected) -> Sheet:
    """Parse UTF-8 `data`. Columns of numbers come typed where that is safe, others as text."""
    if b"\n" not in data[:_HEAD_BYTES]:
        data = data.replace(b"\r", b"\n")
    lines = _head(data)
    separator = _separator(lines)
    if separator == " ":
        data = re.sub(rb" +", b" ", re.sub(rb"(?m)^ +| +(?=\r?$)", b"", data))
        lines = _head(data)
    layout = _layout(lines, separator, source, expected)
    if len(data) > min(MAX_ROWS, MAX_CELLS // layout.width):
        check_shape(source, _count_lines(data) - layout.skipped, layout.width)
    _check_ending(data, layout, source)
    names = column_names(layout.header or [str(n + 1) for n in range(layout.width)], source)
    decimal_comma = separator != "," and any(
        _DECIMAL_COMMA.fullmatch(cell) for row in layout.sample for cell in row if "," in cell
    )
    sheet = Sheet(
        _frame(data, layout, names, decimal_comma, source, expected),
        source,
        first_row=layout.skipped + 1,
        has_header=layout.header is not None,
        from_text=True,
        decimal_comma=decimal_comma,
    )
    return _without_filler(sheet, data, layout)


def column_names(header: list[str], source: str) -> list[str]:
    """Names for a frame's columns. A column with no name gets one; none may be repeated."""
    names = [name or f"unnamed {index + 1}" for index, name in enumerate(header)]
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f"{source}: {count} columns are named {name!r}; rename or remove one")
    return names


def _count_lines(data: bytes) -> int:
    view, step = np.frombuffer(data, np.uint8), 2**18
    return sum(
        int(np.count_nonzero(view[at : at + step] == 10)) for at in range(0, len(view), step)
    )


def _head(data: bytes) -> list[str]:
    """The first lines, up to a fixed number that are not empty."""
    stream, lines, filled = io.BytesIO(data), [], 0
    while filled < _HEAD_ROWS and stream.tell() < _HEAD_BYTES:
        if not (line := stream.readline(_HEAD_BYTES)):
            break
        lines.append(line.decode(errors="replace"))
        filled += bool(line.strip(b" \t\r\n,;"))
    return lines


def _separator(lines: list[str]) -> str:
    """The mark that most lines hold equally often. In a tie, commas are decimal ones."""
    bare = re.sub(r'"[^"]*"', "", "".join(lines)).split("\n")

    def agreement(mark: str) -> int:
        counts = Counter(line.count(mark) for line in bare if mark in line)
        return max(counts.values(), default=0) + counts.total()

    best = max(_SEPARATORS, key=agreement)
    spaced = sum(len(line.split()) > 1 for line in bare)
    return " " if spaced > max(agreement(best), len(bare) / 2) else best if agreement(best) else ","


def _layout(lines: list[str], separator: str, source: str, expected: Expected) -> _Layout:
    check_shape(source, 0, max((line.count(separator) + 1 for line in lines), default=0))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    try:
        rows = [(row, reader.line_num) for row in reader if any(row)]
    except csv.Error as error:
        raise InputError(
            f"{source}: row {reader.line_num} is not part of a table: {error}"
        ) from None
    if not rows:
        raise InputError(f"{source}: is empty")
    width = Counter(len(row) for row, _ in reversed(rows)).most_common(1)[0][0]
    best, best_score, data_rows = None, 0.0, 0
    for index, (row, _) in enumerate(rows):
        score = _header_score(row, width, expected)
        if score > best_score:
            best, best_score = index, score
        data_rows += score < 0
        if data_rows > (1 if best is not None else 5):
            break
    if best is None:
        first = next(
            (at for at, (row, _) in enumerate(rows) if _header_score(row, width, expected)), 0
        )
        sample = [row for row, _ in rows[first:]]
        return _Layout(separator, None, rows[first][1] - 1, sample, max(map(len, sample)))
    header, skipped = rows[best]
    sample = [row for row, _ in rows[best + 1 :]]
    header = [
        restore(header[0].removeprefix("#").lstrip() if header[0][:2] == "# " else header[0])
    ] + [restore(name) for name in header[1:]]
    width = max(len(row) for row in (header, *sample))
    return _Layout(separator, header + [""] * (width - len(header)), skipped, sample, width)


def _header_score(row: list[str], width: int, expected: Expected) -> float:
    """Positive for a row that could be the header, negative for data, and 0 for a title."""
    cells = Counter(row)
    del cells[""]
    filled = cells.total()
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    numeric = sum(cells[cell] for cell in numbers)
    if any(cell.lstrip()[0] in "-\u2212" for cell in numbers):
        return -1
    known = sum(expected(cell) is not None for cell in cells)
    if not known and numeric > 1 and 2 * numeric > filled:
        return -1
    return 0 if 2 * filled < width or filled < min(2, width) else len(cells) + known - numeric / 2


def _check_ending(data: bytes, layout: _Layout, source: str) -> None:
    """A last line with no line end is fine, unless it shows signs of having been cut."""
    start = data.rfind(b"\n") + 1
    last, mark = data[start:], layout.separator.encode()
    if not last.strip() or not start or (b'"' in last and last.count(b'"') % 2 == 0):
        return
    before = data[data.rfind(b"\n", 0, start - 1) + 1 : start]
    shorter = last.count(mark) < min(before.count(mark), layout.width - 1)
    if shorter or re.fullmatch(rb"-\d?", last.rsplit(mark, 1)[-1]):
        raise InputError(
            f"{source}: row {_count_lines(data) + 1} looks cut short, as if the file were "
            "truncated; remove that row, or end it with a line break if it is whole"
        )


def _frame(
    data: bytes,
    layout: _Layout,
    names: list[str],
    decimal_comma: bool,
    source: str,
    expected: Expected,
) -> pl.DataFrame:
    def read(schema: dict[str, type[pl.DataType]]) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            schema=schema,
            separator=layout.separator,
            skip_lines=layout.skipped,
            decimal_comma=decimal_comma,
            raise_if_empty=False,
            missing_columns="insert",
        )

    texts = {
        name
        for row in layout.sample[:3]
        for name, cell in zip(names, row, strict=False)
        if cell and not cell[-1].isdigit()
    }
    typed = {name: pl.String if name in texts else expected(name) or pl.Float32 for name in names}
    try:
        return read(typed)
    except pl.exceptions.PolarsError:
        pass  # Some cell is not a plain number: as text, it can be tidied or pointed at.
    try:
        return read(dict.fromkeys(names, pl.String))
    except pl.exceptions.PolarsError:
        return _row_by_row(data, layout, names, source)


def _row_by_row(data: bytes, layout: _Layout, names: list[str], source: str) -> pl.DataFrame:
    """Slow, but takes spaces before quotes and quotes inside cells, and can name a bad row."""
    lines = islice(io.StringIO(data.decode(), newline=""), layout.skipped, None)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    rows: list[list[str | None]] = []
    try:
        for row in reader:
            if any(row[layout.width :]):
                raise csv.Error(f"{len(row)} cells, where the table has {layout.width} columns")
            rows.append([cell or None for cell in (row + [""] * layout.width)[: layout.width]])
    except csv.Error as error:
        raise InputError(f"{source}: row {layout.skipped + len(rows) + 1}: {error}") from None
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def _without_filler(sheet: Sheet, data: bytes, layout: _Layout) -> Sheet:
    """Drop empty lines, comments and repeats of the header. `,,,` may be a scan, so it stays."""
    frame = sheet.frame
    drop = np.zeros(frame.height, bool)
    first = frame.to_series(0)
    if first.dtype == pl.String:
        alone = frame.select(
            pl.all_horizontal(pl.lit(True), pl.nth(range(1, frame.width)).is_null())
        )
        drop |= (first.str.contains(r"^\s*(#|$)") & alone.to_series()).fill_null(False).to_numpy()
    if layout.header and all(dtype == pl.String for dtype in frame.dtypes):
        same = [
            pl.nth(at).str.strip_chars() == name for at, name in enumerate(layout.header) if name
        ]
        drop |= frame.select(pl.all_horizontal(same).fill_null(False)).to_series().to_numpy()
    if (blank := sheet.blank_rows()).any():
        lines = data.split(b"\n")[layout.skipped :][: frame.height]
        drop[: len(lines)] |= blank[: len(lines)] & [not line.strip(b" \r") for line in lines]
    return sheet.filter(~drop) if drop.any() else replace(sheet)
