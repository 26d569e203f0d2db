import numpy as np
import pytest

from radiosim import Channel, Floorplan, InputError, simulate
from radiosim.site import tangles
from radiosim.site.schema import MAX_AREAS, MAX_WALLS

APS = [{"id": f"ap{n}", "at": [1.5 + n % 50, 1.5 + n // 50]} for n in range(2000)]


def plan(side=60, aps=1, **keys):
    rooms = [{"rect": [0, 0, side, side]}]
    return Floorplan.from_dict({"rooms": rooms, "access_points": APS[:aps]} | keys)


def lattice(count):
    """`count` walls each way, so `count` squared crossings."""
    ends = [([0, n], [count + 1, n]) for n in range(1, count + 1)]
    return [{"from": a[::step], "to": b[::step]} for a, b in ends for step in (1, -1)]


@pytest.mark.parametrize("key", ["rooms", "zones", "doors", "walkable", "stairs"])
def test_a_long_list_is_refused_before_its_entries_are_read(key):
    with pytest.raises(InputError, match=f"{key}: has 12,501 entries, over the limit") as caught:
        plan(**{key: ["junk"] * (MAX_AREAS + 1)})
    assert "\n" not in str(caught.value)


def test_a_long_polygon_of_junk_is_one_problem():
    with pytest.raises(InputError, match=r"polygon\[0\]\[0\]: should be a valid number") as caught:
        plan(rooms=[{"polygon": [["x", "y"]] * 1000}])
    assert "\n" not in str(caught.value)


def test_walls_may_be_piled_up_only_so_far():
    wall = {"from": [2, 5], "to": [20, 5]}
    assert len(plan(walls=[wall] * tangles.MAX_LAYERS).storey().walls) == 5
    with pytest.raises(InputError, match=r"walls\[0\]: more than 32 walls lie on top"):
        plan(walls=[wall] * (tangles.MAX_LAYERS + 1))


def test_one_wall_along_many_rooms_is_no_pile():
    rooms = [{"rect": [n, 0, n + 1, 3]} for n in range(100)]
    built = plan(rooms=rooms, walls=[{"from": [0, 0], "to": [100, 0], "material": "glass"}])
    assert sum(wall.material == "glass" for wall in built.storey().walls) == 100


def test_pairs_of_walls_that_meet_are_limited():
    fan = [{"from": [0, n / 4], "to": [400, 400 - n / 4]} for n in range(1415)]
    with pytest.raises(InputError, match="limit of 1,000,000 pairs"):
        plan(walls=fan)


def test_crossings_are_limited_where_they_decide_what_is_walkable(monkeypatch):
    monkeypatch.setattr(tangles, "MAX_CROSSINGS", 25)
    assert plan(rooms=[], walls=lattice(5)).contains([3.5, 3.5])
    assert plan(walls=lattice(6)).contains([3.5, 3.5])
    with pytest.raises(InputError, match="limit of 25 times"):
        plan(rooms=[], walls=lattice(6)).survey_points()


def test_a_small_plan_in_centimetres_gets_a_hint(caplog):
    plan(side=100)
    plan(side=500, units="m")
    assert not caplog.text
    plan(side=500)
    assert "500 m long" in caplog.text
    assert "centimetres" in caplog.text


def test_points_times_access_points_are_limited():
    with pytest.raises(InputError, match="limit of 100,000,000 levels"):
        Channel(plan(aps=2000)).mean_dbm(np.ones((50_001, 2)))


def test_cells_times_floors_times_access_points_are_limited():
    rooms = [{"rect": [0, 0, 60, 60], "floor": n} for n in range(30)]
    with pytest.raises(InputError, match=r"limit of 1,000,000,000; raise radio\.cell_m"):
        Channel(plan(aps=2000, rooms=rooms)).mean_dbm([1, 1])


def test_scans_times_access_points_are_limited(tmp_path):
    dense = plan(aps=2000, survey={"scans_per_point": 3000})
    with pytest.raises(InputError, match="limit is 20,000,000,000 readings"):
        simulate(dense, tmp_path / "survey.parquet")
    assert not list(tmp_path.iterdir())


def test_the_edges_of_rooms_count_as_walls():
    turn = np.linspace(0, 2 * np.pi, MAX_WALLS + 1, endpoint=False)
    with pytest.raises(InputError, match="50,000 walls, counting the edges of rooms"):
        plan(rooms=[{"polygon": (50 * np.column_stack([np.cos(turn), np.sin(turn)])).tolist()}])
