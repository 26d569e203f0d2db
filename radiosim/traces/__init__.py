"""Scans, their truth and estimates of it; reading, writing and auditing them."""

from radiosim.traces.estimates import Estimates
from radiosim.traces.scans import Scans
from radiosim.traces.trace import Trace

__all__ = ["Estimates", "Scans", "Trace"]
