"""Who may talk to a server: this machine or holders of the token, and never another web origin."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

from werkzeug.exceptions import Forbidden, Unauthorized

from radiosim.common.errors import InputError

MIN_TOKEN_LENGTH = 8
MAX_TOKEN_LENGTH = 200

# FIND3 clients put the token in a path, so it holds nothing that a URL would need to escape.
_TOKEN = re.compile(rf"[A-Za-z0-9._~-]{{{MIN_TOKEN_LENGTH},{MAX_TOKEN_LENGTH}}}")
_HOST = re.compile(r"(?:\[(?P<six>[^\]]*)\]|(?P<name>[^:]*))(?::\d+)?")

Environ = Mapping[str, Any]


@dataclass(frozen=True)
class Access:
    """The rules of one server. With no `token` it answers this machine only."""

    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise InputError(
                f"the token should be {MIN_TOKEN_LENGTH} to {MAX_TOKEN_LENGTH} letters, digits "
                "or any of . _ ~ -"
            )

    def check(self, environ: Environ, path: str) -> None:
        """Raise the HTTP error for a request that is not allowed."""
        self._check_host(environ)
        if path != "/":  # the page holds no data, and a link to it may stand anywhere
            self._check_origin(environ)
        if path.startswith("/v1/"):
            self._check_bearer(environ)

    def _check_host(self, environ: Environ) -> None:
        """Without a token, refuse other machines, and names that were pointed at this one."""
        if self.token is not None:
            return
        if not is_loopback(environ.get("REMOTE_ADDR", "")):
            raise Forbidden("this server has no token, so it answers its own machine only")
        # A page on another domain can make that domain resolve to 127.0.0.1 (DNS rebinding).
        if not _names_loopback(environ.get("HTTP_HOST", "localhost")):
            raise Forbidden("this server has no token, so address it as localhost or 127.0.0.1")

    def _check_origin(self, environ: Environ) -> None:
        """Refuse what a browser sends on behalf of another site. Scanners send neither header."""
        if (site := environ.get("HTTP_SEC_FETCH_SITE")) is not None:
            allowed = site in ("same-origin", "none")
        else:
            origin = environ.get("HTTP_ORIGIN")
            allowed = origin is None or origin.partition("://")[2] == environ.get("HTTP_HOST")
        if not allowed:
            raise Forbidden("pages of other origins can neither read nor write here")

    def _check_bearer(self, environ: Environ) -> None:
        if self.token is None:
            return
        scheme, _, given = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer" or not _same(given.strip(), self.token):
            raise Unauthorized("the token is missing or wrong; send `Authorization: Bearer TOKEN`")

    def check_family(self, family: str) -> None:
        """FIND3 lower-cases a family name, so here the token counts in any case."""
        if self.token is not None and not _same(family.strip().lower(), self.token.lower()):
            raise Unauthorized("the family name should be this server's token")


@lru_cache(256)
def is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False


@lru_cache(256)
def _names_loopback(host: str) -> bool:
    match = _HOST.fullmatch(host.lower())
    name = (match["six"] or match["name"] or "") if match else ""
    return name == "localhost" or is_loopback(name)


def _same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())
