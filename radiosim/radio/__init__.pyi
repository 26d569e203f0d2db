from .channel import Channel as Channel
from .empirical import LogDistance as LogDistance
from .empirical import MultiWall as MultiWall
from .interface import Field as Field
from .interface import Gain as Gain
from .interface import PropagationModel as PropagationModel
from .raytrace import RayTrace as RayTrace
from .slabs import slab as slab
