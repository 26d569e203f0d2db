"""`Atlas`: all that `fit` learns about a site."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats, Ints
from .grid import BLOCK, MOVES
from .radio_map import CHANCE, MEAN, SHARPNESS, RadioMap, Twins, sure_readings
from .spots import Moves
from .summary import Cells

_VAST, _TINY, _CERTAIN = 1e30, 1e-30, 1.001


@dataclass(frozen=True)
class Atlas:
    """The cells are those of the grid, which has `links`, and then any spots, which have `moves`.

    Each of the two runs is padded to whole blocks with cells whose `prior` is 0. `ease` is 1 in a
    grid cell amid the survey. `cells` are measured from `origin`, which is None where the survey
    has only labels. A storey is a row of `floors` and `buildings`.
    """

    radio: RadioMap
    twins: Twins
    cells: Cells
    prior: Floats
    ease: Floats
    links: Ints
    moves: Moves | None
    climbs_per_s: float
    offset_variance: float
    surveyed_share: Floats
    origin: Floats | None
    floors: Floats | None
    buildings: np.ndarray | None
    labels: np.ndarray | None

    @cached_property
    def sure(self) -> Floats:
        return sure_readings(self.radio, self.twins.heard_weight)

    def check(self) -> None:
        """Raise ValueError unless every number is in range, since kernels do not check indices.

        They also take indices from sums of chances, which a NaN would spoil.
        """
        radio, twins, cells, moves = self.radio, self.twins, self.cells, self.moves
        count, aps, grid = len(self.prior), len(self.surveyed_share), len(self.links)
        shapes = [
            *((each, (count,)) for each in (radio.expected, *cells[:4])),
            (radio.slots, (count / BLOCK, aps)),
            (radio.values, (len(radio.values), 3, BLOCK)),
            (twins.starts, (aps + 1,)),
            (twins.heard_weight, (aps,)),
            (twins.likeness, twins.others.shape),
            (self.links, (min(grid, count), len(MOVES))),
            (self.ease, (min(len(self.ease), grid),)),
            *((a, cells.building.shape) for a in (self.floors, self.buildings) if a is not None),
            *([] if self.labels is None else [(self.labels, (cells.labels,))]),
        ]
        ranges = [
            (radio.slots, 0, len(radio.values)),
            (twins.starts, 0, len(twins.others) + 1),
            (twins.others, 0, aps),
            (cells.storey, 0, len(cells.building)),
            (cells.label, 0, cells.labels),
            (self.links[:, :4], -1 - len(self.ease), len(self.ease)),
            (self.links[:, 4:], -1, len(self.ease)),
            (np.flatnonzero(self.prior[:grid]), 0, len(self.ease)),
            *(
                (a, -_VAST, _VAST)
                for a in (cells.x, cells.y, radio.values[:, MEAN], radio.weak_dbm)
            ),
            *((a, 0, _VAST) for a in (radio.expected, cells.spacing_m, self.offset_variance)),
            *((a, 0, _CERTAIN) for a in (self.prior, self.ease, radio.values[:, CHANCE])),
            *((a, 0, _CERTAIN) for a in (twins.likeness, twins.heard_weight, self.surveyed_share)),
            (radio.values[:, SHARPNESS], _TINY, _VAST),
            (self.prior[: grid or count].sum(), _TINY, _CERTAIN),
        ]
        if moves:
            shapes += [(each, moves.start.shape) for each in moves[:3]]
            spots = int(np.count_nonzero(self.prior[grid:]))
            ranges += [(each, 0, spots) for each in moves[:2]]
            ranges += [(moves.chance, 0, _CERTAIN), (moves.lingering, 0, 1), (spots, 1, _VAST)]
        if any(array.shape != shape for array, shape in shapes) or not all(
            np.all((numbers >= low) & (numbers < high)) for numbers, low, high in ranges
        ):
            raise ValueError("its radio map is inconsistent")
