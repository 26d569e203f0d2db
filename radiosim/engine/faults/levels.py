"""Faults that make signals stronger or weaker."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import Field, model_validator

from radiosim.common.errors import InputError
from radiosim.common.schema import Number
from radiosim.engine.batch import Batch
from radiosim.engine.clock import Period
from radiosim.engine.faults.base import Decibels, Fault, Injection, Kind, Mask
from radiosim.engine.places import Region, floor_or_lowest
from radiosim.engine.roster import Units
from radiosim.site.lengths import FloorNumber, Point

_Floats = NDArray[np.float64]
_Loss = Annotated[Number, Field(ge=0, le=200)]
_DOOR_REACH_M = 1.0


class Power(Fault):
    """A step of `change_db`."""

    kind: Kind = "power"
    change_db: Decibels

    def apply(self, batch: Batch, active: Mask, injection: Injection) -> None:
        batch.rssi_dbm[active] += self.change_db


class Drift(Fault):
    """A steady change that reaches `change_db` after `over_s`, and stays there."""

    kind: Kind = "drift"
    change_db: Decibels
    over_s: Period

    def apply(self, batch: Batch, active: Mask, injection: Injection) -> None:
        progress = np.clip((batch.time_s - injection.start_s) / self.over_s, 0, 1)
        batch.rssi_dbm += active * (self.change_db * progress).astype(np.float32)[:, None]


class _InTheWay(Fault):
    on_all_by_default = True
    needs_simulation = True


class Obstacle(_InTheWay):
    """A panel, or a door that is shut, takes `loss_db` from each link that crosses it."""

    kind: Kind = "obstacle"
    from_: Point | None = Field(None, alias="from")
    to: Point | None = None
    door: Point | None = None
    floor: FloorNumber | None = None
    loss_db: _Loss = 6.0

    @model_validator(mode="after")
    def _one_line(self) -> Self:
        if not (self.from_ is None) == (self.to is None) == (self.door is not None):
            raise ValueError("give either from and to, or door")
        if self.door is None and self.from_ == self.to:
            raise ValueError("from and to should differ")
        return self

    def prepare(self, injection: Injection) -> Units:
        floor = floor_or_lowest(injection.plan, self.floor)
        ends = (*(self.from_ or ()), *(self.to or ()))
        if self.door:
            doors = np.reshape([door.ends for door in injection.plan.storey(floor).doors], (-1, 4))
            away_m = shapely.distance(
                shapely.linestrings(doors.reshape(-1, 2, 2)), shapely.Point(self.door)
            )
            if not (away_m <= _DOOR_REACH_M).any():
                raise InputError(
                    f"there is no door within {_DOOR_REACH_M:g} m of {list(self.door)}"
                )
            ends = tuple(doors[away_m.argmin()])
        injection.memory |= {"floor": floor, "ends": np.reshape(ends, (2, 2))}
        return {}

    def apply(self, batch: Batch, active: Mask, injection: Injection) -> None:
        links, start, span = _links(batch, active, injection.memory["floor"])
        crossed = _crossing(start, span, *injection.memory["ends"])
        batch.rssi_dbm[links] -= np.where((crossed >= 0) & (crossed <= 1), self.loss_db, 0)


class Crowd(_InTheWay):
    """People in a region take `loss_db_per_m` from each link, for its length among them."""

    region_picks_aps = False

    kind: Kind = "crowd"
    region: Region
    loss_db_per_m: _Loss = 1.0

    def prepare(self, injection: Injection) -> Units:
        for floor, shape in self.region.shapes(injection.plan).items():
            rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
            for number in injection.plan.floors if floor is None else [floor]:
                injection.memory[number] = [shapely.get_coordinates(ring) for ring in rings]
        return {}

    def apply(self, batch: Batch, active: Mask, injection: Injection) -> None:
        for floor, rings in injection.memory.items():
            links, start, span = _links(batch, active, floor)
            inside = np.zeros(span.shape[1])
            for ring in rings:
                for a, b in pairwise(ring):
                    # The line is inside from each edge where it enters to the one where it leaves.
                    leaves = np.sign(span[0] * (b[1] - a[1]) - span[1] * (b[0] - a[0]))
                    inside += leaves * np.nan_to_num(np.clip(_crossing(start, span, a, b), 0, 1))
            batch.rssi_dbm[links] -= self.loss_db_per_m * inside * np.hypot(*span)


def _links(batch: Batch, active: Mask, floor: int) -> tuple[Mask, _Floats, _Floats]:
    """The active links with both ends on a floor; their starts and spans, (2, links)."""
    links = active & (batch.place[:, 2:] == floor) & (batch.source[..., 2] == floor)
    rows = np.nonzero(links)[0]
    start = np.array([batch.place[rows, 0], batch.place[rows, 1]])
    return (
        links,
        start,
        np.array([batch.source[..., 0][links], batch.source[..., 1][links]]) - start,
    )


def _crossing(start: _Floats, span: _Floats, a: _Floats, b: _Floats) -> _Floats:
    """Where each link's line crosses a to b, in lengths of the link; NaN if it does not."""
    (ax, ay), (bx, by) = a[:, None] - start, b[:, None] - start
    a_side, b_side = span[0] * ay - span[1] * ax, span[0] * by - span[1] * bx
    crosses = (a_side > 0) != (b_side > 0)
    return (ax * by - ay * bx) / np.where(crosses, b_side - a_side, np.nan)
