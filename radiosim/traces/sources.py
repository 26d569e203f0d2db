"""Opening a file or a data frame as a `Sheet`. The format is told by content, not by suffix."""

import gzip
import io
import re
import zlib
from pathlib import Path
from typing import Any

import polars as pl

from radiosim.common.errors import InputError
from radiosim.common.text import decode
from radiosim.traces import limits, names
from radiosim.traces.delimited import Expected, parse_delimited
from radiosim.traces.sheet import Sheet, column_names

_UNPACK_STEP = 2**20
_UNPACKED_AT_ONCE = 2**28
_JSON = re.compile(rb'(\s*(//|```).*\n)?[\s\[]*\{\s*"')
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzip."""
    limits.check_bytes(str(path), path.stat().st_size, limits.MAX_FILE_BYTES, "for a table")
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            return path.read_bytes()
        try:
            return _unpack(gzip.GzipFile(fileobj=file), str(path))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: is a damaged or truncated gzip file: {error}") from None


def _unpack(stream: gzip.GzipFile, source: str) -> bytes:
    """A large file is measured before it is held, as gzip's own size field can be wrong."""
    held, size = io.BytesIO(), 0
    while part := stream.read(_UNPACK_STEP):
        size += len(part)
        limits.check_bytes(source, size, limits.MAX_UNPACKED_BYTES, "once decompressed")
        if size <= _UNPACKED_AT_ONCE:
            held.write(part)
    if size <= _UNPACKED_AT_ONCE:
        return held.getvalue()
    stream.seek(0)
    return stream.read(size)


def open_table(path: Path, expected: Expected, sheet: str | None = None) -> Sheet | str:
    """The table in a file, or its text if that is JSON."""
    data, source = load(path), str(path)
    if data.startswith(b"PAR1"):
        return _parquet(data, source)
    if data.startswith(_WORKBOOKS):
        from radiosim.traces.workbooks import sheet_text

        return parse_delimited(sheet_text(data, source, sheet), source, expected)
    if not data.isascii():  # Else it is UTF-8 already.
        data = decode(data, source).encode()
    return data.decode() if _JSON.match(data[:1000]) else parse_delimited(data, source, expected)


def _parquet(data: bytes, source: str) -> Sheet:
    try:
        version = pl.read_parquet_metadata(io.BytesIO(data)).get(names.VERSION_KEY)
        if version not in (None, names.VERSION):
            raise InputError(
                f"{source}: is in trace format {version!r}, and this radiosim reads format "
                f"{names.VERSION}; upgrade it"
            )
        table = pl.scan_parquet(data)
        rows = table.select(pl.len()).collect().item()
        limits.check_shape(source, rows, len(table.collect_schema()))
        return _typed(table.collect(), source, exact=version is not None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{source}: is a damaged or truncated Parquet file: {reason}") from None


def frame_sheet(frame: Any) -> Sheet:
    """A polars or pandas frame, or a dict of columns."""
    source = "the data frame"
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "items"):
            raise InputError(f"expected a path or a data frame, not {type(frame).__name__}")
        if any(getattr(getattr(frame, "index", None), "names", ())):
            frame = frame.reset_index()
        columns = list(frame.items())
        header = column_names([str(name) for name, _ in columns], source)
        try:
            frame = pl.DataFrame([_series(n, v) for n, (_, v) in zip(header, columns, strict=True)])
        except pl.exceptions.ShapeError:
            raise InputError(f"{source}: its columns differ in length") from None
    limits.check_shape(source, frame.height, frame.width)
    return _typed(frame, source)


def _series(name: str, values: Any) -> pl.Series:
    """Column by column, since `pl.from_pandas` needs pyarrow."""
    if hasattr(values, "isna"):
        values = values.to_numpy()
        if values.dtype == object:
            import pandas

            values = [None if pandas.isna(value) else str(value) for value in values]
        elif values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
    return pl.Series(name, values, strict=False, nan_to_null=True)


def _typed(frame: pl.DataFrame, source: str, exact: bool = False) -> Sheet:
    if not exact:
        frame = frame.clone()
        frame.columns = column_names([name.strip() for name in frame.columns], source)
    return Sheet(frame, source, exact=exact)
