"""Numbering rows that are equal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


def numbered(columns: Sequence[NDArray[Any]], rows: int) -> NDArray[np.intp]:
    """Number the distinct rows of `columns`, each (rows,) or (rows, n), by first appearance."""
    if not columns or not rows:
        return np.zeros(rows, np.intp)
    frame = pl.DataFrame({str(at): _comparable(column) for at, column in enumerate(columns)})
    first = frame.with_row_index("row").select(pl.col("row").first().over(frame.columns))
    first_row = first.to_series().to_numpy()
    return (np.cumsum(first_row == np.arange(rows)) - 1)[first_row]


def firsts(numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which rows are the first of their number, for the output of `numbered`."""
    return np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0


def _comparable(column: NDArray[Any]) -> Any:
    if column.ndim == 1:
        return column.tolist() if column.dtype == object else column
    if not column.size:
        return np.zeros(len(column))
    # Rows are compared as bytes, and NaN has more than one pattern of them.
    cells = np.ascontiguousarray(np.fmin(column, np.inf))
    return cells.view(f"V{cells.itemsize * cells.shape[1]}").ravel().tolist()
