"""The files of a results folder. They replace earlier ones together, once all are complete."""

import json
from contextlib import ExitStack
from pathlib import Path

from radiosim.common.files import whole_file
from radiosim.harness import Results
from radiosim.harness.leaderboard import as_latex, as_markdown, leaderboard
from radiosim.traces import write_table

JOBS_FOLDER = ".jobs"

_LIST = f"{JOBS_FOLDER}/written.json"


def write_results(results: Results, folder: Path, *, report: bool = True) -> None:
    """Write the tables and, with `report`, the page and its figures."""
    boards = [leaderboard(results.panels[name], rows) for name, rows in results.ranking.items()]
    files = {
        "leaderboard.md": "\n".join(map(as_markdown, boards)).encode(),
        "leaderboard.tex": "\n".join(
            [r"% Needs \usepackage{booktabs}", *map(as_latex, boards)]
        ).encode(),
    }
    if report:
        from radiosim.views.report.page import render

        page, pictures = render(results)
        files |= {"report.html": page.encode()} | {each.file: each.pdf for each in pictures}
    tables = {"results.csv": results.scores, "summary.csv": results.summary}
    if len(results.labels):
        tables["labels.csv"] = results.labels
    written = [*tables, *files]
    stale = _written_before(folder) - set(written)
    files[_LIST] = json.dumps(written).encode()
    with ExitStack() as stack:
        for name, table in tables.items():
            write_table(stack.enter_context(whole_file(folder / name)), table)
        for name, content in files.items():
            stack.enter_context(whole_file(folder / name)).write_bytes(content)
    for name in stale:
        (folder / name).unlink()


def _written_before(folder: Path) -> set[str]:
    """What an earlier run wrote that is still there: left alone, it would pass for this run's."""
    try:
        listed = json.loads((folder / _LIST).read_bytes())
    except (OSError, ValueError):
        return set()
    ours = [folder / "labels.csv", folder / "report.html", *folder.glob("figures/*.pdf")]
    return {
        name for p in ours if p.is_file() and (name := p.relative_to(folder).as_posix()) in listed
    }
