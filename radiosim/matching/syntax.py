"""The text of a matcher spec: `msate+zscore+wknn(k=5)`, `path/to/file.py:Class(width=2)`."""

import ast
import os
import re
import reprlib
import warnings
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path
from typing import Any

from radiosim.common.errors import InputError

MAX_SPEC_CHARS = 2000

_FILE = re.compile(r"(.+?\.py):(\w+)")
_NAME = re.compile(r"[^+()]*")
_BRACKET = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[()]""")
_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}
_EXAMPLE = "a spec looks like zscore+wknn(k=5) or file.py:Class"


@dataclass(frozen=True)
class Term:
    """One plugin as it was written."""

    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def terms(text: str, folder: Path) -> list[Term]:
    """The plugins in `text`, from left to right. File names are relative to `folder`."""
    if len(text) > MAX_SPEC_CHARS:
        raise InputError(
            f"a matcher spec is longer than the limit of {MAX_SPEC_CHARS:,} characters"
        )
    found, rest = [], text
    while True:
        name, rest = _name(rest.lstrip(), folder)
        if not name:
            raise InputError(f"matcher {text!r}: a name is missing; {_EXAMPLE}")
        brackets, rest = _brackets(rest.lstrip(), text)
        found.append(Term(name, *_parameters(brackets, name)))
        if not (rest := rest.lstrip()):
            return found
        if not rest.startswith("+"):
            raise InputError(f"matcher {text!r}: expected + before {rest!r}; {_EXAMPLE}")
        rest = rest[1:]


def written(value: Any) -> str:
    """`value` as a spec would state it."""
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII):
        return repr(value) if _reserved(value) else value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return repr(value) if isinstance(value, str) else " ".join(repr(value).split())


def _reserved(word: str) -> bool:
    return word.lower() in _WORDS or iskeyword(word)


def _name(text: str, folder: Path) -> tuple[str, str]:
    # The path of a file that exists may hold + and brackets, as in "plugin (1).py".
    match = _FILE.match(text)
    if not (match and os.path.isfile(folder / os.path.expanduser(match[1]))):
        match = _NAME.match(text)
    assert match
    return match[0].strip(), text[match.end() :]


def _brackets(rest: str, text: str) -> tuple[str, str]:
    if not rest.startswith("("):
        return "()", rest
    depth = 0
    for token in _BRACKET.finditer(rest):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return rest[: token.end()], rest[token.end() :]
    raise InputError(f"matcher {text!r}: a bracket is not closed")


def _parameters(brackets: str, name: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse("f" + brackets, mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError
        keywords = {word.arg: _value(word.value) for word in call.keywords if word.arg}
        if len(keywords) < len(call.keywords):
            raise InputError(f"{name}{brackets}: name each parameter once")
        return tuple(map(_value, call.args)), keywords
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(
            f"{name}: cannot read the parameters {reprlib.repr(brackets)}; write name=value with "
            "commas between, where a value is a number, a word, 'quoted text' or a [list]"
        ) from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Name(word):
            return _WORDS.get(word.lower(), word)
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values) if all(keys):
            return {_value(k): _value(v) for k, v in zip(keys, values, strict=True) if k}
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.Constant(bool() | int() | float() | str() | None as value):
            return value
    raise ValueError
