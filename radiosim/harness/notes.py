"""Saying each note once, however many fits and conditions give rise to it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("radiosim")


@contextmanager
def each_note_once(*, held: bool = False) -> Iterator[dict[str, int]]:
    """Drop repeats from the log. Yields the notes so far, with their levels.

    With `held`, all notes are collected and none is shown: a worker sends them to the run.
    """
    seen: dict[str, int] = {}
    level = log.level

    def is_new(record: logging.LogRecord) -> bool:
        known = len(seen)
        seen.setdefault(record.getMessage(), record.levelno)
        return len(seen) > known and not held

    log.addFilter(is_new)
    log.setLevel(logging.INFO if held else level)
    try:
        yield seen
    finally:
        log.removeFilter(is_new)
        log.setLevel(level)
