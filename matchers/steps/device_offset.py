"""The SRNN paper's correction between two devices: its equations 3 to 6, with a slope of 1."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from radiosim import Memory, Scans, Step, Trace
from radiosim.common.kernels import kernel

from ..places import Places
from ..readings import above_unheard, group_means

if TYPE_CHECKING:
    from radiosim import Floorplan


class DeviceOffset(Step):
    """Subtracts the offset at which a scan best fits the survey, averaged along its walk."""

    def fit(self, survey: Trace, floorplan: "Floorplan | None") -> Trace:
        _, place = Places.of(survey)
        self.map_db = group_means(above_unheard(survey.rssi_dbm), place).T.copy()
        self.squares = (self.map_db**2).sum(axis=0)
        return survey

    def before(self, scans: Scans, memory: Memory | None) -> Scans:
        offset_db = _best_offsets(above_unheard(scans.rssi_dbm), self.map_db, self.squares)
        if memory is not None:
            total_db = np.cumsum(np.concatenate([[memory.get("total_db", 0.0)], offset_db]))[1:]
            count = memory.get("count", 0) + np.cumsum(scans.heard_any())
            memory.update(total_db=total_db[-1], count=count[-1])
            offset_db = total_db / np.maximum(count, 1)
        return scans.replace(rssi_dbm=scans.rssi_dbm - offset_db[:, None])


@kernel
def _best_offsets(
    level_db: NDArray[np.float64], map_db: NDArray[np.float64], squares: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Per scan, the mean difference over what it heard from the place that then lies nearest.

    `map_db` is (aps, places), and `squares` its sum of squares per place. Unheard is 0.
    """
    offset_db = np.zeros(len(level_db))
    difference, distance = np.empty(len(squares)), np.empty(len(squares))
    for row in range(len(level_db)):
        heard = 0
        for place in range(len(squares)):
            difference[place], distance[place] = 0.0, squares[place]
        for ap in range(len(map_db)):
            level = level_db[row, ap]
            if level != 0:
                heard += 1
                for place in range(len(squares)):
                    difference[place] += level - map_db[ap, place]
                    distance[place] += level * (level - 2 * map_db[ap, place])
        least = np.inf
        for place in range(len(squares) if heard else 0):
            left = distance[place] - difference[place] ** 2 / heard
            if left < least:
                least, offset_db[row] = left, difference[place] / heard
    return offset_db
