from .access_points import AccessPoint as AccessPoint
from .access_points import off_wall as off_wall
from .floorplan import Floorplan as Floorplan
from .floorplan import load_floorplan as load_floorplan
from .materials import Material as Material
from .storey import Area as Area
from .storey import Storey as Storey
from .walls import Wall as Wall
