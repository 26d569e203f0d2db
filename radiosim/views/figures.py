"""What every figure shares."""

from pathlib import Path

from matplotlib.figure import Figure

from radiosim.common.errors import InputError, choices
from radiosim.common.files import PICTURES, PathLike, whole_file

INK = "#22303c"


def literal(text: str) -> str:
    """A user's text, kept from being read as matplotlib's mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a picture in the format that its suffix names."""
    if (suffix := Path(path).suffix.lower()) not in PICTURES:
        raise InputError(f"{path}: not the name of a picture; {choices(suffix, PICTURES)}")
    with whole_file(path) as scratch:
        figure.savefig(scratch, format=suffix[1:], dpi=130)
