"""What both Flask apps share: guards, JSON in and out, errors, and the page."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from flask import Flask, Response, render_template, request
from pydantic import BaseModel
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.routing import PathConverter

from radiosim.common.documents import Document
from radiosim.common.errors import InputError
from radiosim.server.access import Access

MAX_BODY_BYTES = 256 * 2**10

_ALWAYS = [
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]
_PAGE = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
]

_Body = TypeVar("_Body", bound=BaseModel)


class _Name(PathConverter):
    """Any text at all, as the name of a device or a fault may be."""

    regex = r"[\s\S]+"
    part_isolating = False


def new_app(page: str, access: Access) -> Flask:
    """An app that shows the template `page`. With a token, every route under /v1 needs it."""
    app = Flask("radiosim.server")
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.url_map.converters["name"] = _Name
    app.url_map.merge_slashes = False

    @app.before_request
    def guard() -> None:
        environ, path = request.environ, request.path
        access.check_host(environ)
        if path != "/":  # the page holds no data, and a link to it may stand anywhere
            access.check_origin(environ)
        if path.startswith("/v1/"):
            access.check_bearer(environ)

    @app.get("/")
    def show_page() -> Response:
        return Response(render_template(page), headers=_ALWAYS + _PAGE)

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        status, message = explain(error)
        response = reply({"error": message}, status)
        if status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        elif methods := getattr(error, "valid_methods", None):
            response.allow.update(methods)
        return response

    return app


def explain(error: Exception) -> tuple[int, str]:
    """The status and the message for an error."""
    if isinstance(error, InputError):
        return 400, str(error)
    if isinstance(error, RequestEntityTooLarge):
        return 413, f"the body is larger than the limit of {MAX_BODY_BYTES // 2**10} kB"
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    # The rule, not the path: a path can hold a device's name, or the token as a FIND3 family.
    logging.getLogger("radiosim").error("%s failed", request.url_rule, exc_info=error)
    return 500, "the server failed; its log says why"


def reply(data: Any, status: int = 200) -> Response:
    """`data` as JSON, with null for NaN and infinity."""
    return Response(
        to_json(data, inf_nan_mode="null"), status, _ALWAYS, content_type="application/json"
    )


def download(name: str, mimetype: str, write: Callable[[Path], object]) -> Response:
    """The file that `write` makes, as an attachment."""
    with TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        headers = [*_ALWAYS, ("Content-Disposition", f'attachment; filename="{name}"')]
        return Response(path.read_bytes(), headers=headers, mimetype=mimetype)


def body() -> Any:
    """The request's JSON, whatever type it claims to have. No body counts as {}."""
    try:
        return json.loads(request.get_data(cache=False) or b"{}", parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"the body is not valid JSON: {problem}") from None


def parsed(schema: type[_Body]) -> _Body:
    """The request's JSON as a `schema`."""
    return Document(body(), "body").parse(schema)


def query(schema: type[_Body]) -> _Body:
    """The request's query string as a `schema`."""
    return Document(request.args.to_dict(), "query").parse(schema)


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number in JSON")
