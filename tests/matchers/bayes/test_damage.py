from dataclasses import replace

import numpy as np
import pytest

import radiosim


@pytest.fixture(scope="module")
def room():
    return radiosim.fit(radiosim.simulate("room")).matcher


def spoil(whole, path, change):
    name, _, rest = path.partition(".")
    part = getattr(whole, name)
    part = {name: spoil(part, rest, change) if rest else change(part)}
    return whole._replace(**part) if isinstance(whole, tuple) else replace(whole, **part)


def refuses(matcher, part, path, change):
    state = matcher.get_state()
    with pytest.raises(ValueError, match="inconsistent"):
        type(matcher)().set_state(state | {part: spoil(state[part], path, change)})


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("links", lambda links: links + 10**6),
        ("moves.end", lambda end: end + 1),  # onto the padding after the spots
        ("ease", lambda ease: np.tile(ease, 2)),
        ("labels", lambda labels: labels[:-1]),
        ("prior", np.zeros_like),
        ("prior", np.negative),
        ("radio.values", np.zeros_like),
    ],
)
def test_a_model_whose_numbers_are_out_of_range_is_refused(room, path, change):
    refuses(room, "atlas", path, change)


@pytest.mark.parametrize(
    "path",
    [
        *("atlas.prior", "atlas.ease", "atlas.cells.x", "atlas.cells.spacing_m"),
        *("atlas.radio.values", "atlas.twins.heard_weight", "atlas.moves.chance", "tuning.temper"),
    ],
)
def test_a_model_that_holds_nan_is_refused(room, path):
    refuses(room, *path.split(".", 1), lambda numbers: numbers * np.nan)
