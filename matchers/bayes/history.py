"""`History`: a belief about the access points that also keeps when each was at fault."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .arrays import Floats
from .evidence import HEALTHY, NAMES
from .health import EXCESS_DB, EXCESS_WEIGHT, SEEN, Doubt, Health
from .likelihood import SHIFT
from .swaps import Swaps
from .verdicts import ENOUGH_SEEN, Row

_BRIEF = 5  # scans; a recovery that is no longer does not end a spell
_MUTE = ("silent", "stuck")  # states whose readings say nothing of the place


@dataclass
class _Spell:
    """Scans `start` to `stop`, in which an access point was not healthy. `depth` is in nats."""

    start: int
    stop: int | None = None
    depth: float = 0.0
    deepest: int = 0
    scans_by_state: Counter[str] = field(default_factory=Counter)
    shift_db: float = 0.0

    def row(self) -> Row:
        state = self.scans_by_state.most_common(1)[0][0]
        shift_db = round(self.shift_db, 1) if state == "shifted" else None
        return {"state": state, "start": self.start, "stop": self.stop, "shift_db": shift_db}


class History(Health):
    def __init__(self, surveyed_share: Floats, weak_dbm: float, doubt: Doubt) -> None:
        super().__init__(surveyed_share, weak_dbm, doubt)
        self._spells: list[list[_Spell]] = [[] for _ in surveyed_share]
        self._ill = np.zeros(len(surveyed_share), bool)
        self._swaps, self._shares = Swaps(surveyed_share), surveyed_share

    def take_in(
        self, rssi_dbm: Floats, last_dbm: Floats, expected: Floats, offset_db: float, answer: Floats
    ) -> None:
        super().take_in(rssi_dbm, last_dbm, expected, offset_db, answer)
        self._swaps.take_in(
            rssi_dbm - np.float32(offset_db),
            self.assumed[SHIFT],
            expected,
            self.novelty,
            self.scans - 1,
        )
        ill = self.odds[:, HEALTHY] < 0
        for ap in np.flatnonzero(ill | self._ill).tolist():
            self._follow(ap, self._spells[ap])
        self._ill = ill

    def _follow(self, ap: int, spells: list[_Spell]) -> None:
        state, depth = self.odds[ap].argmax(), -float(self.odds[ap, HEALTHY])
        if not self._ill[ap]:
            start = int(self.since[ap, state])
            if spells and start <= (spells[-1].stop or 0) + _BRIEF:
                spells[-1].stop = None
            else:
                spells.append(_Spell(start))
        spell = spells[-1]
        if depth >= spell.depth:
            spell.depth, spell.deepest = depth, self.scans
            spell.shift_db = float(self.notes[EXCESS_DB, ap])
        if depth > 0:
            spell.scans_by_state[NAMES[state]] += 1
        elif spell.depth >= -self.floor:
            spell.stop = spell.deepest
        else:  # it did not earn the second change that its end would be
            spells.pop()

    def rows(self, ap_ids: Sequence[str], row_of: Sequence[int]) -> list[Row]:
        """One for each spell, and for each access point that had none.

        `row_of` has the caller's number for each scan that was taken in.
        """
        lasting = {ap: self._spells[ap][-1].row()["state"] for ap in np.flatnonzero(self._ill)}
        mute = {int(ap) for ap, state in lasting.items() if state in _MUTE}
        rows, swapped = [], self._swaps.found(mute)
        for ap, ap_id in enumerate(ap_ids):
            spells = (spell.row() for spell in self._spells[ap])
            # Scans that linger where the map is wrong look just like a change of level that passed.
            found = [row for row in spells if row["stop"] is None or row["state"] in _MUTE]
            if ap in swapped:
                other, start = swapped[ap]
                # Each one's own spell dates it better: the pair shows only once it is distrusted.
                starts = [self._spells[each][-1].start for each in (ap, other) if self._ill[each]]
                start = max(starts, default=start)
                found = [row for row in found if row["stop"] and row["stop"] <= start]
                found.append({"state": "moved", "start": start, "swapped_with": ap_ids[other]})
            seen = self.notes[SEEN, ap] >= ENOUGH_SEEN and self.notes[EXCESS_WEIGHT, ap] > 0
            for row in found or [{"state": "healthy" if seen else "unknown"}]:
                ends = [end for end in ("start", "stop") if row.get(end) is not None]
                row |= {end: row_of[min(row[end], len(row_of) - 1)] for end in ends}
                rows.append({"ap": ap_id, "survey_share": round(float(self._shares[ap]), 4)} | row)
        return rows
