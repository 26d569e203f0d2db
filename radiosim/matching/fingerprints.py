"""Digests of code and data, so that a cached result is reused only for the same content."""

import hashlib
import inspect
import pickle
import secrets
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from radiosim.traces import Scans, Trace


def value_digest(value: Any) -> str:
    """The same for equal values in any process. What cannot be hashed never matches."""
    import joblib

    try:
        return str(joblib.hash(value, "sha1"))
    except (pickle.PicklingError, TypeError, AttributeError):
        return secrets.token_hex(20)


def table_digest(table: Scans | Trace) -> str:
    digest = hashlib.sha256(repr(table.ap_ids).encode())
    for name, column in table.columns().items():
        digest.update(name.encode())
        text = column.dtype == object
        digest.update(repr(column.tolist()).encode() if text else np.ascontiguousarray(column).data)
    return digest.hexdigest()


def code_digest(cls: type) -> str:
    """Covers the package or file of `cls` and its bases, and the neighbours that a file imports."""
    digest = hashlib.sha256()
    files: dict[Path, None] = {}
    for base in cls.__mro__:
        top = base.__module__.partition(".")[0]
        if top == "radiosim" or top in sys.stdlib_module_names:
            continue
        sources = _sources(sys.modules.get(top))
        files |= dict.fromkeys(sources)
        if not sources or "<locals>" in base.__qualname__:
            digest.update(_by_value(base))
    for path in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _by_value(cls: type) -> bytes:
    """A class from a notebook or a function, with the globals and closures that it uses."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(cls))
    except (pickle.PicklingError, TypeError):
        return secrets.token_bytes(20)


def _sources(module: ModuleType | None) -> list[Path]:
    if folders := getattr(module, "__path__", None):
        return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    own = Path(getattr(module, "__file__", None) or "")
    if module is None or not own.is_file():
        return []
    found, pending = {own}, [module]
    while pending:
        for value in list(vars(pending.pop()).values()):
            used = inspect.getmodule(value) if callable(value) or inspect.ismodule(value) else None
            path = Path(getattr(used, "__file__", None) or "")
            if used and path not in found and _beside(used, path, own.parent):
                found.add(path)
                pending.append(used)
    return sorted(found)


def _beside(module: ModuleType, path: Path, folder: Path) -> bool:
    top = module.__name__.partition(".")[0]
    return path.is_file() and (path.parent == folder or path.is_relative_to(folder / top))
