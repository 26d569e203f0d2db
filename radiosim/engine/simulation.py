"""`Simulation`: the one object that a user drives."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import simpy

from radiosim.common.documents import Document
from radiosim.common.errors import InputError
from radiosim.common.files import PathLike, together
from radiosim.engine.attachment import Attachment, Tracks
from radiosim.engine.clock import MAX_TIME_S, TICK_S, At, tidy
from radiosim.engine.events import Event, LoggedTrace, write_events
from radiosim.engine.faults.base import Fault
from radiosim.engine.faults.kinds import as_fault
from radiosim.engine.injector import Injector
from radiosim.engine.people import People
from radiosim.engine.recorder import Recorder
from radiosim.engine.roster import Roster
from radiosim.engine.states import AccessPointState, states_at
from radiosim.engine.walkers import Walkers
from radiosim.site import Floorplan, load_floorplan
from radiosim.traces import Trace

if TYPE_CHECKING:
    from radiosim.engine.scenario import Scenario

MAX_SCANS = 1_000_000_000
MAX_READINGS = 20_000_000_000  # scans times access points
MAX_KEPT_BYTES = 8 * 2**30


class Simulation:
    """People scanning in a building. `env` is the SimPy environment, open to further processes.

    With `keep=False` scans go only to callbacks and streams, and memory does not grow.
    """

    def __init__(self, plan: Floorplan | PathLike, seed: int = 0, *, keep: bool = True) -> None:
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed should be a whole number, 0 or more (found {seed!r})")
        self.plan, self.seed = load_floorplan(plan), int(seed)
        if not self.plan.access_points:
            raise InputError(f"{self.plan.name} has no access points, so there is nothing to scan")
        self.env = simpy.Environment()
        self._roster = Roster({ap.id: ap for ap in self.plan.access_points})
        self._injector = Injector(self.env, self._roster, self.plan, self.seed)
        self._recorder = Recorder(self.plan, self._roster, self._injector)
        self._people = People(self.env, self.plan, self.seed, self._recorder)
        self._kept: list[Trace] | None = [] if keep else None
        self._recorder.sinks.append(self._keep)
        self._is_running = False

    @property
    def now(self) -> float:
        return float(tidy(self.env.now))

    @property
    def ap_ids(self) -> tuple[str, ...]:
        """The plan's access points, then those that faults add."""
        return self._roster.ids

    def add_walkers(self, count: int | Walkers = 1, **keys: Any) -> list[str]:
        """Add people, with the keys of a scenario's `walkers:`. Returns their device ids."""
        if not isinstance(count, Walkers):
            count = Document({"count": count} | keys, "walkers").parse(Walkers)
        start_s = self.now if count.start_s is None else tidy(count.start_s)
        if start_s < self.now:
            raise InputError(f"walkers: start_s {start_s:.15g} is in the past; {self._clock()}")
        return self._people.add_walkers(count, start_s)

    def add_surveyor(self) -> float:
        """Start the plan's survey, before anything else. Returns the time at which it is done."""
        return self._people.add_surveyor()

    def inject(self, fault: Fault | Mapping[str, Any]) -> str:
        """Start a fault now, or at its `start_s`. Returns its name, for `clear`."""
        fault = as_fault(fault)
        start_s = self._open_s() if fault.start_s is None else tidy(fault.start_s)
        if start_s < self._open_s():
            named = fault.name or fault.kind + (f" on {', '.join(fault.ap)}" if fault.ap else "")
            raise InputError(f"{named}: start_s {start_s:.15g} is in the past; {self._clock()}")
        if start_s > MAX_TIME_S:
            raise InputError(f"{fault.kind}: start_s is beyond the limit of {MAX_TIME_S:g} s")
        return self._injector.inject(fault, start_s).name

    def clear(self, name: str | None = None) -> None:
        """End a fault now, or all of them. One that has not started never will."""
        for each in self._injector.injections if name is None else [name]:
            self._injector.clear(each, self._open_s())

    def run(self, until: float | simpy.Event) -> None:
        """Run up to a time, leaving the scans due at that instant for later; or to an event."""
        if self._is_running:
            # SimPy drops a process that an exception passes through, so scans would go missing.
            raise InputError("this simulation is running, or a run of it was cut short by an error")
        if not isinstance(until, simpy.Event):
            self.check(until)
            until = At(self.env, tidy(until))
        self._is_running = True
        self.env.run(until)
        self._is_running = False

    def check(self, until: float) -> None:
        """Refuse a time that is past, or a run up to it that would exceed a limit."""
        if not self.now <= tidy(until) <= MAX_TIME_S:
            raise InputError(
                f"until should be from {self.now:.15g} to {MAX_TIME_S:g} s (found {until})"
            )
        self._injector.check_size(until)
        scans = self._people.scans(until)
        if scans > MAX_SCANS:
            raise InputError(f"this would make {scans:,.0f} scans; the limit is {MAX_SCANS:,}")
        if scans * len(self._roster.keys) > MAX_READINGS:
            raise InputError(
                f"this would make {scans:,.0f} scans of {len(self._roster.keys):,} access points; "
                f"the limit is {MAX_READINGS:,} readings"
            )
        if self._kept is not None and scans * (4 * len(self._roster.keys) + 64) > MAX_KEPT_BYTES:
            raise InputError(
                f"{scans:,.0f} scans would take over {MAX_KEPT_BYTES // 2**30} GB of memory; "
                "write them to a file as they are made"
            )

    def trace(self) -> LoggedTrace:
        """Every scan so far, in time order, with the event log as `.events`."""
        if self._kept is None:
            raise InputError("this simulation was made with keep=False, so it holds no trace")
        self.flush()
        whole = Trace.concat([self._recorder.evaluate([]), *self._kept])
        return LoggedTrace(ap_ids=whole.ap_ids, **whole.columns(), events=self.events())

    def events(self) -> tuple[Event, ...]:
        """What has failed so far, and when."""
        return self._injector.events(self._open_s())

    def flush(self) -> None:
        """Evaluate the scans that are waiting for a batch to fill."""
        self._recorder.flush()

    def on_batch(self, callback: Callable[[Trace], object]) -> None:
        """From now on, call back with each batch of scans once it is evaluated."""
        self.flush()
        self._recorder.sinks.append(callback)

    def on_scan(self, callback: Callable[[Trace], object]) -> None:
        """From now on, call back with each scan, a one-row trace, at the time when it is made."""
        self.on_batch(lambda batch: [callback(batch.take([row])) for row in range(len(batch))])
        self._recorder.eager = True

    def attach(self, model: Tracks) -> Attachment:
        """Locate each scan as it is made, with a fitted model."""
        attachment = Attachment(self.env, model)
        self.on_scan(attachment.update)
        return attachment

    @contextmanager
    def streaming(self, path: PathLike) -> Iterator[None]:
        """Write the scans made within the block to a file, and the event log beside it."""
        from radiosim.traces import trace_writer

        with ExitStack() as writer:
            write = writer.enter_context(trace_writer(path))
            self.on_batch(write)
            self._roster.closed_by = str(path)
            try:
                write(self._recorder.evaluate([]))
                yield
                self.flush()
            finally:
                self._roster.closed_by = ""
                self._recorder.sinks.remove(write)
            with together():  # a trace beside an older run's log would be scored wrongly
                writer.close()
                write_events(path, self.events())

    def positions(self) -> dict[str, tuple[float, float, int]]:
        """x, y and floor of each device that is present now."""
        self.flush()
        now = np.array([self.now])
        present = [each for each in self._recorder.devices if each.start_s <= now[0] < each.end_s]
        places = {each.id: each.track.at(now)[0].tolist() for each in present}
        return {device: (x, y, int(floor)) for device, (x, y, floor) in places.items()}

    def access_points(self) -> dict[str, AccessPointState]:
        """The state now of each access point, those that faults add among them."""
        return states_at(self._open_s(), self._roster, self._injector)

    def scenario(self) -> "Scenario":
        """What has happened so far, as a scenario that gives the same trace and the same log."""
        from radiosim.engine.scenario import Scenario

        faults = tuple(each.as_run() for each in self._injector.injections.values())
        people = self._people
        return Scenario(self.plan, self.seed, self._open_s(), people.surveys, people.groups, faults)

    def _open_s(self) -> float:
        """The earliest time that a change can still reach: now, unless scans were made just now."""
        return max(self.now, tidy(self._recorder.last_scan_s + TICK_S))

    def _clock(self) -> str:
        return f"the simulation is at {self._open_s():.15g} s"

    def _keep(self, batch: Trace) -> None:
        if self._kept is not None:
            self._kept.append(batch)
