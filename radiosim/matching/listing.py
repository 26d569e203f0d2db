"""The installed plugins, described for `radiosim matchers`."""

import inspect
from dataclasses import dataclass

from radiosim.common.errors import InputError
from radiosim.matching import registry
from radiosim.matching.parameters import defaults
from radiosim.matching.syntax import written


@dataclass(frozen=True)
class Plugin:
    """`kind` is "matcher", "step", or "broken" with the error as its `summary`."""

    name: str
    kind: str
    summary: str
    parameters: str = ""


def list_matchers() -> list[Plugin]:
    """Every installed matcher, then every step, then any that cannot be imported."""
    plugins = [_described(name) for name in registry.installed()]
    return sorted(plugins, key=lambda plugin: ("matcher", "step", "broken").index(plugin.kind))


def _described(name: str) -> Plugin:
    try:
        cls = registry.find_class(name)
    except InputError as error:
        return Plugin(name, "broken", str(error))
    parameters = [
        key if default is inspect.Parameter.empty else f"{key}={written(default)}"
        for key, default in defaults(cls).items()
        if key != "seed"
    ]
    summary = " ".join(inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0].split())
    kind = "step" if registry.kind_of(cls) == "step" else "matcher"
    return Plugin(name, kind, summary, ", ".join(parameters))
