"""Which objects a model file may hold: those of a plugin's own classes, rebuilt from attributes."""

import inspect
import sys
from functools import cached_property
from typing import Any

from radiosim.matching.registry import kind_of


def helpers_of(plugin: type) -> dict[str, type]:
    """The classes of the plugin's own package that its module has imported, by `class_key`."""
    # A base such as a torch module must not open its whole library to a model file.
    pending = [base.__module__ for base in plugin.__mro__ if kind_of(base) in ("matcher", "step")]
    own = {name.partition(".")[0] for name in pending} - {"radiosim"}
    visited, helpers = set(), {}
    while pending:
        name = pending.pop()
        if name in visited or name.partition(".")[0] not in own or name not in sys.modules:
            continue
        visited.add(name)
        for value in list(vars(sys.modules[name]).values()):
            if inspect.ismodule(value):
                # A package gains its submodules as they are imported, which loading may not repeat.
                pending += [] if value.__name__.startswith(f"{name}.") else [value.__name__]
            elif inspect.isclass(value) or inspect.isfunction(value):
                pending.append(module := value.__module__ or "")
                is_own = module.partition(".")[0] in own
                if is_own and inspect.isclass(value) and not hasattr(value, "__del__"):
                    helpers[class_key(value)] = value
    return helpers


def class_key(kind: type) -> str:
    # Without the top-level name, which for a plugin file changes with its path.
    return f"{kind.__module__.partition('.')[2]}:{kind.__qualname__}"


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def is_plain(kind: Any) -> bool:
    """Whether an instance is nothing but its `__dict__`."""
    slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    return kind.__new__ is object.__new__ and not slots


def underived(kind: type, attributes: dict[str, Any]) -> dict[str, Any]:
    """What a `cached_property` computes is neither written to a file nor taken from one."""
    return {
        name: value
        for name, value in attributes.items()
        if not isinstance(getattr(kind, name, None), cached_property)
    }


def restore(owner: Any, state: Any) -> Any:
    if hasattr(owner, "set_state"):
        owner.set_state(state)
    else:
        vars(owner).update(underived(type(owner), state))
    return owner
