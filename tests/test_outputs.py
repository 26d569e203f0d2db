"""A write that fails leaves the earlier outputs as they were, and nothing beside them."""

import errno
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import radiosim
from radiosim import InputError, traces

SCENARIO = Path(__file__).parent / "samples" / "scenario-1.yaml"


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
def test_a_trace_is_not_replaced_without_its_log(tmp_path, monkeypatch, streamed, failure):
    def fail(path, table):
        raise failure

    def write():
        if streamed:
            radiosim.simulate(SCENARIO, tmp_path / "a.csv")
        else:
            radiosim.simulate(SCENARIO).write(tmp_path / "a.csv")

    for name in ("a.csv", "a.events.csv"):
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(traces, "write_table", fail)
    with pytest.raises(type(failure)):
        write()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"] * 2


@pytest.mark.parametrize("option", ["plot", "plot_rssi"])
def test_a_bad_picture_name_is_refused_before_the_run(tmp_path, option):
    with pytest.raises(InputError, match=r"did you mean '\.png'"):
        radiosim.simulate(SCENARIO, tmp_path / "a.csv", **{option: tmp_path / "a.pgn"})
    assert not list(tmp_path.iterdir())


def test_a_full_disk_under_a_picture_names_it(tmp_path):
    radiosim.show("room", tmp_path / "a.pdf")
    earlier, limits = (tmp_path / "a.pdf").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large: '.*/a\.pdf'"):
            radiosim.show("koya", tmp_path / "a.pdf")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


FAILING_COMMAND = """
import signal, radiosim.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
def app(prog_name):
    try:
        {first}
    except KeyboardInterrupt:
        pass
    raise {error}
radiosim.cli.app = app
radiosim.cli.main()
"""


@pytest.mark.parametrize(
    ("first", "error", "status"),
    [
        ("signal.raise_signal(signal.SIGINT)", "ImportError", 128 + signal.SIGINT),
        ("pass", "MemoryError", 2),
        ("pass", "ImportError", 1),
    ],
)
def test_only_a_fault_of_the_program_shows_a_traceback(first, error, status):
    code = FAILING_COMMAND.format(first=first, error=error)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, status == 1)
