import numpy as np
import polars as pl
import pytest

import radiosim
from radiosim.engine import survey
from tests.matchers.bayes.office import walks
from tests.matchers.examples import NAN, hall, survey_of

OUTAGE = {"kind": "outage", "ap": "ap3", "start_s": 45, "end_s": 105}


def test_nothing_is_flagged_in_a_healthy_building_whatever_the_phones(model):
    for phone in ("plain", "handheld", {"sensitivity_dbm": -70}):
        assert radiosim.health(model, walks(phone=phone)).faults == []


@pytest.mark.parametrize("tracked", [True, False])
def test_an_outage_is_found_with_its_start_and_end(model, tracked):
    trace = walks(OUTAGE)
    (fault,) = radiosim.health(model, trace if tracked else trace.replace(sequence=None)).faults
    assert (fault.ap, fault.state) == ("ap3", "silent")
    assert (fault.since_s, fault.until_s) == pytest.approx((45, 105), abs=2)
    assert trace.time_s[fault.since_scan - 1] == fault.since_s


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        ({"kind": "power", "ap": "ap3", "change_db": -10}, "shifted"),
        ({"kind": "power", "ap": "ap3", "change_db": 10}, "shifted"),
        ({"kind": "stuck", "ap": "ap3"}, "stuck"),
        ({"kind": "moved", "ap": "ap3", "to": [27, 3]}, "moved"),
    ],
)
def test_each_kind_of_change_is_named(model, fault, state):
    (found,) = radiosim.health(model, walks(fault | {"start_s": 60}, duration_s=240)).faults
    assert (found.ap, found.state, found.until_s) == ("ap3", state, None)
    assert found.since_s == pytest.approx(60, abs=15)
    if state == "shifted":
        assert found.shift_db == pytest.approx(fault["change_db"], abs=3)


def test_two_that_changed_places_are_named_as_a_pair(model):
    report = radiosim.health(model, walks({"kind": "swap", "ap": ["ap1", "ap4"], "start_s": 60}))
    assert {row.ap: row.swapped_with for row in report.faults} == {"ap1": "ap4", "ap4": "ap1"}
    assert report.faults[0].since_s == pytest.approx(60, abs=10)
    assert "moved, swapped with ap4" in str(report)


def test_the_same_few_places_again_and_again_make_no_fault(model):
    few = walks(walk="standing", count=12, duration_s=15).replace(sequence=None, time_s=None)
    assert radiosim.health(model, few.take(np.tile(np.arange(len(few)), 20))).faults == []


def test_an_access_point_that_no_scan_was_near_is_not_called_dead():
    one = hall()
    other = one.replace(ap_ids=[f"far{n}" for n in range(4)], x=one.x + 500)
    report = radiosim.health(radiosim.fit(radiosim.Trace.concat([one, other])), hall(seed=1))
    assert [row.state for row in report.rows] == ["healthy"] * 4 + ["unknown"] * 4


def test_trackers_come_to_suspect_a_dead_access_point_and_then_clear_it(model):
    trace, tracker, states = walks(OUTAGE), model.tracker(), []
    assert {row["state"] for row in model.matcher.belief([])} == {"unknown"}
    for start_s, end_s in ((0, 45), (45, 60), (60, 110)):
        tracker.update(trace.take((trace.time_s >= start_s) & (trace.time_s < end_s)))
        rows = model.matcher.belief(tracker.memories)
        states.append({row["ap"]: row["state"] for row in rows if row["state"] != "healthy"})
    assert states == [{}, {"ap3": "silent"}, {}]


def test_the_command_prints_faults_and_writes_every_row_as_text(cli, surveyed, tmp_path):
    ids = [*surveyed.ap_ids[:2], "=1+1", *surveyed.ap_ids[3:]]
    radiosim.fit(surveyed.replace(ap_ids=ids)).save(tmp_path / "model")
    trace = walks({"kind": "outage", "ap": "ap3", "start_s": 45}).replace(ap_ids=ids)
    trace.scans().write(tmp_path / "scans.csv")
    lines = cli("health", "model", "scans.csv", "-o", "health.csv").stdout.splitlines()
    assert lines[1].split()[:2] == ["=1+1", "silent"]
    assert lines[2] == "Access points after 500 scans: 7 healthy, 1 silent."
    table = pl.read_csv(tmp_path / "health.csv")
    assert table.filter(state="silent")["ap"].to_list() == ["'=1+1"]
    assert (
        "also an input" in cli("health", "model", "scans.csv", "-o", "scans.csv", status=2).stderr
    )


@pytest.mark.parametrize(
    ("spec", "rssi", "message"),
    [
        ("wknn", -60, "does not judge access points"),
        ("mean+bayes", -60, "hides faults"),
        ("bayes", NAN, "no scan heard"),
    ],
)
def test_what_cannot_be_judged_is_refused(spec, rssi, message):
    with pytest.raises(radiosim.InputError, match=message):
        radiosim.health(radiosim.fit(hall(), spec), survey_of(np.full((3, 4), rssi)))


def test_a_loud_access_point_that_flaps_is_not_taken_for_a_weak_one():
    plan = radiosim.load_floorplan("room")
    tracker = radiosim.fit(survey(plan, 1)).tracker()
    tracker.update(walks({"kind": "flapping", "ap": "ap1"}, plan=plan, walk="cells"))
    for memory in tracker.memories:
        assert tracker.model.matcher.belief([memory])[0]["state"] != "shifted"


def test_a_change_of_level_that_has_passed_is_not_listed(model):
    trace = walks({"kind": "power", "ap": "ap3", "change_db": -10, "end_s": 90}, duration_s=240)
    assert [row.ap for row in radiosim.health(model, trace.take(trace.time_s < 90)).faults] == [
        "ap3"
    ]
    assert radiosim.health(model, trace).faults == []
