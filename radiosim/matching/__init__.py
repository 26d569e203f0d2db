"""The matcher contract, pipelines, the registry, conformance checks and model files."""

from radiosim.matching.contract import Matcher, Memory, Step, TrackingMatcher

__all__ = ["Matcher", "Memory", "Step", "TrackingMatcher"]
