"""The format of the server's SQLite files, and how one is opened."""

import os
import sqlite3
from pathlib import Path

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"rsim")

_CREATE = f"""
BEGIN;
CREATE TABLE scans (
    id INTEGER PRIMARY KEY, device TEXT NOT NULL, received_s REAL NOT NULL, time_s REAL NOT NULL,
    sequence TEXT, step_m REAL, heading_deg REAL, rssi TEXT NOT NULL, surveyed TEXT,
    x REAL, y REAL, floor INTEGER, label TEXT, radius_m REAL, reason TEXT, building TEXT,
    probability REAL
);
CREATE INDEX scans_by_device ON scans (device);
CREATE INDEX survey ON scans (surveyed) WHERE surveyed IS NOT NULL;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_INSERT = f"INSERT INTO scans VALUES (NULL{', ?' * 16})"


def open_database(file: Path) -> sqlite3.Connection:
    """A connection for writing, to a file that is created if absent."""
    if not file.exists():
        # SQLite gives its journal files the permissions of the database.
        os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
    db = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
    owner, version, pages = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count")
    )
    if not pages:
        db.executescript(_CREATE)
    elif (owner, version) != (_APPLICATION_ID, VERSION):
        db.close()
        raise sqlite3.DatabaseError(
            f"its format is version {version}, and this radiosim reads version {VERSION}"
            if owner == _APPLICATION_ID
            else "it belongs to another program"
        )
    # Each commit is handed to the operating system, which outlives a killed process.
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA wal_autocheckpoint = 4000")  # each one waits for the disk
    return db


def insert(db: sqlite3.Connection, rows: list[tuple[object, ...]]) -> None:
    """Commit scans, each with every column but `id`: all of them, or none."""
    with db:
        db.execute("BEGIN")
        db.executemany(_INSERT, rows)


def move_scans(file: Path, db: sqlite3.Connection) -> None:
    """Append the scans of another database, if there is one, to `db`, and remove it."""
    if not file.exists():
        return
    other = open_database(file)
    rows = [row[1:] for row in other.execute("SELECT * FROM scans ORDER BY id")]
    other.close()
    last = db.execute("SELECT * FROM scans ORDER BY id DESC LIMIT ?", [len(rows)])
    if rows != [row[1:] for row in last][::-1]:  # or a kill came between the next two lines
        insert(db, rows)
    file.unlink()
