import numpy as np

from radiosim.traces import Trace, ap_key, read_trace

NAN = np.nan
BSSIDS = ["aa:bb:cc:00:00:01", "aa:bb:cc:00:00:02", "0a:bb:cc:00:00:03"]
ROWS = [
    ["x", "y", "floor", "room", *BSSIDS],
    ["1200.5", "2", "0", "Küche", "-50", "", "-70.5"],
    ["1203", "4.25", "1", "007", "", "-61", "-82"],
    ["1205.75", "-6", "1", "Hall A", "-45.5", "-66", ""],
]
EXPECTED = Trace(
    ap_ids=BSSIDS,
    rssi_dbm=[[-50, NAN, -70.5], [NAN, -61, -82], [-45.5, -66, NAN]],
    x=[1200.5, 1203, 1205.75],
    y=[2, 4.25, -6],
    floor=[0, 1, 1],
    label=["Küche", "007", "Hall A"],
)


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def saved(folder, content, name="scans.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, **options):
    return read_trace(saved(folder, content), **options)


def assert_same(found, expected):
    assert sorted(map(ap_key, found.ap_ids)) == sorted(map(ap_key, expected.ap_ids))
    columns = found.aligned(expected.ap_ids).columns()
    assert columns.keys() == expected.columns().keys()
    for name, column in expected.columns().items():
        np.testing.assert_array_equal(columns[name], column, err_msg=name)


def levels(scans=2000, aps=6, weakest=-92, seed=0):
    """Whole dBm that thin out towards `weakest`, as real readings do; a third are unheard."""
    random = np.random.default_rng(seed)
    rssi_dbm = random.triangular(weakest - 0.49, weakest + 12, -30, (scans, aps)).round()
    return np.where(random.random(rssi_dbm.shape) < 1 / 3, NAN, rssi_dbm)


def columns_of(rssi_dbm):
    return {f"ap{index}": column for index, column in enumerate(np.transpose(rssi_dbm))}
