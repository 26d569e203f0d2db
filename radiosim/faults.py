"""The kinds of fault, so that `from radiosim.faults import Outage` works."""

from radiosim.engine.faults import *  # noqa: F403
from radiosim.engine.faults import __all__ as __all__
