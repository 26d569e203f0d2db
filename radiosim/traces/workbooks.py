"""One sheet of a workbook as delimited text, so that it is read by the same rules as CSV."""

import io
import zipfile
import zlib

import fastexcel
import polars as pl

from radiosim.common.errors import InputError, choices
from radiosim.traces import limits

MAX_WORKBOOK_BYTES = 2**28  # unpacked
MAX_WORKBOOK_CELLS = 20_000_000

_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)
_CELL = r"""<(?:\w+:)?c\s[^>]*?r=["'][A-Za-z]+\d+"""


def sheet_text(data: bytes, source: str, name: str | None) -> bytes:
    """The sheet so named, or the only one that holds a table of numbers."""
    try:
        _check_size(data, source)
        book = fastexcel.read_excel(data)
        if name is not None and name not in book.sheet_names:
            raise InputError(f"{source}: has no sheet {name!r}; {choices(name, book.sheet_names)}")
        sheets = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in ([name] if name else book.sheet_names)
        }
    except InputError:
        raise
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{source}: is not a readable .xlsx workbook: {reason}") from None
    tables = [title for title, cells in sheets.items() if _holds_numbers(cells)] or list(sheets)[:1]
    if len(tables) != 1:
        raise InputError(f"{source}: choose a sheet with --sheet: {', '.join(tables)}")
    cells = sheets[tables[0]]
    return cells.write_csv(include_header=False).encode() if cells.width else b""


def _holds_numbers(cells: pl.DataFrame) -> bool:
    return sum(column.str.contains(r"^\s*-?[\d.,]+\s*$").any() for column in cells) > 1


def _check_size(data: bytes, source: str) -> None:
    """The library holds a sheet as a full grid, so one far-off cell could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(source, size, MAX_WORKBOOK_BYTES, "for a workbook, once decompressed")
        for member in archive.infolist():
            if "worksheets/" not in member.filename:
                continue
            xml = pl.Series([archive.read(member).decode(errors="replace")])
            cells = xml.str.extract_all(_CELL).explode().drop_nulls()
            rows = cells.str.extract(r"(\d+)$").cast(pl.Float64).max() or 0
            letters = cells.str.extract(r"([A-Za-z]+)\d+$").unique()
            columns = max(map(_column_number, letters), default=0)
            if rows * columns > MAX_WORKBOOK_CELLS:  # type: ignore[operator]
                raise InputError(
                    f"{source}: a sheet spans more than the limit of {MAX_WORKBOOK_CELLS:,} cells"
                )


def _column_number(letters: str) -> int:
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(letters.upper()[:-9:-1]))
