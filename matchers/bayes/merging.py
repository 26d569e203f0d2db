"""Which of a survey's scans were taken at one place."""

import numpy as np

from .arrays import Floats, Ints
from .places import MERGED_WITHIN_M, STOREYS_APART, centres, gap_m

_HUDDLE_M, _HUDDLES_APART = 1.5, 3.0  # a huddle's rms radius, and how much it must widen the gap


def merge_near(at: Floats) -> Ints:
    """The place of each scan. A survey taken on the move gives a place every half metre."""
    squares = np.round((at - at.min(axis=0)) / [MERGED_WITHIN_M, MERGED_WITHIN_M, 1])
    _, first, place = np.unique(squares, axis=0, return_index=True, return_inverse=True)
    return _huddles(at[first])[place.ravel()]


def _huddles(at: Floats) -> Ints:
    """A number for each point, shared within each huddle if the survey is made of huddles.

    Positions that scatter about a few far-apart stops would otherwise pass for a fine survey, with
    nothing mapped between the stops and a radius that is far too small.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    pairs = KDTree(at * STOREYS_APART).query_pairs(_HUDDLE_M, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(at), len(at)))
    group = connected_components(links, directed=False)[1]
    squares_m2 = ((at - centres(at, group)[group]) ** 2).sum(axis=1)
    close = (np.bincount(group, squares_m2) < np.bincount(group) * _HUDDLE_M**2)[group]
    if close.mean() > 0.5:
        # Huddles that touch are parted by a coarse lattice.
        squares = np.where(close[:, None], 0, at[:, :2] // (2 * _HUDDLE_M))
        merged = np.unique(np.c_[group, squares], axis=0, return_inverse=True)[1].ravel()
        if gap_m(centres(at, merged)) > _HUDDLES_APART * gap_m(at):
            return merged
    return np.arange(len(at))
