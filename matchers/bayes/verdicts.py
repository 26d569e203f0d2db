"""Beliefs about access points as rows that people and programs can read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .health import EXCESS_DB, HEALTHY, LATELY, NAMES, SEEN, SHIFTED, Health

Row = dict[str, Any]
_ENOUGH_SEEN = 3.0  # scans that heard an access point, or should have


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
    votes[:, SHIFTED], votes[:, SHIFTED + 1 :] = votes[:, SHIFTED:].sum(axis=1), 0
    rows = []
    for ap, (ap_id, vote) in enumerate(zip(ap_ids, votes, strict=True)):
        row: Row = {"ap": ap_id, "state": "unknown", "probability": 1.0}
        if seen[ap] >= _ENOUGH_SEEN:
            row |= {"state": NAMES[vote.argmax()], "probability": float(vote.max() / vote.sum())}
        if row["state"] == "shifted":
            row["shift_db"] = round(float(excess_db[ap] / vote.sum()), 1)
        rows.append(row)
    return rows


@dataclass
class _Spell:
    """Scans `start` to `stop`, in which an access point was not healthy."""

    start: int
    stop: int | None = None
    scans_by_state: np.ndarray = field(default_factory=lambda: np.zeros(len(NAMES)))
    shift_db: float = 0.0


class History:
    """The spells of ill health that one `Health` goes through. Call `look` after each scan."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._spells: dict[int, list[_Spell]] = {}
        self._ill = np.zeros(len(health.odds), bool)

    def look(self) -> None:
        health = self._health
        ill = health.odds[:, HEALTHY] < 0
        for ap in np.flatnonzero(ill | self._ill).tolist():
            state = health.odds[ap].argmax()
            spells = self._spells.setdefault(ap, [])
            if not self._ill[ap]:
                spells.append(_Spell(int(health.since[ap, state])))
            if ill[ap]:
                spells[-1].scans_by_state[min(state, SHIFTED)] += 1
                spells[-1].shift_db = float(health.notes[EXCESS_DB, ap])
            else:
                spells[-1].stop = max(int(health.since[ap, HEALTHY]), spells[-1].start)
        self._ill = ill

    def rows(self, ap_ids: Sequence[str]) -> list[Row]:
        """One for each spell, and one for each access point that had none."""
        rows = []
        for ap, ap_id in enumerate(ap_ids):
            spells = self._spells.get(ap, [])
            if not spells:
                seen = self._health.notes[SEEN, ap] >= _ENOUGH_SEEN
                rows.append({"ap": ap_id, "state": "healthy" if seen else "unknown"})
            for spell in spells:
                state = NAMES[spell.scans_by_state.argmax()]
                shift_db = round(spell.shift_db, 1) if state == "shifted" else None
                rows.append(
                    {
                        "ap": ap_id,
                        "state": state,
                        "start": spell.start,
                        "stop": spell.stop,
                        "shift_db": shift_db,
                    }
                )
        return rows
