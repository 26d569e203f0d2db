"""Plans as they are really drawn give what the tidy plan gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiosim import InputError, load_floorplan
from radiosim.site import route
from tests.site.test_floorplan import LAB, OFFICE, plan, walls_at


def walls_across(floorplan, y):
    """The materials that a line at `y` meets between the middles of the two rooms."""
    walls = floorplan.storey().walls
    return [
        wall.material
        for wall in walls
        if 3 < wall.ends[0] < 8 and min(wall.ends[1::2]) < y < max(wall.ends[1::2])
    ]


@given(st.floats(-0.1, 0.1), st.floats(-0.04, 0.04))
def test_rooms_whose_walls_touch_share_one_wall_and_its_door(gap_m, skew_m):
    corners = [[6 + gap_m, 0], [10, 0], [10, 5], [6 + gap_m + skew_m, 5]]
    untidy = plan(rooms=[LAB, {"polygon": corners, "material": "concrete"}], doors=[{"at": [6, 2]}])
    assert [walls_across(untidy, y) for y in (1, 2, 4)] == [["concrete"], [], ["concrete"]]
    assert untidy.contains(np.linspace([3, 2], [8, 2], 501)).all()


def test_a_walker_passes_between_rooms_drawn_by_their_inner_faces():
    rooms = [LAB, {"rect": [6.1, 0, 10, 5]}]
    assert route(plan(rooms=rooms, doors=[{"at": [6, 2]}]), [[3, 2], [8, 2]]).along_m[-1] == 5


def test_walls_stay_apart_if_they_do_not_touch_or_are_different_layers():
    assert walls_across(plan(rooms=[LAB, {"rect": [6.11, 0, 10, 5]}]), 1) == ["brick"] * 2
    lining = {"from": [6.02, 0], "to": [6.02, 5], "material": "metal"}
    lined = plan(rooms=[LAB, OFFICE | {"material": "brick"}], walls=[lining])
    assert walls_across(lined, 1) == ["brick", "metal"]


@pytest.mark.parametrize("gap_m", [0.5, 0.9, 1.2])
def test_a_door_fits_a_gap_that_was_drawn_for_it(gap_m):
    halves = [
        {"from": [3, end], "to": [3, 2.5 + side * gap_m / 2]} for end, side in ((0, -1), (5, 1))
    ]
    shut = plan(walls=halves, doors=[{"at": [3, 2.5], "material": "wood"}])
    assert shut.storey().doors[0].ends[::2] == (3, 3)
    assert [walls_at(shut, 3, y) for y in (1, 2.1)] == [[("brick", 0.1)], [("wood", 0.04)]]


def test_a_section_with_every_entry_commented_out_is_empty(tmp_path):
    text = "rooms: [{rect: [0, 0, 4, 4]}]\ndoors:\n# - {at: [0, 2]}\nradio:\naccess_points: []\n"
    (tmp_path / "plan.yaml").write_text(text)
    assert load_floorplan(tmp_path / "plan.yaml").storey().doors == ()


def test_one_bssid_spelled_twice_is_a_repeat():
    twice = [{"id": name, "at": [1, 1]} for name in ("aa:bb:cc:dd:ee:ff", "AA-BB-CC-DD-EE-FF")]
    with pytest.raises(InputError, match=r"repeats access_points\[0\]"):
        plan(access_points=twice)


def test_a_polygon_with_a_bad_corner_is_not_also_called_short():
    with pytest.raises(InputError) as error:
        plan(rooms=[{"polygon": [[0, 0], [4, 0], [4, "a"]]}])
    assert len(str(error.value).splitlines()) == 1
