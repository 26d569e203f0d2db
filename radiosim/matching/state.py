"""A plugin's state as JSON and arrays, and back. Reading calls nothing that the data names."""

import math
from collections import deque
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiosim.matching.objects import (
    class_key,
    helpers_of,
    is_named_tuple,
    is_plain,
    restore,
    underived,
)
from radiosim.traces import Estimates, Scans, Trace

_TABLES = {"Trace": Trace, "Scans": Scans, "Estimates": Estimates}
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_HOLDS_NUMBERS = "biufc"
_NAN_BYTE = -128
_FLOORPLAN = "radiosim.site.floorplan"


class Unsavable(Exception):
    """A value is of a type that a model file cannot hold."""


class Packer:
    """Turns values into JSON, and collects their arrays. Each JSON object is `{tag: content}`."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._seen: dict[int, tuple[Any, Any]] = {}

    def plugin(self, plugin: Any) -> Any:
        try:
            return self._state(plugin, helpers_of(type(plugin)))
        except RecursionError:
            raise Unsavable("values that refer to each other") from None

    def pack(self, value: Any, helpers: dict[str, type] | None = None) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind is list:
            return [self.pack(item, helpers) for item in value]
        if kind is dict:
            return {"dict": [self.pack([*item], helpers) for item in value.items()]}
        if kind in _COLLECTIONS.values():
            items = value if kind is tuple else sorted(value, key=repr)
            return {kind.__name__: self.pack([*items], helpers)}
        if kind is deque:
            return {"deque": self.pack([[*value], value.maxlen], helpers)}
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value))}
        if kind is np.ndarray:
            if id(value) not in self._seen:  # the value is kept too, so that its id stays its own
                self._seen[id(value)] = value, self._array(value)
            return self._seen[id(value)][1]
        for name, table in _TABLES.items():
            if isinstance(value, table):
                columns = {field.name: getattr(value, field.name) for field in fields(table)}
                return {name: self.pack(columns)}
        if kind.__module__ == _FLOORPLAN:
            return {"Floorplan": self.pack([value.to_dict(), value.radio.seed])}
        if helpers and helpers.get(class_key(kind)) is kind:
            state = (
                self.pack([*value], helpers)
                if is_named_tuple(kind)
                else self._state(value, helpers)
            )
            return {"object": [class_key(kind), state]}
        raise Unsavable(f"a value of type {kind.__name__}")

    def _state(self, owner: Any, helpers: dict[str, type]) -> Any:
        kind = type(owner)
        if hasattr(owner, "get_state"):
            return self.pack(owner.get_state(), helpers)
        if not is_plain(kind):
            raise Unsavable(f"a value of type {kind.__name__}")
        return self.pack(underived(kind, vars(owner)), helpers)

    def _array(self, array: NDArray[Any]) -> Any:
        if (whole := _as_bytes(array)) is not None:
            return {"whole": [self._array(whole), array.dtype.str]}
        if array.dtype.kind in _HOLDS_NUMBERS:
            name = str(len(self.arrays))
            # Bytes, because safetensors lacks some of NumPy's types and shapes.
            self.arrays[name] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            return {"array": [name, array.dtype.str, [*array.shape]]}
        items = array.ravel().tolist()
        if array.dtype.kind not in "OU" or not all(isinstance(item, str) for item in items):
            raise Unsavable(f"an array of {array.dtype} that is not all numbers or all text")
        codes = {text: code for code, text in enumerate(dict.fromkeys(items))}
        coded = np.fromiter(map(codes.__getitem__, items), np.min_scalar_type(len(codes)))
        return {"text": [[*codes], self._array(coded.reshape(array.shape)), array.dtype == object]}


class Unpacker:
    """Reverses a `Packer`. Content that no packer wrote raises an ordinary exception."""

    def __init__(self, arrays: dict[str, NDArray[Any]]) -> None:
        self._arrays = arrays

    def plugin(self, plugin: Any, packed: Any) -> None:
        """Give a newly constructed plugin its fitted state."""
        restore(plugin, self.unpack(packed, helpers_of(type(plugin))))

    def unpack(self, packed: Any, helpers: dict[str, type] | None = None) -> Any:
        if isinstance(packed, list):
            return [self.unpack(item, helpers) for item in packed]
        if not isinstance(packed, dict):
            return packed
        ((tag, content),) = packed.items()
        content = self.unpack(content, helpers)
        match tag:
            case "float" | "dict":
                return float(content) if tag == "float" else dict(content)
            case "deque":
                return deque(*content)
            case "scalar":
                return content[()]
            case "array" if np.dtype(content[1]).kind in _HOLDS_NUMBERS:
                return self._arrays[content[0]].view(content[1]).reshape(content[2])
            case "whole" if np.dtype(content[1]).kind == "f":
                return _from_bytes(*content)
            case "text":
                texts, coded, as_objects = content
                flat = np.array(texts, object if as_objects else str)[coded.ravel()]
                return flat.reshape(coded.shape)
            case "Floorplan":
                from radiosim.site import Floorplan

                plan = Floorplan.from_dict(content[0])
                return plan.without_seed() if content[1] is None else plan
            case "object":
                kind: Any = (helpers or {})[content[0]]
                if is_named_tuple(kind):
                    return tuple.__new__(kind, content[1])
                return restore(object.__new__(kind), content[1])
        return _TABLES[tag](**content) if tag in _TABLES else _COLLECTIONS[tag](content)


def _as_bytes(array: NDArray[Any]) -> NDArray[np.int8] | None:
    """Floats such as whole dBm as one byte each, if that loses nothing."""
    if array.dtype.kind != "f" or array.size < 1024:
        return None
    with np.errstate(invalid="ignore"):
        whole = np.fmax(array, _NAN_BYTE).astype(np.int8)
    exact = ((whole == array) & (whole != _NAN_BYTE)) | np.isnan(array)
    return whole if exact.all() else None


def _from_bytes(whole: NDArray[np.int8], dtype: Any) -> NDArray[Any]:
    array = whole.astype(dtype)
    array[whole == _NAN_BYTE] = np.nan
    return array
