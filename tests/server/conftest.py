from contextlib import ExitStack

import numpy as np
import pytest

import radiosim

PLAN = {
    "name": "two-rooms",
    "rooms": [{"name": "lab", "rect": [0, 0, 8, 6]}, {"name": "office", "rect": [8, 0, 14, 6]}],
    "doors": [{"at": [8, 3], "width": 1}],
    "access_points": [
        {"id": "ap1", "at": [1, 1]},
        {"id": "ap2", "at": [13, 5]},
        {"id": "AA:BB:CC:00:00:03", "at": [2, 5]},
        {"id": "ap4", "at": [10, 1]},
    ],
    "survey": {"spacing": 2, "scans_per_point": 4},
    "radio": {"model": "multiwall"},
}


class Counter(radiosim.TrackingMatcher):
    """Answers with the number of scans in the track so far, as x."""

    def fit(self, survey, floorplan):
        pass

    def track(self, scans, memory):
        first = memory.get("scans", 0)
        memory["scans"] = first + len(scans)
        return radiosim.Estimates(x=first + 1 + np.arange(len(scans)), y=np.zeros(len(scans)))


@pytest.fixture(scope="session")
def plan():
    return radiosim.Floorplan.from_dict(PLAN)


@pytest.fixture(scope="session")
def survey(plan):
    return radiosim.simulate(plan)


@pytest.fixture(scope="session")
def scenario(plan):
    walkers = [{"count": 3}, {"name": "stepper", "steps": True}]
    return radiosim.load_scenario({"floorplan": plan, "duration_s": 30, "walkers": walkers})


@pytest.fixture(scope="session")
def wknn(survey, plan):
    return radiosim.fit(survey, "wknn", plan)


@pytest.fixture(scope="session")
def bayes(survey, plan):
    return radiosim.fit(survey, "bayes", plan)


@pytest.fixture(scope="session")
def counter(survey):
    return radiosim.fit(survey, Counter)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack, tmp_path):
    """Starts a server on a free loopback port, with the database scans.db."""

    def start(model=None, **options):
        options = {"port": 0, "db": tmp_path / "scans.db"} | options
        return stack.enter_context(radiosim.serve(model, **options))

    return start


@pytest.fixture
def client(serve, counter):
    return serve(counter).app.test_client()
