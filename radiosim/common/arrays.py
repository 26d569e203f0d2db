"""Index arithmetic that NumPy lacks."""

import numpy as np
from numpy.typing import NDArray


def run_offsets(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """0 to count - 1 for each of `counts`, joined."""
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
