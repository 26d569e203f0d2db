"""Finding the series in a grid: conditions or data that differ in one number."""

from collections.abc import Sequence
from statistics import fmean

from radiosim.harness import Results
from radiosim.harness.panel import Panel
from radiosim.views.report.curves import APS_DOWN, Trend

MOST_TRENDS = 16


def condition_trends(panels: Sequence[Panel], results: Results) -> list[Trend]:
    """Each swept condition, and the unswept ones that take access points down."""
    healthy = [panel for panel in panels if not panel.condition.faults][:1]
    families: dict[str, list[Panel]] = {}
    for panel in panels:
        if panel.condition.variant.axis:
            families.setdefault(panel.condition.variant.family, []).append(panel)
    outages = [
        panel
        for panel in reversed(panels)  # of two with as many down, the first is drawn
        if not panel.condition.variant.axis
        and {fault.kind for fault in panel.condition.faults} == {"outage"}
    ]
    trends = [_against_aps("", [*outages, *healthy], results)]
    for name, members in families.items():
        variants = [panel.condition.variant for panel in members]
        if len({_aps_down(panel) for panel in members}) > 1 and _counts_aps(variants[0].axis):
            trends.append(_against_aps(name, [*healthy, *members], results))
        else:
            points = {v.x or 0: panel for v, panel in zip(variants, members, strict=True)}
            trends.append(
                _trend(name, (variants[0].axis or "").rpartition(".")[2], points, results)
            )
    return [trend for trend in trends if trend][:MOST_TRENDS]


def data_trends(results: Results) -> list[Trend]:
    """Each swept data entry, under each of its conditions."""
    families: dict[tuple[str, str], dict[float, Panel]] = {}
    for panel in results.panels.values():
        variant = panel.data.variant
        if variant.axis:
            title = f"{variant.family}/{panel.condition.name}"
            families.setdefault((title, variant.axis), {})[variant.x or 0] = panel
    trends = (_trend(title, axis, points, results) for (title, axis), points in families.items())
    return [trend for trend in trends if trend][:MOST_TRENDS]


def _counts_aps(axis: str | None) -> bool:
    return (axis or "").endswith((".share", ".count"))


def _aps_down(panel: Panel) -> float:
    return fmean(each.aps_down for each in panel.rounds)


def _against_aps(title: str, panels: Sequence[Panel], results: Results) -> Trend | None:
    return _trend(title, APS_DOWN, {_aps_down(panel): panel for panel in panels}, results)


def _trend(title: str, axis: str, points: dict[float, Panel], results: Results) -> Trend | None:
    if len(points) < 2:
        return None
    x = sorted(points)
    rows = [{row["matcher"]: row for row in results.ranking[points[at].name]} for at in x]
    return Trend(title, axis, points[x[0]].metric, x, rows)
