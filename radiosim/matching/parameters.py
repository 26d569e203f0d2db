"""Checking a plugin's parameters against its constructor."""

import inspect
import math
import reprlib
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from inspect import Parameter
from typing import Any

from radiosim.common.errors import InputError, choices

_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def defaults(cls: type) -> dict[str, Any]:
    """The constructor's named parameters; one that has no default holds `Parameter.empty`."""
    parameters = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in parameters if each.kind in _BY_NAME}


def bind(
    cls: type, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Each stated value by name, of its annotated type, in the constructor's order."""
    known = defaults(cls)
    if len(arguments) > len(known):
        raise InputError(f"{name} takes {len(known)} parameters (found {len(arguments)})")
    stated = dict(zip(known, arguments, strict=False))
    if twice := stated.keys() & keywords.keys():
        raise InputError(f"{name}: {min(twice)} is given twice")
    stated |= keywords
    kinds = [each.kind for each in inspect.signature(cls).parameters.values()]
    others = sorted(stated.keys() - known.keys())
    if others and Parameter.VAR_KEYWORD not in kinds:
        raise InputError(f"{name} has no parameter {others[0]!r}; {choices(others[0], known)}")
    for key, default in known.items():
        if default is Parameter.empty and key not in (*stated, "seed"):
            raise InputError(f"{name} needs a value for {key}, as in {name}({key}=...)")
    keys = [key for key in (*known, *others) if key in stated]
    return {key: _typed(cls, name, key, stated[key]) for key in keys}


def stated_on(instance: Any) -> dict[str, Any]:
    """The parameters that a constructor stored on `instance`, where they are not its defaults."""
    known = defaults(type(instance))
    stored = {key: getattr(instance, key, default) for key, default in known.items()}
    return {key: value for key, value in stored.items() if repr(value) != repr(known[key])}


def _typed(cls: type, name: str, key: str, value: Any) -> Any:
    if (adapter := _adapter(cls, key)) is None:
        return value
    from pydantic import ValidationError

    try:
        typed = adapter.validate_python(value)
    except ValidationError as failure:
        problem = failure.errors()[0]["msg"].removeprefix("Input ")
    else:
        is_nan = isinstance(typed, float) and math.isnan(typed)
        if not is_nan and (isinstance(typed, bool) or not isinstance(value, bool)):
            return typed
        problem = "should be a number"
    raise InputError(f"{name}: {key} {problem} (found {reprlib.repr(value)})")


@cache
def _adapter(cls: type, key: str) -> Any:
    """A validator for one parameter, or None where its annotation is absent or cannot be read."""
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    try:
        hint = typing.get_type_hints(cls.__init__, include_extras=True)[key]  # type: ignore[misc]
        return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True))
    except (KeyError, NameError, TypeError, PydanticUserError):
        return None
