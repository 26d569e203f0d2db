"""Pictures of mean signal level."""

import math

import numpy as np
from matplotlib.figure import Figure

from radiosim.radio import Channel
from radiosim.site import AccessPoint, Floorplan
from radiosim.views.figures import INK, literal
from radiosim.views.plan import draw_plan, panels

_PIXELS = 60_000
_MOST_PANELS = 36


def coverage_figure(plan: Floorplan, *, each: bool = False) -> Figure:
    """The strongest access point's level on each floor and, with `each`, every one's own."""
    x0, y0, x1, y1 = plan.bounds
    step_m = math.sqrt(max(x1 - x0, 1) * max(y1 - y0, 1) / _PIXELS)
    x, y = (
        np.arange(low + step_m / 2, max(high, low + step_m), step_m)
        for low, high in ((x0, x1), (y0, y1))
    )
    xy = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    channel = Channel(plan)
    maps: list[tuple[str, int, AccessPoint | None, np.ndarray]] = []
    each = each and 1 < len(plan.access_points) < _MOST_PANELS
    for floor in plan.floors:
        dbm = channel.mean_dbm(xy, floor)
        where = f", floor {floor}" if len(plan.floors) > 1 else ""
        maps.append((f"strongest{where}", floor, None, dbm.max(axis=1, initial=-np.inf)))
        own = [(i, ap) for i, ap in enumerate(plan.access_points) if each and ap.floor == floor]
        maps += [(ap.id + where, floor, ap, dbm[:, index]) for index, ap in own]
    figure, axes = panels(plan, len(maps), max(8 / math.sqrt(len(maps)), 3.2))
    highest = max(float(level.max()) for *_, level in maps)
    shown = np.concatenate([level for *_, level in maps])
    lowest = min(max(plan.radio.sensitivity_dbm, float(shown.min())), highest - 10)
    for ax, (title, floor, ap, level) in zip(axes, maps, strict=True):
        image = ax.imshow(
            level.reshape(len(y), len(x)),
            origin="lower",
            extent=(x0, x0 + len(x) * step_m, y0, y0 + len(y) * step_m),
            cmap="YlGnBu",
            vmin=lowest,
            vmax=highest,
        )
        draw_plan(ax, plan, floor, access_points=ap is None)
        ax.set_title(literal(title), size=10, color=INK)
        if ap is not None:
            ax.scatter(ap.x, ap.y, 40, "white", marker="^", ec=INK, zorder=5)
        if len(maps) > 1:
            ax.set(xticks=[], yticks=[])
    figure.colorbar(image, ax=axes, label="mean RSSI (dBm)", shrink=0.6, extend="min")
    figure.suptitle(literal(plan.name), weight="bold", color=INK)
    return figure
