"""A small survey whose answers are easy to work out, and plugins that the tests share."""

import numpy as np

from radiosim import Estimates, Scans, Step, Trace

NAN = np.nan


def corridor(**changes):
    """Ten points 1 m apart. Each metre, ap1 falls by 2 dB and ap2 rises by 2 dB."""
    x = np.arange(10.0)
    columns = {
        "ap_ids": ("ap1", "ap2"),
        "rssi_dbm": np.column_stack([-40 - 2 * x, -70 + 2 * x]),
        "x": x,
        "y": np.zeros(10),
        "label": np.where(x < 5, "near", "far").astype(object),
    }
    return Trace(**columns | changes)


def scans(*rows, ap_ids=("ap1", "ap2"), **columns):
    return Scans(ap_ids=ap_ids, rssi_dbm=np.array(rows), **columns)


class Nearest:
    """The least that a plugin can be."""

    def fit(self, survey, floorplan):
        self.readings, self.xy = survey.filled(), survey.xy

    def positions(self, scans):
        gaps = abs(scans.filled()[:, None] - self.readings).sum(axis=2)
        return self.xy[gaps.argmin(axis=1)]

    def locate(self, scans):
        x, y = self.positions(scans).T
        return Estimates(x=x, y=y)


class Smoothed(Nearest):
    """Uses a walk's history, with no `track` method."""

    def __init__(self, keep: float = 0.5):
        self.keep = keep

    def positions(self, scans):
        xy = super().positions(scans)
        for rows in scans.walks():
            for before, row in zip(rows, rows[1:], strict=False):  # noqa: RUF007
                xy[row] += self.keep * (xy[before] - xy[row])
        return xy


class Shift(Step):
    """Maps x to `times * x + plus`, and adds the count of the walk's earlier scans to y."""

    def __init__(self, times=1, plus=0):
        self.times, self.plus = times, plus

    def after(self, scans, estimates, memory):
        earlier = np.zeros(len(scans))
        if memory is not None:
            earlier = memory.get("seen", 0) + np.arange(len(scans))
            memory["seen"] = earlier[-1] + 1
        return estimates.replace(x=self.times * estimates.x + self.plus, y=estimates.y + earlier)
