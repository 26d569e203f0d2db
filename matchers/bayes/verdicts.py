"""Beliefs about access points as rows that people and programs can read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .evidence import HEALTHY, NAMES
from .health import EXCESS_DB, LATELY, SEEN, Health

Row = dict[str, Any]
_BRIEF = 5  # scans; a recovery that is no longer does not end a spell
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
    names = list(dict.fromkeys(NAMES))
    votes = votes @ np.equal.outer(NAMES, names)
    rows = []
    for ap, (ap_id, vote) in enumerate(zip(ap_ids, votes, strict=True)):
        row: Row = {"ap": ap_id, "state": "unknown", "probability": 1.0}
        if seen[ap] >= _ENOUGH_SEEN:
            row |= {"state": names[vote.argmax()], "probability": float(vote.max() / vote.sum())}
        if row["state"] == "shifted":
            row["shift_db"] = round(float(excess_db[ap] / vote.sum()), 1)
        rows.append(row)
    return rows


@dataclass
class _Spell:
    """Scans `start` to `stop`, in which an access point was not healthy. `depth` is in nats."""

    start: int
    stop: int | None = None
    depth: float = 0.0
    deepest: int = 0
    scans_by_state: Counter[str] = field(default_factory=Counter)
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
            state, depth = health.odds[ap].argmax(), -float(health.odds[ap, HEALTHY])
            spells = self._spells.setdefault(ap, [])
            if not self._ill[ap]:
                start = int(health.since[ap, state])
                if spells and start <= (spells[-1].stop or 0) + _BRIEF:
                    spells[-1].stop = None
                else:
                    spells.append(_Spell(start))
            spell = spells[-1]
            if depth >= spell.depth:
                spell.depth, spell.deepest = depth, health.scans
                spell.shift_db = float(health.notes[EXCESS_DB, ap])
            if ill[ap]:
                spell.scans_by_state[NAMES[state]] += 1
            elif spell.depth >= -health.floor:
                spell.stop = spell.deepest
            else:  # it did not earn the second change that its end would be
                spells.pop()
        self._ill = ill

    def rows(self, ap_ids: Sequence[str]) -> list[Row]:
        """One for each spell, and one for each access point that had none."""
        rows: list[Row] = []
        for ap, ap_id in enumerate(ap_ids):
            spells = self._spells.get(ap, [])
            if not spells:
                seen = self._health.notes[SEEN, ap] >= _ENOUGH_SEEN
                rows.append({"ap": ap_id, "state": "healthy" if seen else "unknown"})
            for spell in spells:
                state = spell.scans_by_state.most_common(1)[0][0]
                row = {"ap": ap_id, "state": state, "start": spell.start, "stop": spell.stop}
                rows.append(
                    row | {"shift_db": round(spell.shift_db, 1) if state == "shifted" else None}
                )
        return rows
