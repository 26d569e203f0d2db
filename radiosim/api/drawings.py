"""`import_drawing`."""

from typing import Any

from radiosim import planning
from radiosim.common.files import PathLike, check_outputs


def import_drawing(
    drawing: Any, output: PathLike | None = None, *, plot: PathLike | None = None, **options: Any
) -> "planning.Imported":
    """Turn a DXF file or a table of segments (or a list of them, one a floor) into a plan.

    The result holds the `.plan`, and prints as a summary of the layers. `output` takes the YAML and
    `plot` a picture. `options` are those of `radiosim.planning.import_drawing`: `access_points`,
    `layers`, `units`, `height_m` and `thickest_m`.
    """
    sources = drawing if isinstance(drawing, list | tuple) else [drawing]
    check_outputs(output, plot, *sources, options.get("access_points"))
    imported = planning.import_drawing(drawing, **options)
    if output is not None:
        imported.write(output)
    if plot is not None:
        from radiosim.views.figures import save_figure
        from radiosim.views.plan import plan_figure

        save_figure(plan_figure(imported.plan), plot)
    return imported
