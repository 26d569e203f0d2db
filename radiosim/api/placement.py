"""`place`."""

from pathlib import Path

from radiosim.common.files import PathLike, check_outputs, together
from radiosim.planning.placement.placing import Placement, choose_layout
from radiosim.site import Floorplan, load_floorplan


def place(
    plan: PathLike | Floorplan,
    count: int | None = None,
    output: PathLike | None = None,
    *,
    survive: int = 0,
    keep: bool = False,
    target_error_m: float | None = None,
    matcher: str = "bayes",
    seed: int = 0,
) -> Placement:
    """Choose positions for `count` access points in all, that minimise positioning error.

    With `survive`, the error after the worst that many failures. `keep` retains the plan's own.
    `target_error_m` finds the fewest that meet it, up to `count`. `output` takes the new plan, and
    the maps go beside it as a PNG. `matcher` and `seed` set the simulation that judges the result.
    """
    check_outputs(output, output and maps_beside(output), plan)
    placement = choose_layout(
        load_floorplan(plan),
        count,
        survive=survive,
        keep=keep,
        target_error_m=target_error_m,
        matcher=matcher,
        seed=seed,
    )
    if output is not None:
        from radiosim.views.figures import save_figure
        from radiosim.views.placement import placement_figure

        with together():
            placement.plan.write(output, str(placement))
            save_figure(placement_figure(placement), maps_beside(output))
    return placement


def maps_beside(output: PathLike) -> Path:
    return Path(output).parent / f"{Path(output).stem}.placement.png"
