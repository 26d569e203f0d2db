"""Small data, and plugins that keep a diary, wait or crash when a test tells them to."""

import os
import time
from pathlib import Path

import numpy as np

import radiosim

FILE = Path(__file__)
TIMES = ("fit_s", "latency_ms", "batch_us")


def survey(seed=0, repeats=3):
    """A 6 x 5 m grid with an access point at each corner, and two rooms."""
    xy = np.tile(np.indices((6, 5)).reshape(2, -1).T, (repeats, 1)).astype(float)
    distance = np.linalg.norm(xy[:, None] - [[-1, -1], [6, -1], [-1, 5], [6, 5]], axis=2)
    noise = np.random.default_rng(seed).normal(0, 1.5, distance.shape)
    return radiosim.Trace(
        ap_ids=("ap1", "ap2", "ap3", "ap4"),
        rssi_dbm=np.round(-40 - 25 * np.log10(distance) + noise, 1),
        x=xy[:, 0],
        y=xy[:, 1],
        label=np.where(xy[:, 0] < 3, "west", "east").tolist(),
    )


def scores(results_csv):
    """A results file without the times, which differ from run to run."""
    import polars as pl

    return pl.read_csv(results_csv).drop(TIMES)


class Nearest:
    """Notes each fit in the file `diary`. On seed `waits_on`, waits while `gate` exists."""

    def __init__(self, diary="", gate="", waits_on=-1, seed=0):
        self.diary, self.gate, self.waits_on, self.seed = diary, gate, waits_on, seed

    def fit(self, survey, floorplan):
        if self.diary:
            with open(self.diary, "a") as diary:
                print(self.seed, os.getpid(), os.environ.get("NUMBA_NUM_THREADS"), file=diary)
        while self.seed == self.waits_on and os.path.exists(self.gate):
            time.sleep(0.02)
        self.survey = survey

    def locate(self, scans):
        distances = np.abs(scans.filled()[:, None] - self.survey.filled()).sum(axis=2)
        return radiosim.Estimates.at(self.survey, distances.argmin(axis=1))


class Raises(Nearest):
    def locate(self, scans):
        raise ZeroDivisionError("<b>oops</b>")


class Dies(radiosim.Step):
    def fit(self, survey, floorplan):
        os._exit(3)


class Untouched(radiosim.Step):
    pass


def fits(diary):
    """(seed, process id, thread limit) for each fit that has begun."""
    lines = diary.read_text().splitlines() if diary.exists() else []
    return [(int(seed), int(pid), limit) for seed, pid, limit in map(str.split, lines)]


def until(condition):
    """Wait for something that another process does."""
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.02)
    raise AssertionError("it never happened")
