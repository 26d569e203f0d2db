"""`Atlas`: all that `fit` learns about a site."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from radiosim import InputError, Trace

from . import spots
from .arrays import Floats, Ints
from .grid import BLOCK, MOVES, Grid, amid, lay_grid
from .mapping import Mapper
from .places import (
    Places,
    codes,
    coordinates,
    gap_m,
    gather,
    merge_near,
    offset_variance,
    without_device_offsets,
)
from .plans import Plan
from .radio_map import RadioMap, Twins, assemble
from .spots import Moves
from .summary import Cells

if TYPE_CHECKING:
    from radiosim.site import Floorplan

MAX_ACCESS_POINTS = 10_000
_ON_A_SPOT, _ON_A_WALKED_SPOT = 0.1, 0.99


@dataclass(frozen=True)
class Atlas:
    """The cells are those of the grid, which has `links`, and then any spots, which have `moves`.

    Each of the two runs is padded to whole blocks with cells whose `prior` is 0. `ease` is 1 in a
    grid cell amid the survey. A storey is a row of `floors` and `buildings`.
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


class Workings(NamedTuple):
    """What cross-validation needs of the fit: `place` and `rssi_dbm` are by survey scan."""

    mapper: Mapper
    prior_from: Callable[[Ints], Floats]
    places: Places
    place: Ints
    rssi_dbm: Floats


def chart(survey: Trace, floorplan: "Floorplan | None") -> tuple[Atlas, Workings | None]:
    """Every scan of the `survey` has heard something. There are no workings without a grid."""
    if len(survey.ap_ids) > MAX_ACCESS_POINTS:
        raise InputError(
            f"bayes takes up to {MAX_ACCESS_POINTS:,} access points "
            f"(found {len(survey.ap_ids):,}); leave out those that are seldom heard"
        )
    at, placed = coordinates(survey), survey.x is not None
    place = merge_near(at) if placed else spots.label_numbers(survey, at[:, 2])
    rssi_dbm = without_device_offsets(survey, place)
    if not placed:
        label, place = place, spots.cluster_labels(survey.replace(rssi_dbm=rssi_dbm), place)
    places = gather(rssi_dbm, at, place)
    first = np.unique(place, return_index=True)[1]
    plan = Plan(floorplan, places, survey.ap_ids) if floorplan and placed else None
    if placed:
        gap = gap_m(places.at)
        grid = lay_grid(places, gap, plan)
        both = np.vstack([places.at, grid.at])
        both = np.column_stack([both, _label_cells(survey, at, both, first, plan)[1]])
        mapper = Mapper(replace(places, at=both[: len(first)]), both[len(first) :], gap, plan)
        patches, twins, workings = (
            mapper.patches,
            mapper.twins,
            Workings(
                mapper,
                lambda kept: (
                    grid.prior if plan else amid(places.at[kept], grid.at, max(gap, grid.spacing_m))
                ),
                places,
                place,
                rssi_dbm,
            ),
        )
    else:
        grid = Grid(np.empty((0, 3)), np.empty(0), np.empty((0, len(MOVES)), np.int32), 0.0)
        patches, twins, workings = [], spots.measured_twins(rssi_dbm, places, place), None
    runs, priors, moves = [grid.at], [grid.prior / grid.prior.sum()], None
    if not placed or spots.worth_keeping(places):
        seen = spots.walked(survey, place)
        plausible = (
            spots.near_pairs(places.at, gap) if placed else spots.same_label_pairs(label[first])
        )
        moves = spots.learn_moves(
            seen,
            plausible,
            len(first),
            spots.lingering_share(survey, rssi_dbm - places.mean_dbm[place], place),
        )
        # Walks that keep coming back to the same few points show where devices will be.
        revisited = np.count_nonzero(seen[0] != seen[1]) > 3 * len(first)
        share = (_ON_A_WALKED_SPOT if revisited else _ON_A_SPOT) if placed else 1.0
        patches = [*patches, spots.measured_patch(places, len(_padded(grid.at)))]
        runs.append(places.at)
        priors = [priors[0] * (1 - share), np.full(len(first), share / len(first))]
    cells_at = np.vstack([_padded(run) for run in runs])
    storeys, storey = np.unique(cells_at[:, 2].round(6), return_inverse=True)
    floors, buildings = _named_storeys(survey, at, storeys)
    labels, cell_label = _label_cells(survey, at, cells_at, first, plan)
    origin = places.at[:, :2].mean(axis=0)
    atlas = Atlas(
        radio=assemble(patches, len(cells_at), twins, places.weak_dbm),
        twins=twins,
        cells=Cells(
            *np.array((cells_at[:, :2] - origin).T, np.float32, order="C"),
            storey.astype(np.int32),
            cell_label.astype(np.int32),
            np.zeros(len(storeys), np.intp) if buildings is None else codes(buildings)[1],
            1 if labels is None else len(labels),
            grid.spacing_m,
        ),
        prior=np.concatenate([_padded(each, 0) for each in priors]).astype(np.float32),
        ease=grid.prior.astype(np.float32),
        links=_padded(grid.links, -1),
        moves=moves,
        climbs_per_s=0.2 if plan and plan.has_stairs else 0.005,
        offset_variance=offset_variance(rssi_dbm, places, place),
        surveyed_share=places.heard.sum(axis=0) / len(survey),
        origin=origin if placed else None,
        floors=floors,
        buildings=buildings,
        labels=labels,
    )
    return atlas, workings


def _padded(rows: np.ndarray, value: int | None = None) -> np.ndarray:
    """Filled up to whole blocks with `value`, or with copies of the last row."""
    spare = np.repeat(rows[-1:], -len(rows) % BLOCK, axis=0)
    return np.concatenate([rows, spare if value is None else np.full_like(spare, value)])


def _named_storeys(
    survey: Trace, at: Floats, storeys: Floats
) -> tuple[Floats | None, np.ndarray | None]:
    """The floor and building of each storey. A plan may add floors that were not surveyed."""
    surveyed, rows = np.unique(at[:, 2], return_index=True)
    rows = rows[np.abs(storeys[:, None] - surveyed).argmin(axis=1)]
    floors = None if survey.floor is None else survey.floor[rows] + (storeys - at[rows, 2]).round()
    return floors, None if survey.building is None else survey.building[rows]


def _label_cells(
    survey: Trace, at: Floats, cells_at: Floats, first: Ints, plan: Plan | None
) -> tuple[np.ndarray | None, Ints]:
    """The plan's rooms where the survey uses their names, and else the nearest scan's label."""
    from scipy.spatial import KDTree

    if survey.label is None:
        return None, np.zeros(len(cells_at), np.intp)
    if survey.x is None:
        return codes(_padded(survey.label[first]))
    rows, apart = np.flatnonzero(survey.label != ""), [1, 1, 1e3]
    if not len(rows):
        return None, np.zeros(len(cells_at), np.intp)
    rows = rows[np.unique(at[rows], axis=0, return_index=True)[1]]
    labels = survey.label[rows[KDTree(at[rows] * apart).query(cells_at * apart)[1]]]
    if plan and (plan.label_at(at[rows]) == survey.label[rows]).mean() > 0.9:
        planned = plan.label_at(cells_at)
        labels = np.where(planned == "", labels, planned)
    return codes(labels)
