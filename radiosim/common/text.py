"""Turning bytes into text."""

import math

from radiosim.common.errors import InputError


def decode(data: bytes, source: str) -> str:
    """The text in `data`, saved as Unicode or Windows-1252. `source` names it in errors."""
    from charset_normalizer import from_bytes

    # Judging text by its look misreads valid UTF-8, so that is off: the first that fits wins.
    best = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
    ).best()
    if best is None:
        raise InputError(f"{source}: is not a text file; save it as UTF-8")
    return str(best)
