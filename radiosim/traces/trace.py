"""`Trace`: scans with the truth beside them, simulated or measured."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from radiosim.common.errors import InputError
from radiosim.traces.scans import Readings, Scans


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trace(Readings):
    """One row per scan. `x` and `y` are metres; `floor` is a whole number held as a float."""

    x: NDArray[np.float64] | None = None
    y: NDArray[np.float64] | None = None
    floor: NDArray[np.float64] | None = None
    label: NDArray[np.object_] | None = None
    building: NDArray[np.object_] | None = None
    point: NDArray[np.object_] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._conform(len(self), ("x", "y", "floor"), ("label", "building", "point"))

    def scans(self) -> Scans:
        """The same rows without the truth."""
        return Scans(**{field.name: getattr(self, field.name) for field in fields(Scans)})

    @property
    def xy(self) -> NDArray[np.float64]:
        """True positions, (scans, 2)."""
        if self.x is None or self.y is None:
            raise InputError("this needs positions, and the data has no x and y columns")
        return np.column_stack([self.x, self.y])

    def places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Group rows by where they were taken: position, else label, with floor and building.

        Returns the first row of each place (places,), and the place of each row (scans,).
        """
        where = [self.label] if self.x is None else [self.x, self.y]
        columns = [column for column in (*where, self.floor, self.building) if column is not None]
        if where[0] is None:
            raise InputError("this needs positions or labels, and the data has neither")
        place = np.zeros(len(self), np.intp)
        for column in columns:
            values, code = np.unique(
                column.astype(str) if column.dtype == object else column, return_inverse=True
            )
            _, first, place = np.unique(
                place * len(values) + code, return_index=True, return_inverse=True
            )
        order = np.argsort(first)
        return first[order], np.argsort(order)[place]
