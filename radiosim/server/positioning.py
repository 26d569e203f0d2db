"""`Positioning`: the server's work, apart from HTTP. It locates, stores, fits and forgets."""

import logging
import re
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from werkzeug.exceptions import Conflict

from radiosim.common.errors import InputError
from radiosim.matching import DEFAULT_MATCHER, Model, fit
from radiosim.server.health import beliefs
from radiosim.server.scans import PLACE, Scan, as_column
from radiosim.server.store import Row, Store
from radiosim.server.tracks import Estimate, Tracks
from radiosim.traces import Find3Scan, Trace, ap_key, find3_trace

if TYPE_CHECKING:
    from radiosim.site import Floorplan

# With no colon and no quotes, a spec can name neither a file nor a module to run.
_INSTALLED_ONLY = re.compile(r"[\w+(),=. \[\]-]*")
_FITTED_WITH = "fitted_with"


class Positioning:
    """Safe to call from many threads. `matcher` and `floorplan` are what `fit` uses."""

    def __init__(
        self,
        store: Store,
        model: Model | None = None,
        matcher: Any = None,
        floorplan: "Floorplan | None" = None,
    ) -> None:
        self.store = store
        self.floorplan = floorplan or (model.floorplan if model else None)
        self._matcher = matcher
        self._lock = threading.Lock()  # plugins need not be thread-safe
        self._fitting = threading.Lock()
        self._tracks = Tracks(None)
        self.fits = 0
        self.chance = 0.0  # that a blind guess among the model's labels, or places, is right
        if model is not None:
            self._use(model)
        elif (chosen := store.setting(_FITTED_WITH)) is not None:
            try:
                self.fit("" if matcher else chosen)
            except InputError as error:
                logging.getLogger("radiosim").warning("Starting with no model: %s", error)

    @property
    def model(self) -> Model | None:
        return self._tracks.model

    def record(self, scans: Sequence[Scan]) -> list[Estimate | Exception]:
        """Locate scans, and store them in one commit. One that fails gets its error instead."""
        outcomes: list[Estimate | Exception] = []
        located = []
        with self._lock:
            now_s = time.time()
            for scan in scans:
                try:
                    located.append((scan, self._tracks.locate(scan, now_s)))
                    outcomes.append(located[-1][1])
                except Exception as error:
                    outcomes.append(error)
            try:
                self.store.add(located, now_s)
            except Exception as error:
                return [error] * len(scans)
        return outcomes

    def forget(self, device: str) -> int:
        """Erase a device's track and scans. Returns the number of scans."""
        with self._lock:
            self._tracks.forget(device)
        return self.store.delete_device(device)

    def health(self) -> list[Row]:
        """For each access point of the model: the matcher's belief, and when it was last heard."""
        with self._lock:
            tracks, now_s = self._tracks, time.time()
            believed = tracks.model and beliefs(tracks.model, tracks.memories(now_s))
            ages = (now_s - tracks.heard_s).tolist()
        return [
            {"ap": ap, "state": "unknown", **(believed or {}).get(ap, {}), "heard_ago_s": age_s}
            for ap, age_s in zip(tracks.ap_ids, ages, strict=True)
        ]

    def survey(self) -> Trace:
        """The surveyed scans."""
        if not (rows := self.store.survey()):
            raise InputError("no scan has been surveyed yet")
        return _as_trace(rows)

    def fit(self, matcher: str = "") -> Model:
        """Fit on the survey, while the old model keeps answering, and then replace it."""
        if not _INSTALLED_ONLY.fullmatch(matcher):
            raise InputError(
                "matcher: only installed matchers can be chosen here; give a plugin of your own "
                "to `radiosim serve -m`"
            )
        if not self._fitting.acquire(blocking=False):
            raise Conflict("a fit is already running")
        try:
            current = self.model.spec if self.model else DEFAULT_MATCHER
            model = fit(self.survey(), matcher or self._matcher or current, self.floorplan)
            self.store.remember(_FITTED_WITH, model.spec.text)
            self._use(model)
        finally:
            self._fitting.release()
        return model

    def _use(self, model: Model) -> None:
        model.tracker().update(model.sample)  # so that no phone waits for kernels to load
        labels = set(() if model.places.label is None else model.places.label) - {""}
        with self._lock:
            self._tracks = Tracks(model)
            self.fits += 1
            self.chance = 1 / (len(labels) or len(model.places))


def _as_trace(rows: list[Row]) -> Trace:
    # Phones spell one address in several ways; its first spelling stands for all.
    first: dict[str, str] = {}
    ap_ids = dict.fromkeys(ap_id for row in rows for ap_id in row["rssi"])
    spelled = {ap_id: first.setdefault(ap_key(ap_id), ap_id) for ap_id in ap_ids}
    scans = []
    for row in rows:
        heard = {spelled[ap_id]: dbm for ap_id, dbm in row["rssi"].items() if dbm is not None}
        scans.append(Find3Scan("", row["device"], row["time_s"], "", heard))
    values = {name: [row["surveyed"].get(name) for row in rows] for name in PLACE}
    values |= {name: [row[name] for row in rows] for name in ("sequence", "step_m", "heading_deg")}
    columns = {name: as_column(column) for name, column in values.items()}
    return find3_trace(scans, "the survey").replace(**columns)
