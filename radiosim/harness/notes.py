"""Saying each note once, however many fits and conditions give rise to it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("radiosim")


@contextmanager
def each_note_once() -> Iterator[dict[str, int]]:
    """Drop repeats from the log. Yields the notes so far, with their levels."""
    seen: dict[str, int] = {}

    def is_new(record: logging.LogRecord) -> bool:
        known = len(seen)
        seen.setdefault(record.getMessage(), record.levelno)
        return len(seen) > known

    log.addFilter(is_new)
    try:
        yield seen
    finally:
        log.removeFilter(is_new)
