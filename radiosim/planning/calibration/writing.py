"""From a fit to the keys and values of a floorplan."""

import math
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from radiosim.planning.calibration.fitting import Fit
from radiosim.planning.calibration.physics import wall_loss_db
from radiosim.planning.calibration.receiver import Receiver
from radiosim.planning.calibration.space import spacing_m, walkable_entries
from radiosim.planning.sides import sides
from radiosim.site import AccessPoint, Floorplan
from radiosim.traces import Trace

_RADIO_KEYS = (
    "clutter_db_per_m", "exponent", "shadowing_db", "shadowing_distance_m", "fading_branches",
    "noise_db", "noise_correlation_s", "ble_noise_db", "ble_noise_correlation_s",
    "noise_correlated_share", "sensitivity_dbm", "missed", "missed_spread",
)  # fmt: skip


def fitted_data(plan: Floorplan, fit: Fit, receiver: Receiver, survey: Trace) -> dict[str, Any]:
    """`plan` with the fitted values, as plain data, without a residual map."""
    data = plan.to_dict()
    radio = data.setdefault("radio", {})
    for knob, value in zip(fit.knobs, fit.values.tolist(), strict=True):
        (data["materials"][knob.material] if knob.material else radio)[knob.key] = value + 0.0
    radio |= {
        "shadowing_db": round(min(fit.spread.smooth, 30), 2),
        "shadowing_distance_m": round(float(np.clip(fit.spread.distance_m, 0.1, 1000)), 1),
        "fading_branches": fit.branches,
        "sensitivity_dbm": receiver.sensitivity_dbm,
        "missed": receiver.missed,
        "missed_spread": receiver.missed_spread,
    }
    # Both kinds have one share, so the more common kind, which comes first, sets it.
    for kind, noise in reversed(receiver.noise.items()):
        prefix = "ble_" if kind == "ble" else ""
        radio[f"{prefix}noise_db"] = round(noise.db, 2)
        radio[f"{prefix}noise_correlation_s"] = round(min(noise.correlation_s, 1e6), 2)
        radio["noise_correlated_share"] = noise.share
    data["access_points"] = _access_points(plan, data["access_points"], fit)
    first = survey.places()[0]
    xy, floor = survey.xy[first], np.asarray(survey.floor)[first].astype(np.intp)
    if walkable := walkable_entries(plan, xy, floor):
        data["walkable"] = walkable
    return data


def _access_points(plan: Floorplan, stated: list[dict[str, Any]], fit: Fit) -> list[dict[str, Any]]:
    entries = {entry["id"]: entry for entry in stated}
    mounted = {ap.id: ap for ap in plan.access_points}
    mounted |= {ap.id: ap for ap in fit.plan.access_points}
    own_db = dict(zip(fit.plan.access_points, fit.solution.power_db.tolist(), strict=True))
    for ap in mounted.values():
        # One that was never heard changes as the others do: much of that is the receiver's gain.
        power_dbm = ap.power_dbm + own_db.get(ap, fit.solution.common_db)
        entry = entries.setdefault(ap.id, _found(ap))
        entry["power_dbm"] = round(float(np.clip(power_dbm, -100, 60)), 1)
    # The walkable space may change, so no side is left to follow from it.
    for entry in stated:
        ap = mounted[entry["id"]]
        for facing, spot in sides(plan.storey(ap.floor), entry["at"]).items():
            if spot == (ap.x, ap.y) and ("facing" not in entry or ap not in plan.access_points):
                entry["facing"] = facing
        if "facing" not in entry and [ap.x, ap.y] != entry["at"]:
            entry["facing"] = [ap.x, ap.y]
    return list(entries.values())


def _found(ap: AccessPoint) -> dict[str, Any]:
    entry = {"id": ap.id, "at": [ap.x, ap.y], "height": round(ap.height_m, 3)}
    usual = AccessPoint(ap.id, ap.x, ap.y)
    keys = ("floor", "kind", "frequency_mhz")
    return entry | {
        key: getattr(ap, key) for key in keys if getattr(ap, key) != getattr(usual, key)
    }


def survey_like(plan: Floorplan, fit: Fit, interval_s: float) -> dict[str, Any]:
    """The `survey:` keys that make a simulated survey as dense and as long as the measured one."""
    sites = fit.sites
    scans = round(float(np.median(sites.scans / sites.points)))
    if scans < 2:  # walks, or too little to go by
        return {}
    area_m2 = np.empty(len(sites))
    for storey, rows in plan.by_storey(len(sites), sites.floor):
        area_m2[rows] = _cells_m2(storey.walkable, sites.xy[rows])
    spacing = float(np.clip(np.median(area_m2 / sites.points) ** 0.5, 0.5, 200))
    scans = min(scans, 100_000)
    dwell_s = float(np.clip(scans * interval_s, 0.01, 1e6))
    return {"spacing": round(spacing, 2), "scans_per_point": scans, "dwell_s": round(dwell_s, 2)}


def _cells_m2(walkable: shapely.Geometry, xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """The walkable area around each point that is nearer to it than to any other."""
    distinct, which = np.unique(xy.round(3), axis=0, return_inverse=True)
    cells = shapely.buffer(shapely.points(distinct), spacing_m(distinct), quad_segs=2)
    if len(distinct) > 1:
        points = shapely.multipoints(distinct)
        nearest = shapely.voronoi_polygons(points, extend_to=walkable, ordered=True)
        cells = shapely.intersection(cells, shapely.make_valid(shapely.get_parts(nearest)))
    cut = ~shapely.contains(walkable, cells)
    cells[cut] = shapely.intersection(cells[cut], walkable)
    return shapely.area(cells)[which]


def changes(before: Floorplan, after: Floorplan, fit: Fit) -> dict[str, tuple[float, float]]:
    """Each fitted number by name: as it was, and as it is."""
    table = {}
    for key in _RADIO_KEYS:
        if key in after.radio.model_fields_set:
            name = "clutter" if key == "clutter_db_per_m" else key
            table[key] = getattr(before.radio, name), getattr(after.radio, name)
    for knob in fit.knobs:
        if knob.material:
            losses = (wall_loss_db(plan, knob.material) for plan in (before, after))
            table[knob.name] = next(losses), next(losses)
    power_dbm = [
        np.median([ap.power_dbm for ap in plan.access_points] or AccessPoint.power_dbm)
        for plan in (before, after)
    ]
    return table | {"median power_dbm": (float(power_dbm[0]), float(power_dbm[1]))}


def standard_errors(fit: Fit) -> dict[str, float]:
    """By the names of `changes`. Infinite where the survey told nothing; none at a range's end."""
    return {
        knob.name: error if error < 0.99 * knob.doubt else math.inf
        for knob, error in zip(fit.knobs, fit.errors.tolist(), strict=True)
        if error > 1e-3
    }
