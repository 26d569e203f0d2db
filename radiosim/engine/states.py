"""What the faults that are on have made of each access point."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiosim.engine.batch import Batch
from radiosim.engine.faults.base import Stage
from radiosim.engine.injector import Injector
from radiosim.engine.roster import Roster
from radiosim.site import AccessPoint


class AccessPointState(NamedTuple):
    """Where an access point is now, whether it transmits, and the names of its active faults."""

    access_point: AccessPoint
    on_air: bool
    faults: tuple[str, ...]


def states_at(time_s: float, roster: Roster, injector: Injector) -> dict[str, AccessPointState]:
    # The faults themselves know where they put things: show them one scan, and see.
    levels, zero = np.zeros((1, len(roster.ids)), np.float32), np.zeros(1, np.intp)
    scan = (np.array([time_s]), zero, zero.view(np.uint64), roster.places[:1], np.zeros(1))
    probe = Batch(roster, *scan, levels)
    injector.apply(probe, Stage.SOURCE)
    on_air = dict(zip(roster.ids, probe.on_air[0].tolist(), strict=True))
    faults: dict[str, list[str]] = {ap_id: [] for ap_id in roster.ids}
    for injection, ap_id in injector.active(time_s):
        faults[ap_id].append(injection.name)
        on_air[ap_id] &= not injection.fault.silences
    return {
        ap.id: AccessPointState(
            replace(ap, x=x, y=y, floor=int(floor)), on_air[ap.id], tuple(faults[ap.id])
        )
        for ap, (x, y, floor) in zip(roster.units.values(), probe.source[0].tolist(), strict=True)
        if ap
    }
