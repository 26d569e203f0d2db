"""`place`."""

from pathlib import Path
from typing import Annotated

import typer

from radiosim.cli.plans import Plan

commands = typer.Typer()


@commands.command()
def place(
    plan: Plan,
    count: Annotated[
        int | None, typer.Option(help="Access points in all; with --target-error, the most to try.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The new plan. Its maps go beside it.")
    ] = None,
    survive: Annotated[int, typer.Option(help="Optimise for the worst this many failures.")] = 0,
    keep: Annotated[bool, typer.Option("--keep", help="Retain the plan's access points.")] = False,
    target_error: Annotated[
        float | None, typer.Option(help="Find the fewest that give this mean error, in metres.")
    ] = None,
    matcher: Annotated[
        str, typer.Option("--matcher", "-m", help="The matcher whose error is reported.")
    ] = "bayes",
    seed: Annotated[int, typer.Option(help="Of the simulation that judges the layouts.")] = 0,
) -> None:
    """Choose where the access points go, to minimise positioning error."""
    from radiosim.api import placement

    result = placement.place(
        plan,
        count,
        output,
        survive=survive,
        keep=keep,
        target_error_m=target_error,
        matcher=matcher,
        seed=seed,
    )
    print(result)
    if output is not None:
        print(f"Wrote {output} and {placement.maps_beside(output)}")
        return
    for ap in result.plan.access_points:
        print(f"{ap.id:<8} x {ap.x:<10.2f} y {ap.y:<10.2f} floor {ap.floor}")
