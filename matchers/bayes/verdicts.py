"""What several devices believe of the access points now, as one row for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .evidence import NAMES
from .health import EXCESS_DB, LATELY, SEEN, Health

Row = dict[str, Any]
ENOUGH_SEEN = 3.0  # scans that heard an access point, or should have


def pooled(ap_ids: Sequence[str], healths: Sequence[Health]) -> list[Row]:
    """A vote, in which each belief counts by how much it has lately seen of the access point."""
    votes = np.zeros((len(ap_ids), len(NAMES)))
    seen, excess_db = np.zeros((2, len(ap_ids)))
    for health in healths:
        odds = np.exp(health.odds)
        weight = health.notes[LATELY] + 1e-3 * np.minimum(health.notes[SEEN], 1)
        votes += odds * (weight / odds.sum(axis=1))[:, None]
        seen += health.notes[SEEN]
        excess_db += weight * health.notes[EXCESS_DB]
    names = list(dict.fromkeys(NAMES))
    votes = votes @ np.equal.outer(NAMES, names)
    rows = []
    for ap, (ap_id, vote) in enumerate(zip(ap_ids, votes, strict=True)):
        row: Row = {"ap": ap_id, "state": "unknown", "probability": 1.0}
        if seen[ap] >= ENOUGH_SEEN:
            row |= {"state": names[vote.argmax()], "probability": float(vote.max() / vote.sum())}
        if row["state"] == "shifted":
            row["shift_db"] = round(float(excess_db[ap] / vote.sum()), 1)
        rows.append(row)
    return rows
