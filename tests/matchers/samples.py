"""A tiny stored model of each bundled plugin. `python -m tests.matchers.samples NAME` writes one.

A sample that has been released is never rewritten: the code has to go on reading it.
"""

import sys
from pathlib import Path

import numpy as np

import radiosim
from tests.matchers.examples import CORNERS, NAN, hall, plan_of, walk_of

FOLDER = Path(__file__).parents[1] / "samples" / "models-v1"
PLUGINS = {plugin.name: plugin for plugin in radiosim.list_matchers()}
SPECS = {
    "lstm": "lstm(4, 8, epochs=2, learning_rate=0.1)",
    "rnn": "rnn(4, epochs=2, learning_rate=0.1)",
    "srnn": "srnn(4, epochs=2, learning_rate=0.1)",
    "sklearn": "sklearn(GaussianNB)",
}


def fitted(name):
    survey = hall(scans=3, spacing=5)
    survey = survey.replace(label=np.where(survey.x < 10, "west", "east"))
    spec = f"{name}+kldpa" if PLUGINS[name].kind == "step" else SPECS.get(name, name)
    return radiosim.fit(survey, spec, plan_of(CORNERS))


def answers(model):
    """x and y along a walk that has gaps, and a jump for a gate to refuse."""
    rssi = [[-55, -70, -72, -61], [-56, NAN, -71, -62], [-71, -62, -54, NAN], [-69, -60, -56, -72]]
    steps = {"step_m": np.ones(4), "heading_deg": np.full(4, 90)}
    found = model.locate(walk_of(rssi, time_s=[0, 3, 6, 9], **steps))
    return np.column_stack([found.x, found.y])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        model = fitted(name)
        model.save(FOLDER / f"{name}.model")
        np.savetxt(FOLDER / f"{name}.txt", answers(model), "%.3f")
