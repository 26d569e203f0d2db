"""Turning bytes into text."""

from radiosim.common.errors import InputError


def decode(data: bytes, source: str) -> str:
    """The text in `data`, in whatever encoding it was saved. `source` names it in errors."""
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    if best is None:
        raise InputError(f"{source}: is not a text file")
    return str(best)
