"""The Python calls behind `radiosim fit` and `radiosim locate`."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

import radiosim.traces
from radiosim.common.errors import InputError
from radiosim.common.files import PathLike
from radiosim.matching.fitting import Reuse, fit_stages, fit_steps, usable
from radiosim.matching.model import Model
from radiosim.matching.spec import DEFAULT_MATCHER, parse_spec
from radiosim.traces import Estimates, Scans, Trace

if TYPE_CHECKING:
    from radiosim.site import Floorplan

_SAMPLE_SCANS = 8


def fit(
    survey: Any,
    matcher: Any = DEFAULT_MATCHER,
    floorplan: "PathLike | Floorplan | None" = None,
    seed: int = 0,
    *,
    reuse: Reuse | None = None,
) -> Model:
    """Fit `matcher` (see `parse_spec`) on a survey: a `Trace`, a file or a data frame.

    Calls with the same plan and seed may share one `reuse` dict. A matcher whose steps pass it a
    survey that it has been fitted on before is then not fitted again.
    """
    spec = parse_spec(matcher)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed should be a whole number, 0 or more (found {seed!r})")
    plan = _without_seed(floorplan)
    trace = usable(
        survey if isinstance(survey, Scans | Trace) else radiosim.traces.read_trace(survey)
    )
    plugins, fit_s = fit_stages(spec, trace, plan, int(seed), reuse)
    truth = trace.replace(ap_ids=(), rssi_dbm=trace.rssi_dbm[:, :0])
    spread = np.unique(np.linspace(0, len(trace) - 1, _SAMPLE_SCANS).astype(np.intp))
    centre = None if trace.x is None else trace.xy.mean(axis=0).tolist()
    return Model(
        spec=spec,
        plugins=tuple(plugins),
        ap_ids=trace.ap_ids,
        known=~np.isnan(np.fmax.reduce(trace.rssi_dbm, axis=0)),
        places=_places(truth),
        centroid=centre and (centre[0], centre[1]),
        floorplan=plan,
        seed=int(seed),
        fit_s=fit_s,
        sample=trace.take(spread).scans(),
        survey=trace,
    )


def locate(model: Model | PathLike, scans: Any, matcher: Any = None) -> Estimates:
    """One estimate for each of `scans`: `Scans`, a `Trace`, a file or a data frame.

    `model` may be a model file, and `matcher` is then as for `load_model`.
    """
    if not isinstance(model, Model):
        from radiosim.matching.model_file import load_model

        model = load_model(model, matcher)
    return model.locate(scans)


def prepare(
    survey: Trace, steps: Any, floorplan: "PathLike | Floorplan | None" = None, seed: int = 0
) -> Trace:
    """The survey as a matcher would receive it after `steps`, such as "clean+msate"."""
    spec = parse_spec(steps, steps_only=True)
    return fit_steps(spec.steps, usable(survey), _without_seed(floorplan), seed)[1]


def _without_seed(floorplan: "PathLike | Floorplan | None") -> "Floorplan | None":
    if floorplan is None:
        return None
    from radiosim.site import load_floorplan

    return load_floorplan(floorplan).without_seed()


def _places(truth: Trace) -> Trace:
    places = truth.take(truth.places()[0])
    where = {name: getattr(places, name) for name in ("x", "y", "floor", "label", "building")}
    return Trace(ap_ids=(), rssi_dbm=places.rssi_dbm, **where)
