"""`calibrate`."""

from typing import Any

from radiosim import planning
from radiosim.common.files import PathLike, check_outputs
from radiosim.site import Floorplan, load_floorplan
from radiosim.traces import TraceSource, read_trace


def calibrate(
    plan: PathLike | Floorplan,
    survey: TraceSource,
    output: PathLike | None = None,
    *,
    plot: PathLike | None = None,
    locate: bool = True,
    **read: Any,
) -> "planning.Calibration":
    """Fit a plan's radio to a survey. The result holds the fitted `.plan`, and prints as a report.

    `output` takes the YAML and `plot` a picture of the fit. With `locate`, access points that the
    plan lacks are found and added. Other keywords are those of `read_trace`.
    """
    check_outputs(output, plot, plan, survey)
    fitted = planning.calibrate(load_floorplan(plan), read_trace(survey, **read), locate=locate)
    if output is not None:
        fitted.write(output)
    if plot is not None:
        from radiosim.views.calibration import calibration_figure
        from radiosim.views.figures import save_figure

        save_figure(calibration_figure(fitted), plot)
    return fitted
