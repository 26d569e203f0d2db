"""Where a survey and its access points are, according to the plan."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from radiosim.traces import Estimates, Trace, ap_key

if TYPE_CHECKING:
    from radiosim import Floorplan


def ap_positions(ap_ids: Sequence[str], floorplan: "Floorplan | None") -> NDArray[np.float64]:
    """x, y and height over floor 0 in metres, (aps, 3); NaN for one that the plan lacks."""
    known = {}
    if floorplan is not None:
        for ap in floorplan.access_points:
            known[ap_key(ap.id)] = (ap.x, ap.y, ap.floor * floorplan.height_m + ap.height_m)
    return np.array([known.get(ap_key(ap_id), (np.nan,) * 3) for ap_id in ap_ids])


def floors(rows: Trace | Estimates, floorplan: "Floorplan") -> NDArray[np.float64]:
    """Each row's floor; the plan's first where the survey gives none."""
    stated = np.full(len(rows), np.nan) if rows.floor is None else rows.floor
    return np.nan_to_num(stated, nan=floorplan.floors[0])
