import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

import radiosim
from radiosim import InputError
from radiosim.server.database import open_database
from tests.server.load import phones_of, post_all, running

SCAN = {"device": "phone", "rssi": {"ap1": -50}}


def test_every_acknowledged_scan_survives_kill_9_under_load(wknn, plan, tmp_path, serve):
    wknn.save(tmp_path / "model")
    keys = {"floorplan": plan, "duration_s": 30, "walkers": [{"count": 200}]}
    phones, acknowledged = phones_of(radiosim.simulate(keys)), set()
    command = ("-m", "radiosim", "serve", "model", "--port", 0, "--db", "scans.db")
    with running(*command, cwd=tmp_path) as (process, port), suppress(ConnectionError):
        for scan, status in post_all(port, phones):
            assert status == 200
            acknowledged.add((scan["device"], scan["time_s"]))
            if len(acknowledged) == 1500:
                process.kill()
    assert 1500 <= len(acknowledged) < sum(map(len, phones))
    with closing(sqlite3.connect(tmp_path / "scans.db")) as db:
        assert acknowledged <= set(db.execute("SELECT device, time_s FROM scans"))
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert len(serve().app.test_client().get("/v1/devices").json["devices"]) == 200


def test_only_its_owner_can_read_the_database(client, tmp_path):
    client.post("/v1/locate", json=SCAN)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == dict.fromkeys(["scans.db", "scans.db-wal", "scans.db-shm"], 0o600)


def test_deleting_a_device_leaves_no_byte_of_it(client, tmp_path):
    for name in np.random.default_rng(0).choice(["alice", "bob"], 400).tolist():
        scan = {"device": name, "rssi": {"ap1": -50, f"{name}s-router": -60}}
        client.post("/v1/locate", json=scan)
    client.post("/v1/survey", json=SCAN | {"device": "alice", "label": "alices room"})
    alices, bobs = (client.get(f"/v1/devices/{name}").json["scans"] for name in ("alice", "bob"))
    assert client.delete("/v1/devices/alice").json == {"deleted": len(alices)}
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert (b"alice" in stored, b"bobs-router" in stored) == (False, True)
    assert client.get("/v1/devices/bob").json["scans"] == bobs
    assert client.delete("/v1/devices/alice").status_code == 404
    assert client.post("/v1/locate", json=SCAN | {"device": "alice"}).json["x"] == 1


def test_a_scan_that_cannot_be_stored_is_not_acknowledged(client, tmp_path):
    with closing(sqlite3.connect(tmp_path / "scans.db")) as db:
        db.execute("CREATE TRIGGER t BEFORE INSERT ON scans BEGIN SELECT RAISE(ABORT, 'full'); END")
    response = client.post("/v1/locate", json=SCAN)
    assert (response.status_code, response.json) == (503, {"error": "the database failed: full"})


def test_the_sample_of_version_1_opens(serve, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "samples" / "server-v1.db", tmp_path / "scans.db")
    client = serve().app.test_client()
    (scan,) = client.get("/v1/devices/phone").json["scans"]
    assert (scan["time_s"], scan["label"], scan["rssi"]) == (12, "hall", {"a": -78, "b": -43})
    assert client.get("/v1/status").json["model"]["matcher"] == "wknn(k=1)"


@pytest.mark.parametrize(
    ("sql", "problem"),
    [("PRAGMA user_version = 2", "version 2"), ("PRAGMA application_id = 0", "another program")],
)
def test_another_database_is_refused_and_left_alone(serve, tmp_path, sql, problem):
    serve().close()
    with closing(sqlite3.connect(tmp_path / "scans.db")) as db:
        db.execute(sql)
    before = (tmp_path / "scans.db").read_bytes()
    with pytest.raises(InputError, match=problem):
        serve()
    assert (tmp_path / "scans.db").read_bytes() == before


def test_a_file_that_is_no_database_is_refused(serve, tmp_path):
    (tmp_path / "scans.db").write_text("x,y\n" * 100)
    with pytest.raises(InputError, match="not a database"):
        serve()


def times_in(path):
    with closing(sqlite3.connect(path)) as db:
        return [time_s for (time_s,) in db.execute("SELECT time_s FROM scans ORDER BY id")]


@pytest.fixture
def erasing(monkeypatch):
    """An event that is set when a store starts to delete."""
    event = threading.Event()

    def watched(file):
        db = open_database(file)
        db.set_trace_callback(lambda sql: sql.startswith("DELETE") and event.set())
        return db

    monkeypatch.setattr("radiosim.server.store.open_database", watched)
    return event


@pytest.mark.parametrize("killed", ["while erasing", "before the inbox is removed"])
def test_scans_do_not_wait_for_an_erasure_and_none_is_lost_or_doubled(
    serve, tmp_path, killed, erasing
):
    server, file, copy = serve(), tmp_path / "scans.db", tmp_path / "killed"
    client = server.app.test_client()
    client.post("/v1/locate", json=SCAN | {"device": "alice", "time_s": 0})
    with closing(sqlite3.connect(file)) as holder, ThreadPoolExecutor() as pool:
        holder.execute("BEGIN IMMEDIATE")  # the erasure lasts until this ends
        erasure = pool.submit(server.app.test_client().delete, "/v1/devices/alice")
        assert erasing.wait(30)
        for time_s in (1, 2):
            assert client.post("/v1/locate", json=SCAN | {"time_s": time_s}).status_code == 200
        assert client.get("/v1/status").status_code == 200
        assert not erasure.done()
        shutil.copytree(tmp_path, copy)
        holder.rollback()
        assert erasure.result().json == {"deleted": 1}
    server.close()
    assert times_in(file) == [1, 2]
    assert [path.name for path in tmp_path.glob("scans.*")] == ["scans.db"]
    if killed != "while erasing":
        shutil.copy(file, copy)
        (copy / "scans.db-wal").unlink()
    serve(db=copy / "scans.db").close()
    assert times_in(copy / "scans.db") == [0] * (killed == "while erasing") + [1, 2]


def test_a_terminated_server_leaves_every_scan_in_the_one_file(survey, tmp_path):
    with running("-m", "radiosim", "serve", "--port", 0, cwd=tmp_path) as (process, port):
        radiosim.replay(survey, f"127.0.0.1:{port}")
        process.terminate()
        assert process.wait(60) == 0
    assert [path.name for path in tmp_path.glob("*.db*")] == ["radiosim.db"]
    assert len(times_in(tmp_path / "radiosim.db")) == len(survey)
