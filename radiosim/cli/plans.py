"""`show` and `coverage`."""

from pathlib import Path
from typing import Annotated

import typer

import radiosim

commands = typer.Typer()

Plan = Annotated[str, typer.Argument(help="A floorplan file, or a bundled name such as koya.")]


@commands.command()
def show(
    plan: Plan,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw it: .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Check a floorplan, summarise it and draw it."""
    print(radiosim.show(plan, output))


@commands.command()
def coverage(
    plan: Plan,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A picture (.png, .svg, .pdf) or a table (.csv).")
    ],
    at: Annotated[
        Path | None,
        typer.Option(help="A table of x, y (and floor) in metres. Default: the survey points."),
    ] = None,
) -> None:
    """Map or tabulate each access point's mean signal level."""
    radiosim.coverage(plan, at, output)
