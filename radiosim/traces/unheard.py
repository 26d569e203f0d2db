"""Which number, if any, a file uses for "not heard"."""

import numpy as np
from numpy.typing import NDArray

from radiosim.common.errors import InputError

WEAKEST_DBM = -150.0
STRONGEST_DBM = 30.0

# Markers that could also be readings. The weakest value in the file is a suspect too.
_SUSPECTS = (0.0, -100.0, -110.0)
_NO_MARKER_ABOVE_DBM = -95.0
_NEAR_DB = 3
_SAMPLE_CELLS = 200_000


def impossible(values: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Which values no receiver reports as a reading."""
    return (values <= WEAKEST_DBM) | (values > STRONGEST_DBM)


def infer_marker(
    rssi_dbm: NDArray[np.float32], extremes: NDArray[np.float32], source: str, our_layout: bool
) -> float | None:
    """The one number that means "not heard", given the `extremes` of each column.

    A value that no receiver reports is a marker. One that could be a reading is a marker when it
    is far more common than the values beside it, and a reading when it is not.
    """
    values, counts = np.unique(
        extremes[impossible(extremes) & np.isfinite(extremes)], return_counts=True
    )
    certain = [float(values[counts.argmax()])] if len(values) else []
    weakest = float(np.fmin.reduce(extremes, axis=None, initial=np.inf))
    strongest = float(np.fmax.reduce(extremes, axis=None, initial=-np.inf))
    suspects = {*_SUSPECTS, *([weakest] if WEAKEST_DBM < weakest <= _NO_MARKER_ABOVE_DBM else [])}
    suspects = {value for value in suspects if weakest <= value <= strongest}
    if not suspects:
        return certain[0] if certain else None
    sample = rssi_dbm[:: rssi_dbm.size // _SAMPLE_CELLS + 1]
    has_blanks = bool(np.isnan(sample).any())
    if our_layout and has_blanks and not certain:
        return None
    heard = sample[(sample > WEAKEST_DBM) & (sample <= STRONGEST_DBM)]
    spoken_for = bool(certain) or has_blanks
    likely, doubtful = [], []
    for value in sorted(suspects):
        count = np.count_nonzero(heard == value)
        beside = (np.count_nonzero(np.abs(heard - value) <= _NEAR_DB) - count) / _NEAR_DB
        # Counting noise alone makes a rare reading a few times as common as its neighbours.
        excess = count / (beside + 1)
        common = count >= 0.05 * len(heard) and count >= 5
        if value not in _SUSPECTS and (spoken_for or not common or excess < 20):
            continue
        if value == 0 and count and not beside and not certain and not our_layout:
            likely.append(value)
        elif spoken_for:
            if common and excess > 10:
                likely.append(value)
        elif excess > 6 or (count and not beside and not our_layout):
            likely.append(value)
        elif excess > 3 and count >= 20:
            doubtful.append(value)
    found = certain + likely
    if len(found) > 1 or (doubtful and not found):
        listed = [f"{value:g}" for value in found or doubtful]
        raise InputError(
            f"{source}: cannot tell whether {' or '.join(listed)} means not heard; say so with "
            f"--unheard {listed[0]} (repeat it for several), or --unheard blank if no number does"
        )
    return found[0] if found else None
