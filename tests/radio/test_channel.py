import numpy as np
import pytest
from scipy import stats

from radiosim import Channel, InputError, load_floorplan
from radiosim.radio import Gain
from tests.radio.plans import plan, wall

XY = np.random.default_rng(1).uniform(-2000, 2000, (40_000, 2))


def flat(direct_share):
    """A user's model: the same gain everywhere."""

    def model(plan, access_points, floor):
        return lambda xy: Gain(
            np.full((len(xy), 1), 1e-8), np.full((len(xy), 1), direct_share * 1e-8)
        )

    return model


def random_db(xy, direct_share=0.0, **radio):
    return Channel(plan(radio=radio), model=flat(direct_share)).level_dbm(xy)[:, 0] + 60.0


@pytest.mark.parametrize(("spread_db", "distance_m"), [(3, 5), (6, 1.5)])
def test_shadowing_has_its_spread_and_correlation_distance(spread_db, distance_m):
    radio = {"shadowing_db": spread_db, "shadowing_distance_m": distance_m, "fading_branches": 0}
    here = random_db(XY, **radio)
    assert stats.kstest(here, stats.norm(0, spread_db).cdf).statistic < 0.01
    for lag in (0.25, 1, 2):
        for direction in ([1, 0], [0.6, -0.8]):
            there = random_db(XY + np.multiply(direction, lag * distance_m), **radio)
            assert np.corrcoef(here, there)[0, 1] == pytest.approx(np.exp(-lag), abs=0.04)


@pytest.mark.parametrize("branches", [1, 2, 3])
@pytest.mark.parametrize("share", [0.0, 0.5, 0.9])
def test_fading_is_rician_by_the_share_of_direct_power(share, branches):
    power = 10 ** (random_db(XY, share, shadowing_db=0, fading_branches=branches) / 10)
    k_factor = share / (1 - share)
    law = stats.ncx2(2 * branches, 2 * branches * k_factor, scale=(1 - share) / (2 * branches))
    assert stats.kstest(power, law.cdf).statistic < 0.01


def test_fading_is_smooth_over_millimetres_and_new_after_a_wavelength():
    here, near, far = (random_db(XY + step, shadowing_db=0) for step in (0, 0.002, 0.09))
    assert np.corrcoef(here, near)[0, 1] > 0.95
    assert abs(np.corrcoef(here, far)[0, 1]) < 0.03


def test_the_building_is_fixed_by_its_seed_whatever_the_batch():
    room = load_floorplan("room")
    xy, _ = room.grid(0.05)
    levels = Channel(room).level_dbm(xy)
    assert np.array_equal(levels[-1:], Channel(room).level_dbm(xy[-1]))
    other = Channel(room.updated({"radio.seed": 2}))
    assert np.std(other.level_dbm(xy) - levels) > 3
    assert np.array_equal(other.mean_dbm(xy), Channel(room).mean_dbm(xy))


def test_a_plan_without_its_seed_gives_means_only():
    channel = Channel(load_floorplan("room").without_seed().updated({}))
    assert np.isfinite(channel.mean_dbm([1, 1])).all()
    with pytest.raises(InputError, match="withheld"):
        channel.level_dbm([1, 1])


def test_log_distance_falls_by_its_exponent_and_ignores_walls():
    walled = plan(radio={"model": "log_distance", "exponent": 2.5}, walls=[wall(2, -5, 2, 5)])
    dbm = Channel(walled).mean_dbm([[1, 0], [10, 0]])[:, 0]
    assert dbm == pytest.approx([-20.052, -45.052], abs=0.01)


def test_multiwall_counts_light_walls_heavy_walls_and_floors():
    walled = plan(
        radio={"model": "multiwall"},
        walls=[wall(2, -5, 2, 5), wall(4, -5, 4, 5, "plasterboard")],
        walkable=[{"rect": [-9, -9, 9, 9], "floor": floor} for floor in (0, 1)],
    )
    dbm = Channel(walled).mean_dbm([[-10, 0], [10, 0], [0, 91**0.5]], [0, 0, 1])[:, 0]
    assert dbm == pytest.approx(-40.052 - np.array([0, 6.9 + 3.4, 18.3]), abs=0.01)


def test_a_model_that_answers_in_decibels_is_refused():
    def in_db(plan, access_points, floor):
        return lambda xy: Gain(np.full((len(xy), 1), -60.0), np.zeros((len(xy), 1)))

    with pytest.raises(InputError, match="gains of 0 or more"):
        Channel(plan(), model=in_db).mean_dbm([1, 1])


@pytest.mark.parametrize(
    ("xy", "floor", "message"),
    [([np.nan, 0], 0, "finite"), ([1, 2, 3], 0, "shape"), ([1, 1], 4, "no floor 4")],
)
def test_bad_points_are_refused(xy, floor, message):
    with pytest.raises(InputError, match=message):
        Channel(plan()).mean_dbm(xy, floor)
