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


@pytest.fixture(scope="module")
def open_hall():
    """Twelve beacons with no walls between them, where each reading moves the position."""
    beacons = [
        {"id": f"b{column}{row}", "at": [1 + 6.3 * column, 1.5 + 7.5 * row], "kind": "ble"}
        for column in range(4)
        for row in range(3)
    ]
    plan = {"rooms": [{"name": "hall", "rect": [0, 0, 21, 18]}], "access_points": beacons}
    plan = radiosim.Floorplan.from_dict(plan | {"survey": {"spacing": 2, "scans_per_point": 4}})
    return plan, radiosim.fit(survey(plan, 1))


def test_several_faults_among_few_access_points_are_told_apart(open_hall):
    plan, model = open_hall
    trace = walks(
        {"kind": "swap", "ap": ["b10", "b21"]},
        {"kind": "power", "ap": "b02", "change_db": 10},
        {"kind": "outage", "ap": "b32"},
        plan=plan,
    )
    found = {row.ap: row.swapped_with or row.state for row in radiosim.health(model, trace).faults}
    assert found == {"b10": "b21", "b21": "b10", "b02": "shifted", "b32": "silent"}


def test_a_swap_is_found_among_four_access_points():
    plan = radiosim.load_floorplan("room")
    trace = walks({"kind": "swap", "ap": ["ap1", "ap2"]}, plan=plan, walk="cells")
    report = radiosim.health(radiosim.fit(survey(plan, 1)), trace)
    assert {row.ap: row.swapped_with for row in report.faults} == {"ap1": "ap2", "ap2": "ap1"}


def test_a_phone_that_lacks_a_band_silences_nothing(model):
    trace = walks(count=3)
    turn = np.unique(trace.device, return_inverse=True)[1]
    rssi_dbm = trace.rssi_dbm.copy()
    rssi_dbm[turn == 1, :2] = np.nan
    in_turn = trace.replace(rssi_dbm=rssi_dbm, time_s=trace.time_s + 200 * turn)
    assert radiosim.health(model, in_turn).faults == []
    one_phone = radiosim.health(model, in_turn.replace(device=np.full(len(trace), "a", object)))
    assert [(row.ap, row.state) for row in one_phone.faults] == [
        ("ap1", "silent"),
        ("ap2", "silent"),
    ]


def test_scans_from_elsewhere_make_no_fault(model):
    trace = walks()
    rssi_dbm = trace.rssi_dbm.copy()
    rssi_dbm[250:] = [-20, NAN, -95, NAN, NAN, -20, -95, -95]
    rssi_dbm[250:] += np.random.default_rng(0).normal(0, 2, (250, 8))
    assert radiosim.health(model, trace.replace(rssi_dbm=rssi_dbm)).faults == []
    outside = trace.replace(rssi_dbm=rssi_dbm).take(np.arange(250, 500))
    assert {row.state for row in radiosim.health(model, outside).rows} == {"unknown"}


def test_one_scan_is_too_few_to_tell(model):
    assert {row.state for row in radiosim.health(model, walks().take([0])).rows} == {"unknown"}


def test_a_survey_of_labels_alone_finds_an_outage(surveyed):
    model = radiosim.fit(surveyed.replace(x=None, y=None))
    assert [(row.ap, row.state) for row in radiosim.health(model, walks(OUTAGE)).faults] == [
        ("ap3", "silent")
    ]


@pytest.mark.parametrize("missing", [0.1, 0.9])
def test_scans_with_no_time_do_not_end_an_outage(model, missing):
    trace = walks({"kind": "outage", "ap": "ap3", "start_s": 60})
    lost = np.random.default_rng(0).random(len(trace)) < missing
    report = radiosim.health(model, trace.replace(time_s=np.where(lost, np.nan, trace.time_s)))
    (fault,) = report.faults
    assert (fault.ap, fault.state, fault.until_scan) == ("ap3", "silent", None)
    assert trace.time_s[fault.since_scan - 1] == pytest.approx(60, abs=3)


def test_walks_stand_for_devices_that_have_no_name(model):
    trace = walks({"kind": "stuck", "ap": "ap3", "start_s": 60})
    unnamed = trace.replace(device=np.full(len(trace), "", object), sequence=trace.device)
    assert [(f.ap, f.state) for f in radiosim.health(model, unnamed).faults] == [("ap3", "stuck")]


def test_scans_that_tell_nothing_are_not_passed_over_in_silence(model, caplog):
    caplog.set_level("INFO")
    trace = walks()
    radiosim.health(model, trace)
    assert "heard no access point" not in caplog.text
    rssi_dbm = np.where(trace.time_s[:, None] < 100, trace.rssi_dbm, np.nan)
    rssi_dbm[0] = [-10, -99] * 4
    radiosim.health(model, trace.replace(rssi_dbm=rssi_dbm))
    assert f"The last {(trace.time_s >= 100).sum()} scans" in caplog.text
    assert "fitting nowhere in the surveyed area: 1." in caplog.text
