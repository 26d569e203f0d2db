"""Tables as NumPy, pandas and R export them, and names and numbers that mislead."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from radiosim import InputError
from radiosim.traces import read_trace
from tests.traces.examples import columns_of, levels, read

READINGS = np.array([[-40, -61, -72, -55], [-52, -47, -80, -66], [-63, -58, -44, -77]])


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_numpys_commented_header_names_the_right_columns(tmp_path, separator):
    table, header = np.column_stack([[1, 2, 3], [7, 8, 9], READINGS]), [*"xyabcd"]
    np.savetxt(file := io.StringIO(), table, delimiter=separator, header=separator.join(header))
    trace = read(tmp_path, file.getvalue())
    assert trace.xy.tolist() == [[1, 7], [2, 8], [3, 9]]
    assert_array_equal(trace.rssi_dbm, READINGS)


@pytest.mark.parametrize("index", [True, False])
def test_pandas_column_numbers_are_a_header_and_not_a_scan(tmp_path, index):
    trace = read(tmp_path, pd.DataFrame(READINGS).to_csv(index=index))
    assert (trace.ap_ids, trace.label) == (("0", "1", "2", "3"), None)
    assert_array_equal(trace.rssi_dbm, READINGS)


def test_a_header_that_may_lack_its_first_name_is_refused(tmp_path):
    frame = pd.DataFrame({"x": [0, 5, 9], "y": [1, 1, 2]} | columns_of(READINGS))
    with pytest.raises(InputError, match="one name fewer"):
        read(tmp_path, frame.to_csv(index_label=False))
    assert_array_equal(read(tmp_path, "row," + frame.to_csv(index_label=False)).x, frame.x)


@pytest.mark.parametrize(
    "ids", [("North", "South", "East", "West"), ("Phone", "Cell", "T", "Cafe")]
)
def test_an_access_point_named_like_a_role_stays_one(tmp_path, ids):
    trace = read(tmp_path, pd.DataFrame(READINGS, columns=ids).assign(room=[*"abc"]).to_csv())
    assert (trace.ap_ids, [*trace.columns()]) == (ids, ["rssi_dbm", "label"])
    assert_array_equal(trace.rssi_dbm, READINGS)


def test_negative_coordinates_named_east_and_north_stay_coordinates(tmp_path):
    trace = read(tmp_path, "East,North,rssi\n-40,-50,-61\n-45,-58,-70\n")
    assert (trace.x.tolist(), trace.rssi_dbm.tolist()) == ([-40, -45], [[-61], [-70]])


@pytest.mark.parametrize("readings", [-READINGS, READINGS / 100 + 1, (READINGS + 60) / 12])
def test_readings_that_are_not_dbm_are_refused(readings):
    with pytest.raises(InputError, match="so they are not dBm"):
        read_trace(columns_of(readings))


@pytest.mark.parametrize("marker", [1, -1])
def test_a_small_marker_is_not_taken_for_a_strong_reading(marker):
    assert_array_equal(
        read_trace(columns_of(np.nan_to_num(levels(), nan=marker))).rssi_dbm, levels()
    )


def test_empty_lines_are_not_padded_to_whole_rows(tmp_path, monkeypatch):
    parsed, read_csv = [], pl.read_csv
    monkeypatch.setattr(
        pl, "read_csv", lambda data, **k: parsed.append(data) or read_csv(data, **k)
    )
    header, row = ",".join(f"ap{n}" for n in range(500)) + "\n", ",".join(["-50"] * 500) + "\n"
    assert len(read(tmp_path, header + row + "\r\n# off\n" * 25_000 + row)) == 2
    assert [data.count(b"\n") for data in parsed] == [3]
    with pytest.raises(InputError, match="row 50003, column 'ap0'"):
        read(tmp_path, header + row + "\n" * 50_000 + "?" + row)


def test_a_long_preamble_of_comments_does_not_hide_the_table(tmp_path):
    preamble = "# Surveyed at night with two phones\n#\n" * 40
    assert read(tmp_path, preamble + "x,y,ap1\n1,2,-50\n").xy.tolist() == [[1, 2]]


def test_basement_room_numbers_stay_labels(tmp_path):
    assert read(tmp_path, "room,ap1\n-101,-50\n-102,-60\n").label.tolist() == ["-101", "-102"]
