"""The speed gate, behind a matcher that says whatever the test wants."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from radiosim_matchers.common.gate import Gate

import radiosim
from radiosim import Estimates, Matcher
from tests.matchers.examples import CORNERS, NAN, plan_of, survey_of, walk_of

FOOT = 0.3048


class Told(Matcher):
    """The first two readings are x and y."""

    def fit(self, survey, floorplan):
        pass

    def locate(self, scans):
        x, y = scans.rssi_dbm.T
        return Estimates(x=x, y=y, radius_m=np.ones(len(x)))


def gated(points, said, time_s=None, plan=None, gate="speed_gate"):
    points = np.asarray(points, float)
    survey = survey_of(points, points[:, 0], y=points[:, 1])
    return radiosim.fit(survey, [gate, Told], plan).locate(walk_of(said, time_s=time_s))


def along(said, time_s=None, spacing=1, **keys):
    """The gate's x on a line of points."""
    line = [[x, 0] for x in range(0, 60, spacing)]
    return gated(line, [[x, 0 * x] for x in said], time_s, **keys).x.tolist()


CELLS = np.array([[x * 8.5, y * 5.5] for y in range(4) for x in range(4)]) * FOOT


@pytest.mark.parametrize(("cell", "shown"), [(1, 1), (4, 4), (5, 5), (8, 4), (2, 1), (15, 5)])
def test_in_the_room_a_neighbour_passes_and_any_other_cell_becomes_one(cell, shown):
    found = gated(CELLS, CELLS[[0, cell]], [0, 1.5])
    assert_allclose([found.x[1], found.y[1]], CELLS[shown], atol=1e-6)


def test_the_distance_that_the_paper_refuses_is_refused():
    points = np.array([[0, 0], [5.4, 0], [10.8, 0]]) * FOOT
    assert_allclose(gated(points, points[[0, 2]], [0, 1.5]).x, [0, 5.4 * FOOT])


def test_reach_follows_the_time_elapsed():
    assert along([0, 20, 20, 40], [0, 1, 10, 12]) == [0, 2, 20, 24]


def test_scans_without_times_are_taken_to_be_one_and_a_half_seconds_apart():
    assert along([0, 20]) == [0, 3]


def test_scans_too_frequent_for_any_step_add_up_their_time():
    time_s = [0, 1, 2, 3, 4]
    assert along([0, *[50] * 4], time_s, 5, gate="speed_gate(refusals=9)") == [0, 0, 0, 5, 5]


def test_it_recovers_from_a_wrong_start():
    assert along([50, 5, 6, 5, 7, 7]) == [50, 47, 44, 41, 7, 7]


def test_scattered_outliers_do_not_count_as_a_new_position():
    assert along([30, 0, 59, 0, 59, 0, 30]) == [30, 27, 30, 27, 30, 27, 30]


def test_an_unknown_scan_is_passed_over_and_its_time_counts():
    assert_allclose(along([0, NAN, 6]), [0, NAN, 6])


def test_a_moved_estimates_radius_still_covers_what_it_did():
    assert gated([[0, 0], [3, 0], [9, 0]], [[0, 0], [9, 0]]).radius_m.tolist() == [1, 7]


def test_with_a_plan_it_goes_round_walls():
    plan = plan_of(CORNERS, walls=[{"from": [10, 0], "to": [10, 8]}])
    points, said = plan.grid(1)[0], [[9.5, 0.5], [10.5, 0.5]]
    assert gated(points, said).x[1] == 10.5
    found = gated(points, said, plan=plan)
    assert (found.x[1], found.y[1]) == (9.5, 3.5)
    assert gated(points, said, [0, 8], plan).x[1] == 10.5


def test_without_positions_neighbours_are_the_labels_that_walks_joined():
    levels = [[-40], [-50], [-60]]
    survey = survey_of(levels, label=["a", "b", "c"], sequence=["w"] * 3)
    model = radiosim.fit(survey, "speed_gate+knn(k=1)")
    assert model.locate(walk_of([[-40], [-60], [-60]])).label.tolist() == ["a", "b", "c"]


def test_with_neither_positions_nor_walks_it_says_that_all_passes(caplog):
    caplog.set_level("INFO", "radiosim")
    model = radiosim.fit(survey_of([[-40], [-60]], label=["a", "c"]), "speed_gate+knn(k=1)")
    assert model.locate(walk_of([[-40], [-60]])).label.tolist() == ["a", "c"]
    assert "needs positions" in caplog.text


def test_scores_choose_among_the_places_within_reach():
    gate = Gate.of(survey_of(np.zeros((5, 1)), x=[-2, 0, 2, 4, 6]), None, 2, 3)
    scores = np.array([[0, 9, 0, 0, 0], [3, 1, 2, 8, 9]], np.float32)
    found = gate.follow(Estimates(x=[0, 6], y=[0, 0]), np.ones(2), {}, scores)
    assert found.x.tolist() == [0, -2]


@given(st.lists(st.tuples(st.integers(0, 59), st.integers(1, 4)), min_size=2, max_size=12))
def test_on_a_line_it_is_a_clamp(steps):
    said, gaps = np.transpose(steps)
    expected = [said[0]]
    for x, gap in steps[1:]:
        expected.append(np.clip(x, expected[-1] - 2 * gap, expected[-1] + 2 * gap))
    assert along(said, gaps.cumsum(), gate="speed_gate(2, 99)") == expected


def test_time_adds_up_while_the_only_points_within_reach_lead_no_nearer():
    points = [[x, y] for x in (0, 5) for y in (0, 1)]
    found = gated(points, [[0, 0], *[[5, 0]] * 3], [0, 1, 2, 3], gate="speed_gate(refusals=9)")
    assert found.x.tolist() == [0, 0, 0, 5]
