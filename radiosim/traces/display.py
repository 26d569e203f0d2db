"""Tables and counts as people read them, in a notebook or a message."""

from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

_SHOWN_COLUMNS = 24


def count(number: int, noun: str) -> str:
    """Such as `1 scan` or `1,200 scans`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def html_table(caption: str, frame: "pl.DataFrame") -> str:
    """The first columns of `frame` that hold anything, under a caption."""
    filled = [column for column in frame if column.count()]
    shown, more = filled[:_SHOWN_COLUMNS], ["\u2026"] * (len(filled) > _SHOWN_COLUMNS)
    rows = [_row("th", [*(column.name for column in shown), *more])]
    rows += [_row("td", [*cells, *more]) for cells in zip(*shown, strict=True)]
    return f"<p>{escape(caption)}</p><table>{''.join(rows)}</table>"


def _row(tag: str, cells: list[Any]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(_text(cell))}</{tag}>" for cell in cells) + "</tr>"


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}".rstrip("0").rstrip(".")
    return "" if cell is None else str(cell)
