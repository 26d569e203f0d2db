"""The coverage layer of the live page."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiosim.radio import Channel
from radiosim.site import AccessPoint, Floorplan

_PIXELS = 16_000
_MOST_MAPS = 1024
_NOTHING_DBM = -150


class Coverage:
    """Mean levels on a grid. An access point is traced once for each place that it stands at."""

    def __init__(self, plan: Floorplan) -> None:
        self._plan = plan
        x0, y0, x1, y1 = plan.bounds
        step_m = math.sqrt(max(x1 - x0, 1) * max(y1 - y0, 1) / _PIXELS)
        columns, rows = (math.ceil(side / step_m) or 1 for side in (x1 - x0, y1 - y0))
        self._bounds = (x0, y0, x0 + columns * step_m, y0 + rows * step_m)
        self._xy = (x0, y0) + step_m * (np.indices((columns, rows)).T + 0.5)  # (rows, columns, 2)
        self._map_of = lru_cache(_MOST_MAPS)(self._trace)

    def strongest(self, aps: Sequence[tuple[AccessPoint, float]], floor: int) -> dict[str, Any]:
        """The highest level of `aps`, each with a change in dB. Rows run from the lowest y up."""
        self._plan.storey(floor)
        dbm = np.full(self._xy.shape[:2], _NOTHING_DBM, np.float32)
        for ap, change_db in aps:
            np.maximum(dbm, self._map_of(ap, floor) + change_db, out=dbm)
        return {"bounds": self._bounds, "dbm": dbm.round().astype(int).tolist()}

    def _trace(self, ap: AccessPoint, floor: int) -> NDArray[np.float32]:
        levels = Channel(self._plan, [ap]).mean_dbm(self._xy.reshape(-1, 2), floor)
        return levels.reshape(self._xy.shape[:2])
