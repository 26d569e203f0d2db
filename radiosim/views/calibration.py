"""A picture of how well a calibrated plan fits."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radiosim.planning.calibration.report import (
    FITTED,
    LOG_DISTANCE,
    WITHOUT_MAP,
    Calibration,
    HeldOut,
)
from radiosim.radio import Channel
from radiosim.views.figures import INK, literal
from radiosim.views.plan import draw_plan

_COLOURS = {LOG_DISTANCE: "#8a949e", WITHOUT_MAP: "#e07a00", FITTED: "#1d6fb8"}
_PIXELS = 300


def calibration_figure(calibration: Calibration) -> Figure:
    """Held-out errors beside log-distance's, where they lie, and one access point's fitted map."""
    held = calibration.held_out
    figure = Figure((13, 8.5 if held else 5), layout="constrained")
    axes = figure.subplot_mosaic("AABBCC;DDDEEE" if held else "E")
    floors, counts = np.unique(calibration.sites.floor, return_counts=True)
    floor = int(floors[counts.argmax()])
    if held:
        for ax, model in ((axes["A"], LOG_DISTANCE), (axes["B"], FITTED)):
            _scatter(ax, held, model)
        _distribution(axes["C"], held)
        _error_map(axes["D"], calibration, held, floor)
    _level_map(axes["E"], calibration, floor)
    where = f", maps of floor {floor}" if len(calibration.plan.floors) > 1 else ""
    figure.suptitle(
        literal(f"{calibration.plan.name}: calibration{where}"), weight="bold", color=INK
    )
    return figure


def _scatter(ax: Axes, held: HeldOut, model: str) -> None:
    limits = np.nanmin(held.measured_dbm) - 5, np.nanmax(held.measured_dbm) + 5
    ax.plot(limits, limits, color=INK, lw=0.8)
    ax.scatter(held.measured_dbm, held.predicted_dbm[model], 7, _COLOURS[model], alpha=0.5, lw=0)
    ax.set(xlim=limits, ylim=limits, xlabel="measured, held out (dBm)", ylabel="predicted (dBm)")
    ax.set_title(f"{model}: {held.rms_db[model]:.1f} dB rms", size=10)


def _distribution(ax: Axes, held: HeldOut) -> None:
    for model, rms_db in held.rms_db.items():
        errors = np.abs(held.errors_db(model))
        ax.ecdf(errors, color=_COLOURS[model], label=f"{model}: {rms_db:.1f} dB rms")
    ax.set(xlim=(0, 3 * max(*held.rms_db.values(), 0.1)), xlabel="error (dB)")
    ax.set_title("share of held-out links within an error", size=10)
    ax.legend(loc="lower right", fontsize=8, frameon=False)


def _error_map(ax: Axes, calibration: Calibration, held: HeldOut, floor: int) -> None:
    plan, sites = calibration.plan, calibration.sites
    draw_plan(ax, plan, floor, access_points=False)
    x, y = sites.xy[sites.floor == floor].T
    ax.scatter(x, y, s=3, c="#9aa7b2", lw=0)
    shown = (held.floor == floor) & np.isfinite(held.measured_dbm).any(axis=1)
    rms_db = np.sqrt(
        np.nanmean((held.predicted_dbm[FITTED] - held.measured_dbm)[shown] ** 2, axis=1)
    )
    dots = ax.scatter(
        held.xy[shown, 0],
        held.xy[shown, 1],
        s=22,
        c=rms_db,
        cmap="YlOrRd",
        vmin=0,
        ec=INK,
        lw=0.3,
        zorder=4,
    )
    marks = []
    for label, marker, found in (("access point", "^", False), ("located by the fit", "*", True)):
        own = [
            a
            for a in plan.access_points
            if a.floor == floor and (a.id in calibration.found) == found
        ]
        if own:
            x, y = [ap.x for ap in own], [ap.y for ap in own]
            size = 110 if found else 22
            marks.append(
                ax.scatter(x, y, size, "#1d6fb8", marker=marker, lw=0, label=label, zorder=5)
            )
    if marks:
        ax.legend(
            handles=marks, loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=2, frameon=False
        )
    ax.figure.colorbar(dots, ax=ax, label="dB rms", shrink=0.6)
    ax.set_title("error at each held-out point", size=10)


def _level_map(ax: Axes, calibration: Calibration, floor: int) -> None:
    plan, sites = calibration.plan, calibration.sites.take(calibration.sites.floor == floor)
    column = int(np.argmax((sites.heard > 0).sum(axis=0)))
    ap = plan.access_points[plan.ap_ids.index(calibration.ap_ids[column])]
    x0, y0, x1, y1 = plan.bounds
    xy = np.stack(np.meshgrid(np.linspace(x0, x1, _PIXELS), np.linspace(y0, y1, _PIXELS)), axis=-1)
    dbm = Channel(plan, [ap]).mean_dbm(xy.reshape(-1, 2), floor).reshape(_PIXELS, _PIXELS)
    walkable = shapely.contains_xy(plan.storey(floor).walkable, xy[..., 0], xy[..., 1])
    measured = sites.mean_dbm[:, column]
    scale: dict[str, Any] = {
        "cmap": "YlGnBu",
        "vmin": np.nanmin(measured) - 1,
        "vmax": np.nanmax(measured) + 1,
    }
    alpha = np.where(walkable, 1.0, 0.3)
    image = ax.imshow(dbm, origin="lower", extent=(x0, x1, y0, y1), alpha=alpha, **scale)
    draw_plan(ax, plan, floor, access_points=False)
    size = float(np.clip(3000 / len(sites), 3, 30))
    ax.scatter(
        sites.xy[:, 0], sites.xy[:, 1], s=size, c=measured, ec="white", lw=0.2, zorder=4, **scale
    )
    ax.scatter(ap.x, ap.y, 70, "#d1194b", marker="^", ec="white", zorder=5)
    ax.figure.colorbar(image, ax=ax, label="mean RSSI (dBm)", shrink=0.6)
    ax.set_title(literal(f"{ap.id}: the fitted level, and as measured (dots)"), size=10)
