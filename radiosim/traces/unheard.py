"""Which number, if any, a file uses for "not heard"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiosim.common.errors import InputError

WEAKEST_DBM = -150.0
STRONGEST_DBM = 30.0

# Markers that could also be readings. The weakest value in a file is a suspect too.
_SUSPECTS = (0.0, -100.0, -110.0)
_NO_MARKER_ABOVE_DBM = -95.0
_NEAR_DB = 3
_SAMPLE_CELLS = 100_000
_COMMON = 0.05


def impossible(values: Any) -> Any:
    """Which values no receiver reports as a reading."""
    return (values <= WEAKEST_DBM) | (values > STRONGEST_DBM)


def extremes(rssi_dbm: NDArray[np.float32]) -> NDArray[np.float32]:
    """The least and the greatest value; NaN if there is none."""
    return np.array([end.reduce(rssi_dbm, axis=None, initial=np.nan) for end in (np.fmin, np.fmax)])


def infer_marker(
    rssi_dbm: NDArray[np.float32], ends: NDArray[np.float32], source: str, our_layout: bool
) -> float | None:
    """The one number that means "not heard", given the table's `extremes`.

    A value that no receiver reports is a marker. One that could be a reading is a marker when it
    is far more common than the values beside it. In `our_layout`, blanks show that none is used.
    """
    weakest, strongest = ends.tolist()
    sample = rssi_dbm[:: rssi_dbm.size // _SAMPLE_CELLS + 1]
    found = _impossible_marker(sample, ends)
    suspects = {*_SUSPECTS, *([weakest] if WEAKEST_DBM < weakest <= _NO_MARKER_ABOVE_DBM else [])}
    suspects = {value for value in suspects if weakest <= value <= strongest}
    has_blanks = bool(suspects) and bool(np.isnan(rssi_dbm.min()))
    if our_layout and has_blanks and not found:
        return None
    already_spelled = bool(found) or has_blanks
    heard = sample[(sample > WEAKEST_DBM) & (sample <= STRONGEST_DBM)] if suspects else sample
    doubtful = []
    for value in sorted(suspects):
        count = int((heard == value).sum()) or int(value in (weakest, strongest))
        beside = max(int((np.abs(heard - value) <= _NEAR_DB).sum()) - count, 0) / _NEAR_DB
        # By chance alone, a rare reading can be a few times as common as its neighbours.
        excess = count / (beside + 1)
        common = count >= max(_COMMON * len(heard), 5)
        alone = count > 0 and not beside and not our_layout
        if value not in _SUSPECTS:
            marker = not already_spelled and common and excess > 20
        elif already_spelled:
            marker = (common and excess > 10) or (value == 0 == strongest and alone)
        else:
            marker = excess > 6 or alone or (value == 0 and count > 0 and not beside)
            doubtful += [value] if not marker and excess > 3 and count >= 20 else []
        found += [value] if marker else []
    if len(found) > 1 or (doubtful and not found):
        listed = [f"{value:g}" for value in found or doubtful]
        raise InputError(
            f"{source}: cannot tell whether {' or '.join(listed)} means not heard; say so with "
            f"--unheard {listed[0]} (repeat it for several), or --unheard blank if no number does"
        )
    return found[0] if found else None


def _impossible_marker(sample: NDArray[np.float32], ends: NDArray[np.float32]) -> list[float]:
    """The commonest impossible value, unless it is a lone one that may be a slip such as 65."""
    if not impossible(ends).any():
        return []
    odd = np.concatenate([sample[impossible(sample)], ends[impossible(ends)]])
    values, counts = np.unique(odd[np.isfinite(odd)], return_counts=True)
    if not len(values):
        return []
    value = float(values[counts.argmax()])
    is_usual = value < 0 or value in (99, 100, 127, 200, 255, 999, 9999)
    return [value] if is_usual or counts.max() > _COMMON * sample.size + 2 else []
