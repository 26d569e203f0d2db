"""The one exception that means "the input is wrong", and help for wording it."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 30


class InputError(ValueError):
    """Bad input. The command line prints the message alone and exits with status 2."""


def choices(found: object, allowed: Iterable[str]) -> str:
    """Say what is allowed in place of `found`, the closest match first."""
    names = list(allowed)
    close = get_close_matches(str(found).lower(), names, n=1)
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    hint = f"did you mean {close[0]!r}? " if close else ""
    return f"{hint}allowed: {listed or 'none'}"
