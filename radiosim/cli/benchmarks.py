"""`radiosim bench`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import radiosim
from radiosim.cli.read_options import with_read_options
from radiosim.common.errors import InputError

commands = typer.Typer()

_INTERRUPTED = 130


@commands.command()
@with_read_options
def bench(
    read: dict[str, Any],
    experiment: Annotated[
        str | None, typer.Argument(help="An experiment file, or a bundled name such as quick.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder for the results.  [default: bench-NAME]"),
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="In place of an experiment: your training scans.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Your test scans. Without them, --train is split.")
    ] = None,
    matcher: Annotated[
        list[str] | None,
        typer.Option("--matcher", "-m", help="Such as 'wknn(k=5)' or file.py:Class. Repeatable."),
    ] = None,
    floorplan: Annotated[str | None, typer.Option(help="The plan of your building.")] = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="BY", help="auto, point, walk, stretch, device, time, block, nth or scan."
        ),
    ] = None,
    test_share: Annotated[
        float | None, typer.Option(help="The share that a split holds out.  [default: 0.2]")
    ] = None,
    folds: Annotated[int | None, typer.Option(help="Cross-validate in this many folds.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Run seeds 1 to N.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Run this seed. Repeatable.")] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", help="Worker processes; 1 stays in this process.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the jobs.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no finished work.")] = False,
    report: Annotated[bool, typer.Option(help="Draw report.html and the figures.")] = True,
) -> None:
    """Compare matchers on identical scans: results.csv and report.html."""
    if seed and seeds is not None:
        raise InputError("give --seeds or --seed, not both")
    stated = {"by": split, "test": test_share, "folds": folds}
    output = output or Path("bench-" + Path(experiment or train or "").name.partition(".")[0])
    try:
        results = radiosim.bench(
            experiment,
            output,
            train=train,
            test=test,
            matchers=matcher,
            floorplan=floorplan,
            split={key: value for key, value in stated.items() if value is not None} or None,
            read=read,
            seeds=seed or seeds,
            jobs=jobs,
            cluster=cluster,
            fresh=fresh,
            report=report,
        )
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept: run this again to resume.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    print(f"{results}\n\nWrote {output / ('report.html' if report else 'results.csv')}")
    if failures := results.failures.values():
        raise typer.Exit(2 if all(failure.refused for failure in failures) else 1)
