"""`raytrace`: the exact straight path, plus rays that bounce off walls, floor and ceiling."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from radiosim.radio.direct import Sightlines
from radiosim.radio.interface import Gain
from radiosim.radio.scattered import Scattered, Source
from radiosim.radio.slabs import slab
from radiosim.radio.vertical import Profile
from radiosim.site import AccessPoint, Floorplan

_COSINES = np.linspace(0, 1, 129)


class RayTrace:
    """A source on another floor is traced among the receiver's walls, behind the slabs between."""

    def __init__(self, plan: Floorplan, access_points: Sequence[AccessPoint], floor: int) -> None:
        storey = plan.storey(floor)
        known: dict[tuple[str, float], int] = {}
        made = ((wall.material, wall.thickness_m) for wall in storey.walls)
        self._kinds = np.array([known.setdefault(kind, len(known)) for kind in made], np.int32)

        @cache
        def tables(frequency_mhz: float) -> NDArray[np.float64]:
            # Vertical antennas meet a vertical wall as TE.
            pairs = np.empty((2, len(known), len(_COSINES)))
            for (name, thickness_m), kind in known.items():
                material = plan.materials[name]
                pairs[:, kind] = slab(material, thickness_m, frequency_mhz, _COSINES, "TE")
            return pairs

        profiles: dict[tuple[float, float, int], Profile] = {}
        self._sources = []
        for ap in access_points:
            if (mounting := (ap.frequency_mhz, ap.height_m, ap.floor)) not in profiles:
                profiles[mounting] = Profile(plan, ap, floor)
            reflected, transmitted = tables(ap.frequency_mhz)
            self._sources.append(Source(ap, reflected, transmitted, profiles[mounting]))
        self._sightlines = [Sightlines((ap.x, ap.y), storey.segments) for ap in access_points]
        self._scattered = Scattered(plan, floor, self._kinds, self._sources)

    def __call__(self, xy: NDArray[np.float64]) -> Gain:
        unbounced = np.empty((2, len(self._sources), len(xy)))
        x, y = xy.T.copy()
        for index, source in enumerate(self._sources):
            through = self._sightlines[index].transmission(xy, self._kinds, source.transmitted)
            length_m = np.sqrt((x - source.ap.x) ** 2 + (y - source.ap.y) ** 2)
            unbounced[:, index] = source.profile.gains(length_m) * through
        return Gain(self._scattered(xy) + unbounced[0].T, unbounced[1].T)
