"""`Atlas`: all that `fit` learns about a site."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats, Ints
from .grid import BLOCK, MOVES
from .radio_map import RadioMap, Twins, sure_readings
from .spots import Moves
from .summary import Cells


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
        """Raise ValueError unless every index is in range, since kernels do not check theirs."""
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
        ]
        if moves:
            shapes += [(each, moves.start.shape) for each in moves[:3]]
            ranges += [(each, 0, count - grid) for each in moves[:2]]
        if any(array.shape != shape for array, shape in shapes) or any(
            ((numbers < low) | (numbers >= high)).any() for numbers, low, high in ranges
        ):
            raise ValueError("its radio map is inconsistent")
