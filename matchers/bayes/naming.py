"""The floor, building and label that the survey would give a cell."""

import numpy as np

from radiosim import Trace

from .arrays import Floats, Ints
from .places import codes
from .plans import Plan

_APART = np.array([1, 1, 1e3])  # another storey lends its labels only to one that has none


def name_storeys(
    survey: Trace, at: Floats, storeys: Floats
) -> tuple[Floats | None, np.ndarray | None]:
    """The floor and building of each storey. A plan may add floors that were not surveyed."""
    surveyed, rows = np.unique(at[:, 2], return_index=True)
    rows = rows[np.abs(storeys[:, None] - surveyed).argmin(axis=1)]
    floors = None if survey.floor is None else survey.floor[rows] + (storeys - at[rows, 2]).round()
    return floors, None if survey.building is None else survey.building[rows]


def label_points(
    survey: Trace, at: Floats, points: Floats, plan: Plan | None
) -> tuple[np.ndarray | None, Ints]:
    """The labels, and each point's number among them. `at` is where the survey's scans were.

    A plan's rooms decide if the survey uses their names, and otherwise the nearest scan.
    """
    from scipy.spatial import KDTree

    if survey.label is None or not len(rows := np.flatnonzero(survey.label != "")):
        return None, np.zeros(len(points), np.intp)
    rows = rows[np.unique(at[rows], axis=0, return_index=True)[1]]
    labels = survey.label[rows[KDTree(at[rows] * _APART).query(points * _APART)[1]]]
    if plan and (plan.label_at(at[rows]) == survey.label[rows]).mean() > 0.9:
        planned = plan.label_at(points)
        labels = np.where(planned == "", labels, planned)
    return codes(labels)
