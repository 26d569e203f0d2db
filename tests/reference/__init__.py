from pathlib import Path

import numpy as np

from radiosim import load_floorplan

FOLDER = Path(__file__).parent


def reference(name):
    """A plan, points (n, 2), and Sionna RT's levels there (n, access points)."""
    table = np.genfromtxt(FOLDER / f"{name}.csv", delimiter=",", skip_header=1)
    return load_floorplan(FOLDER / f"{name}.yaml"), table[:, :2], table[:, 2:]
