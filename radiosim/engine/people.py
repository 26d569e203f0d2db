"""`People`: the SimPy processes that decide who scans when."""

from collections.abc import Iterator, Sequence
from math import inf

import simpy
from simpy.events import ProcessGenerator

from radiosim.common.counter import generator
from radiosim.common.errors import InputError
from radiosim.engine.clock import At, tidy
from radiosim.engine.device import Compass, Device, scan_times
from radiosim.engine.faults.base import ends_before_start
from radiosim.engine.phones import Phone
from radiosim.engine.recorder import Recorder
from radiosim.engine.surveyor import surveyor
from radiosim.engine.track import Track
from radiosim.engine.walkers import MAX_WALKERS, Walkers
from radiosim.site import Floorplan

MAX_WALKED_S = 1e10  # all walkers together; their paths cost time even between rare scans


class People:
    """`groups` are the walkers as added, each with the time at which it started."""

    def __init__(
        self, env: simpy.Environment, plan: Floorplan, seed: int, recorder: Recorder
    ) -> None:
        self.groups: tuple[Walkers, ...] = ()
        self.surveys = False
        self._env, self._plan, self._seed, self._recorder = env, plan, seed, recorder
        self._names: set[str] = set()
        self._rates: list[tuple[float, float, int, float]] = []  # start, end, devices, interval

    def add_walkers(self, walkers: Walkers, start_s: float) -> list[str]:
        from radiosim.engine.walks import plan_walk  # a survey needs no routing

        name = walkers.name or (f"walker{len(self.groups) + 1}" if self.groups else "walker")
        end_s = inf if walkers.end_s is None else tidy(walkers.end_s)
        if end_s < start_s:
            raise InputError(f"{name}: {ends_before_start(start_s, end_s)}")
        if name in self._names:
            raise InputError(f"there are walkers named {name!r} already")
        if (
            len(self._recorder.devices) + walkers.count > MAX_WALKERS
            or len(self.groups) >= MAX_WALKERS
        ):
            raise InputError(f"{name}: a run has at most {MAX_WALKERS:,} walkers")
        if walkers.steps and not self._recorder.has_steps and self._recorder.roster.closed_by:
            raise InputError(
                f"{name}: steps would be new columns; add them before streaming starts"
            )
        try:
            walk = plan_walk(self._plan, walkers)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        devices = []
        for number in range(1, walkers.count + 1):
            track = Track(walk(generator(self._seed, "walk", f"{name}-{number}")), start_s)
            devices.append(device := Device(f"{name}-{number}", self._seed, track, start_s, end_s))
            if walkers.steps or walkers.phone.body_loss_db:
                device.compass = Compass(device.random("compass"), walkers.steps)
        self._recorder.has_steps |= walkers.steps is not None
        self._names.add(name)
        self.groups += (walkers.model_copy(update={"start_s": start_s} if start_s else {}),)
        self._rates.append((start_s, end_s, walkers.count, walkers.scan_interval_s))
        # Devices that scan in step share one process.
        parties = [[each] for each in devices] if walkers.phone.jitter_s else [devices]
        for party in filter(None, parties):
            self._start(party, walkers.phone, scan_times(walkers, party[0]))
        return [device.id for device in devices]

    def add_surveyor(self) -> float:
        if self._recorder.devices or self._env.now or self._recorder.roster.closed_by:
            raise InputError("add the surveyor first: at time 0, before walkers and streaming")
        device, times, scans = surveyor(self._plan, self._seed)
        self.surveys = True
        self._rates.append((0.0, device.end_s, 1, device.end_s / scans))
        self._start([device], Phone(), times)
        return device.end_s

    def scans(self, until_s: float) -> float:
        """About how many scans there are up to a time."""
        spans = [(max(min(end, until_s) - start, 0), *rest) for start, end, *rest in self._rates]
        if sum(span_s * count for span_s, count, _ in spans) > MAX_WALKED_S:
            raise InputError(f"walkers times duration exceeds the limit of {MAX_WALKED_S:g} s")
        return sum(span_s * count / interval_s for span_s, count, interval_s in spans)

    def _start(
        self, party: Sequence[Device], phone: Phone, times: Iterator[tuple[float, bool]]
    ) -> None:
        first = len(self._recorder.devices)
        self._recorder.add(party, phone)
        self._env.process(self._scan(first, len(party), times, party[0].end_s))

    def _scan(
        self, first: int, count: int, times: Iterator[tuple[float, bool]], end_s: float
    ) -> ProcessGenerator:
        env, record = self._env, self._recorder.scan
        for number, (time_s, fresh) in enumerate(times):
            if time_s >= end_s:
                return
            yield At(env, time_s, turn=first)
            record(time_s, first, count, number, fresh)
