"""`inspect`: how a file was read, and what looks wrong in it."""

from dataclasses import asdict, dataclass
from html import escape
from typing import Any

import numpy as np

from radiosim.traces.checks import Finding, comparison, findings
from radiosim.traces.display import count
from radiosim.traces.ids import some
from radiosim.traces.options import ReadOptions
from radiosim.traces.quoting import printable
from radiosim.traces.reading import ACCESS_POINT, Account, TraceSource, read_account
from radiosim.traces.trace import Trace
from radiosim.traces.unheard import extremes


@dataclass(frozen=True, repr=False)
class Inspection:
    """A trace, what each column of its source became, what was inferred, and what was found.

    Given a second source, `other` is its inspection and `overlap` compares the two.
    """

    source: str
    trace: Trace
    columns: dict[str, str]
    notes: list[str]
    findings: list[Finding]
    other: "Inspection | None" = None
    overlap: tuple[Finding, ...] = ()

    def count(self, kind: str) -> int:
        """The count of one kind of finding, such as `duplicates` or `overlapping scans`."""
        return sum(found.count for found in (*self.findings, *self.overlap) if found.kind == kind)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as for JSON."""
        own = {"source": self.source, "scans": len(self.trace), "aps": len(self.trace.ap_ids)}
        own |= {"columns": self.columns, "notes": self.notes}
        own["findings"] = [asdict(finding) for finding in self.findings]
        if self.other:
            own |= {"other": self.other.to_dict(), "overlap": list(map(asdict, self.overlap))}
        return own

    def __repr__(self) -> str:
        lines = [f"{self.source}: {self.trace.summary().partition(';')[0]}", "", "Columns"]
        lines += _aligned(self._column_rows())
        if self.notes:
            lines += ["", "Inferred", *(f"  {note}" for note in self.notes)]
        lines += ["", "Checks", *_finding_lines(self.findings)]
        if self.other:
            lines += ["", *repr(self.other).split("\n"), "", "The second against the first"]
            lines += _finding_lines(self.overlap)
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _column_rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [
            (name, role, _contents(self.trace, role))
            for name, role in self.columns.items()
            if role != ACCESS_POINT
        ]
        if aps := [name for name, role in self.columns.items() if role == ACCESS_POINT]:
            rows.append((count(len(aps), "column"), "RSSI", f"{_levels(self.trace)}: {some(aps)}"))
        return rows


def inspect(
    data: TraceSource,
    other: TraceSource | None = None,
    options: ReadOptions | None = None,
    **more: Any,
) -> Inspection:
    """Read `data` as `read_trace` does, and check it. `other` is a test set to compare with it."""
    first = read_account(data, options, **more)
    if other is None:
        return _inspection(first)
    second = read_account(other, options, **more)
    overlap = tuple(comparison(first.trace, second.trace))
    return _inspection(first, other=_inspection(second), overlap=overlap)


def _inspection(account: Account, **compared: Any) -> Inspection:
    return Inspection(**vars(account), findings=findings(account.trace), **compared)


def _levels(trace: Trace) -> str:
    weakest, strongest = extremes(trace.rssi_dbm)
    return "nothing heard" if np.isnan(weakest) else f"{weakest:g} to {strongest:g} dBm"


def _contents(trace: Trace, role: str) -> str:
    if role in ("rssi", "readings"):
        return _levels(trace)
    column = np.array(trace.ap_ids, object) if role == "ap" else trace.columns().get(role)
    if column is None:
        return ""
    if column.dtype == object:
        values = [text for text in dict.fromkeys(column.tolist()) if text]
        return f"{count(len(values), 'value')}: {some(values)}"
    low, high = (f"{round(end(column), 2):.12g}" for end in (np.nanmin, np.nanmax))
    return (low if low == high else f"{low} to {high}") + (" m" if role in ("x", "y") else "")


def _finding_lines(found: Any) -> list[str]:
    return _aligned([(each.kind, f"{each.count:>7,}", each.detail) for each in found])


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [min(max(map(len, column)), 30) for column in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
