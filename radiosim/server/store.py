"""The SQLite database: every scan, with its estimate and, if it was surveyed, its true place."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from werkzeug.exceptions import ServiceUnavailable

from radiosim.common.errors import InputError
from radiosim.common.files import PathLike
from radiosim.server.database import insert, move_scans, open_database
from radiosim.server.scans import ANSWER, PLACE, Scan, SurveyScan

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
    """One database, for any number of threads. A write is in a file when its call returns.

    `add` waits for no other method: reads have connections of their own, and while the database
    is rewritten, new scans go to an inbox beside it.
    """

    def __init__(self, path: PathLike) -> None:
        self._adding, self._rewriting = threading.Lock(), threading.Lock()
        self._file = Path(path).expanduser().absolute()
        self._inbox = Path(f"{self._file}-inbox")
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = self._receiver = open_database(self._file)
            move_scans(self._inbox, self._db)
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be used as the database: {error}") from None

    def add(self, located: Sequence[tuple[Scan, Mapping[str, Any]]], received_s: float) -> None:
        """Store scans with their estimates: all of them, or none."""
        if rows := [_values(scan, estimate, received_s) for scan, estimate in located]:
            with _reported(), self._adding:
                insert(self._receiver, rows)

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
        return dict(self._read(f"{sql} WHERE surveyed IS NOT NULL")[0])

    def _rows(self, sql: str, *values: Any) -> list[Row]:
        return [
            dict(row, rssi=json.loads(row["rssi"]), surveyed=json.loads(row["surveyed"] or "null"))
            for row in self._read(sql, *values)
        ]

    def _read(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        uri = f"{self._file.as_uri()}?mode=ro"
        with _reported(), closing(sqlite3.connect(uri, uri=True)) as db:
            db.row_factory = sqlite3.Row
            return db.execute(sql, values).fetchall()

    def delete_device(self, device: str) -> int:
        """Erase a device's scans, surveyed ones too. Returns how many there were."""
        return self._erase("device = ?", device)

    def delete_survey(self, label: str) -> int:
        """Erase the scans that were surveyed under a label. Returns how many there were."""
        return self._erase("surveyed IS NOT NULL AND json_extract(surveyed, '$.label') = ?", label)

    def _erase(self, condition: str, value: str) -> int:
        with _reported(), self._rewriting, self._diverted():
            count = self._db.execute(f"DELETE FROM scans WHERE {condition}", (value,)).rowcount
            # Even with secure_delete, copies of rows linger in pages and in the journal, so both
            # files are rewritten. That is done for no rows too, as this call may be a retry.
            self._db.execute("VACUUM")
            busy, *_ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if busy:
                raise sqlite3.OperationalError("it is being read; try again")
        return count

    @contextmanager
    def _diverted(self) -> Iterator[None]:
        """Send new scans to the inbox until the block ends, and then move them in."""
        with self._adding:
            move_scans(self._inbox, self._db)  # any that a full disk left there
        inbox = open_database(self._inbox)
        with self._adding:
            self._receiver = inbox
        try:
            yield
        finally:
            with self._adding:
                self._receiver = self._db
                inbox.close()
                move_scans(self._inbox, self._db)

    def setting(self, key: str) -> str | None:
        rows = self._read("SELECT value FROM settings WHERE key = ?", key)
        return rows[0]["value"] if rows else None

    def remember(self, key: str, value: str) -> None:
        with _reported(), self._rewriting, self._adding:
            self._db.execute("REPLACE INTO settings VALUES (?, ?)", (key, value))

    def close(self) -> None:
        with self._rewriting, self._adding:
            self._db.close()


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise ServiceUnavailable(f"the database failed: {error}") from None


def _values(scan: Scan, estimate: Mapping[str, Any], received_s: float) -> tuple[Any, ...]:
    place = None
    if isinstance(scan, SurveyScan):
        place = scan.model_dump_json(include=set(PLACE), exclude_none=True)
    time_s = received_s if scan.time_s is None else scan.time_s
    return (
        *(scan.device, received_s, time_s, scan.sequence, scan.step_m, scan.heading_deg),
        *(to_json(scan.rssi).decode(), place, *map(estimate.get, ANSWER)),
    )
