"""The SQLite database: every scan, with its estimate and, if it was surveyed, its true place."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from werkzeug.exceptions import ServiceUnavailable

from radiosim.common.errors import InputError
from radiosim.common.files import PathLike
from radiosim.server.scans import ESTIMATE, PLACE, Scan, SurveyScan

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"rsim")

_CREATE = f"""
BEGIN;
CREATE TABLE scans (
    id INTEGER PRIMARY KEY, device TEXT NOT NULL, received_s REAL NOT NULL, time_s REAL NOT NULL,
    sequence TEXT, step_m REAL, heading_deg REAL, rssi TEXT NOT NULL, surveyed TEXT,
    x REAL, y REAL, floor INTEGER, label TEXT, radius_m REAL, reason TEXT, building TEXT
);
CREATE INDEX scans_by_device ON scans (device);
CREATE INDEX survey ON scans (surveyed) WHERE surveyed IS NOT NULL;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_INSERT = f"INSERT INTO scans VALUES (NULL{', ?' * 15})"
# Hops from name to name in the index, where GROUP BY would read an entry for every scan.
_LAST_OF_EACH_DEVICE = """
WITH RECURSIVE names (name) AS (
    SELECT min(device) FROM scans
    UNION ALL
    SELECT (SELECT min(device) FROM scans WHERE device > name) FROM names WHERE name IS NOT NULL
)
SELECT * FROM scans WHERE id IN (SELECT (SELECT max(id) FROM scans WHERE device = name) FROM names)
ORDER BY id DESC LIMIT ?
"""

Row = dict[str, Any]


class Store:
    """One database, for any number of threads. A write is in the file when its call returns."""

    def __init__(self, path: PathLike) -> None:
        self._lock = threading.Lock()
        file = Path(path).expanduser().absolute()
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists():
            # SQLite gives its journal files the permissions of the database.
            os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
        try:
            self._db = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
            self._prepare()
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be used as the database: {error}") from None

    def _prepare(self) -> None:
        owner, version, pages = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "page_count")
        )
        if pages and (owner, version) != (_APPLICATION_ID, VERSION):
            self._db.close()
            raise sqlite3.DatabaseError(
                f"its format is version {version}, and this radiosim reads version {VERSION}"
                if owner == _APPLICATION_ID
                else "it belongs to another program"
            )
        if not pages:
            self._db.executescript(_CREATE)
        # Each commit is handed to the operating system, which outlives a killed process.
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA wal_autocheckpoint = 4000")  # each one waits for the disk
        self._db.row_factory = sqlite3.Row

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._db
            except sqlite3.DatabaseError as error:
                raise ServiceUnavailable(f"the database failed: {error}") from None

    def add(self, located: Sequence[tuple[Scan, Mapping[str, Any]]], received_s: float) -> None:
        """Store scans with their estimates: all of them, or none."""
        if rows := [_values(scan, estimate, received_s) for scan, estimate in located]:
            with self._open() as db, db:
                db.execute("BEGIN")
                db.executemany(_INSERT, rows)

    def history(self, device: str, limit: int, before: int | None = None) -> list[Row]:
        """A device's last `limit` scans with an id below `before`, oldest first."""
        sql = "SELECT * FROM scans WHERE device = ? AND id < ? ORDER BY id DESC LIMIT ?"
        return self._rows(sql, device, 2**63 - 1 if before is None else before, limit)[::-1]

    def devices(self, limit: int) -> list[Row]:
        """The last scan of each device, the most recent first."""
        return self._rows(_LAST_OF_EACH_DEVICE, limit)

    def survey(self) -> list[Row]:
        sql = "SELECT * FROM scans INDEXED BY survey WHERE surveyed IS NOT NULL ORDER BY id"
        return self._rows(sql)

    def survey_size(self) -> Row:
        sql = "SELECT count(*) AS scans, count(DISTINCT surveyed) AS places FROM scans"
        with self._open() as db:
            return dict(db.execute(f"{sql} WHERE surveyed IS NOT NULL").fetchone())

    def _rows(self, sql: str, *values: Any) -> list[Row]:
        with self._open() as db:
            rows = db.execute(sql, values).fetchall()
        return [
            dict(row, rssi=json.loads(row["rssi"]), surveyed=json.loads(row["surveyed"] or "null"))
            for row in rows
        ]

    def delete_device(self, device: str) -> int:
        """Erase a device's scans, surveyed ones too. Returns how many there were."""
        return self._erase("device = ?", device)

    def delete_survey(self, label: str) -> int:
        """Erase the scans that were surveyed under a label. Returns how many there were."""
        return self._erase("surveyed IS NOT NULL AND json_extract(surveyed, '$.label') = ?", label)

    def _erase(self, condition: str, value: str) -> int:
        with self._open() as db:
            count = db.execute(f"DELETE FROM scans WHERE {condition}", (value,)).rowcount
            # Deleted rows linger in free space and in the journal, so both files are rewritten.
            # That is done even for no rows, since this call may be the retry of a failed one.
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
                raise sqlite3.OperationalError("another program is reading it; try again")
        return count

    def setting(self, key: str) -> str | None:
        with self._open() as db:
            row = db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return row and row["value"]

    def remember(self, key: str, value: str) -> None:
        with self._open() as db:
            db.execute("REPLACE INTO settings VALUES (?, ?)", (key, value))

    def close(self) -> None:
        with self._lock:
            self._db.close()


def _values(scan: Scan, estimate: Mapping[str, Any], received_s: float) -> tuple[Any, ...]:
    place = None
    if isinstance(scan, SurveyScan):
        place = scan.model_dump_json(include=set(PLACE), exclude_none=True)
    time_s = received_s if scan.time_s is None else scan.time_s
    return (
        *(scan.device, received_s, time_s, scan.sequence, scan.step_m, scan.heading_deg),
        *(to_json(scan.rssi).decode(), place, *map(estimate.get, ESTIMATE)),
    )
