"""`radiosim calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from radiosim.cli.read_options import with_read_options

commands = typer.Typer()


@commands.command()
@with_read_options
def calibrate(
    plan: Annotated[str, typer.Argument(help="A floorplan file, or a bundled name.")],
    survey: Annotated[
        Path, typer.Argument(help="Scans with positions, in the plan's coordinates.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The fitted plan to write (YAML).")
    ],
    read: dict[str, Any],
    plot: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE", help="[default: OUTPUT.calibration.png]"),
    ] = None,
    no_plot: Annotated[bool, typer.Option("--no-plot", help="Draw nothing.")] = False,
    locate: Annotated[
        bool, typer.Option(help="Find and add the survey's access points that the plan lacks.")
    ] = True,
) -> None:
    """Fit a plan's radio to a measured survey."""
    from radiosim.api.calibration import calibrate

    picture = None if no_plot else plot or output.parent / f"{output.stem}.calibration.png"
    print(calibrate(plan, survey, output, plot=picture, locate=locate, **read))
    print(f"Wrote {output}" + (f" and {picture}" if picture else ""))
