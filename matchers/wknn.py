"""Weighted k nearest neighbours."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Le
from numpy.typing import NDArray

import radiosim
from radiosim import Estimates, InputError, Matcher, Scans, Trace
from radiosim.common.kernels import kernel

from .neighbours import Metric, Neighbours

MAX_K = 1000

_VOTED = ("building", "floor", "label")


class Wknn(Matcher):
    """The weighted mean of the k survey scans that are nearest in signal space.

    A scan that equals some of them takes those alone. The building, then the floor within it, then
    the label on that floor go to the neighbours with the most weight.
    """

    search_space: ClassVar = {
        "k": (1, 30),
        "metric": ["cityblock", "euclidean"],
        "weights": ["distance", "uniform"],
    }

    def __init__(
        self,
        k: Annotated[int, Ge(1), Le(MAX_K)] = 3,
        metric: Metric = "cityblock",
        weights: Literal["distance", "uniform"] = "distance",
        unheard_dbm: Annotated[float, Ge(-1000), Le(1000)] = -100.0,
    ) -> None:
        self.k = k
        self.metric = metric
        self.weights = weights
        self.unheard_dbm = unheard_dbm

    def fit(self, survey: Trace, floorplan: "radiosim.Floorplan | None") -> None:
        readings = np.empty(survey.rssi_dbm.shape, np.float32)
        heard = np.empty(len(survey), bool)
        kept = _gather(
            np.ascontiguousarray(survey.rssi_dbm), float(self.unheard_dbm), readings, heard
        )
        self.index = Neighbours(readings[:kept], self.metric)
        self.truth = Estimates.at(survey, slice(None) if kept == len(survey) else heard)
        voted = [column for name in _VOTED if (column := getattr(self.truth, name)) is not None]
        self.codes = np.array([_codes(column) for column in voted], np.int32).reshape(-1, kept)

    def locate(self, scans: Scans) -> Estimates:
        distances, rows = self.index.search(scans.filled(self.unheard_dbm), self.k)
        weights = np.ones_like(distances)
        winners = np.empty(len(scans), np.int64)
        if self.codes.shape[1:] != (len(self.index.points),):
            raise InputError("the model's labels do not match its scans")
        _weigh(distances, rows, self.weights == "distance", self.codes, weights, winners)
        return Estimates(
            **{
                name: (column[rows] * weights).sum(axis=1) if name in "xy" else column[winners]
                for name, column in self.truth.columns().items()
            }
        )


def _codes(column: NDArray[Any]) -> NDArray[np.int32]:
    """A number for each distinct value, and -1 where there is none."""
    if column.dtype != object:
        return np.where(np.isnan(column), -1, np.unique(column).searchsorted(column))
    values = column.tolist()
    code = {value: index for index, value in enumerate(dict.fromkeys(values))} | {"": -1}
    return np.fromiter(map(code.__getitem__, values), np.int32, len(values))


@kernel
def _gather(rssi_dbm: Any, unheard_dbm: float, readings: Any, heard: Any) -> int:
    """Copy the scans that heard something, with their gaps filled, and count them."""
    kept = 0
    for scan in range(len(rssi_dbm)):
        count = 0
        for ap in range(rssi_dbm.shape[1]):
            value = rssi_dbm[scan, ap]
            count += value == value
            readings[kept, ap] = value if value == value else np.float32(unheard_dbm)
        heard[scan] = count > 0
        kept += count > 0
    return kept


@kernel
def _weigh(
    distances: Any, rows: Any, by_distance: bool, codes: Any, weights: Any, winners: Any
) -> None:
    """Scale `weights` to sum to 1, and find the survey row that wins each scan's vote."""
    k = rows.shape[1]
    votes = np.empty(k)
    for scan in range(len(rows)):
        total = 0.0
        for i in range(k):
            if by_distance:
                exact = distances[scan, i] == 0
                weights[scan, i] = 1 / distances[scan, i] if distances[scan, 0] else exact
            total += weights[scan, i]
        for i in range(k):
            votes[i] = weights[scan, i]
            weights[scan, i] /= total
        best = 0
        for code in codes:
            most = 0.0
            for i in range(k):
                own, support = code[rows[scan, i]], 0.0
                if own >= 0 and votes[i]:
                    for j in range(i, k):
                        support += votes[j] * (code[rows[scan, j]] == own)
                if support > most:
                    best, most = i, support
            for i in range(k):
                votes[i] *= code[rows[scan, i]] == code[rows[scan, best]]
        winners[scan] = rows[scan, best]
