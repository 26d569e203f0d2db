from hypothesis import strategies as st

from radiosim import Floorplan

# Slabs that neither reflect nor pass anything leave plain free space.
ABSORBER = {"absorber": {"loss_db": 200, "reflection_loss_db": 200}}
FREE_SPACE = {"floor": {"material": "absorber"}, "ceiling": {"material": "absorber"}}


def plan(ap=(0, 0), radio=(), materials=(), **keys):
    """A plan with one 20 dBm, 2.4 GHz source at the receiver's height, and no clutter."""
    source = {"id": "a", "at": ap, "height": 1.2, "power_dbm": 20, "frequency_mhz": 2400}
    keys.setdefault("walkable", [{"rect": [-20, -20, 20, 20]}])
    return Floorplan.from_dict(
        {
            "access_points": [source],
            "materials": ABSORBER | dict(materials),
            "radio": {"clutter_db_per_m": 0} | dict(radio),
        }
        | keys
    )


def wall(x0, y0, x1, y1, material="concrete", **keys):
    return {"from": [x0, y0], "to": [x1, y1], "material": material} | keys


coordinates = st.integers(8, 72).map(lambda eighths: eighths / 8)
segments = st.lists(
    st.tuples(coordinates, coordinates, coordinates, coordinates).filter(lambda s: s[:2] != s[2:]),
    min_size=1,
    max_size=8,
)
