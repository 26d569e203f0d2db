"""Running a Flask app on waitress, in the background."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from radiosim.common.errors import InputError
from radiosim.server.access import Access, is_loopback
from radiosim.server.dispatch import Dispatcher

MAX_CONNECTIONS = 1000
_OWN_SOCKETS = 2  # waitress counts its listener and its wake-up pipe as connections
# Up to this size a body reaches the app, which refuses it in the words of the route's protocol.
MAX_UPLOAD_BYTES = 16 * 2**20

Build = Callable[[Access, ExitStack], Flask]


class Server:
    """A running server at `url`. `wait()` blocks; `close()`, or the end of a `with`, stops it.

    `build` makes the app once the port is known to be free, and leaves its clean-up on the stack.
    """

    def __init__(self, build: Build, host: str, port: int, token: str | None) -> None:
        access = Access(token)
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(host, port, access))
            self.url = _url(listener)
            self.app = build(access, stack)
            self._channels: dict[int, Any] = {}
            self._dispatcher = Dispatcher(self.app.extensions.get("batching"))
            self._waitress: Any = create_server(
                self.app,
                self._channels,
                sockets=[listener],
                _dispatcher=self._dispatcher,
                connection_limit=MAX_CONNECTIONS + _OWN_SOCKETS,
                max_request_body_size=MAX_UPLOAD_BYTES,
                ident="radiosim",
            )
            # Requests that wait their turn are normal here, and waitress warns of each one.
            logging.getLogger("waitress.queue").setLevel(logging.ERROR)
            self._stopping = threading.Event()
            self._thread = threading.Thread(target=self._poll, daemon=True)
            self._thread.start()
            stack.callback(self._stop)
            self._stack = stack.pop_all()

    def wait(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `close`."""
        try:
            while self._thread.is_alive():
                self._thread.join(0.5)
        except KeyboardInterrupt:
            self.close()

    def close(self) -> None:
        self._stack.close()

    def _poll(self) -> None:
        while not self._stopping.is_set():
            known = len(self._channels)
            wasyncore.loop(timeout=1, use_poll=True, map=self._channels, count=1)
            # waitress accepts one connection a pass, and under load a pass holds hundreds of scans.
            while known < len(self._channels) < MAX_CONNECTIONS + _OWN_SOCKETS:
                known = len(self._channels)
                self._waitress.handle_accept()
            self._dispatcher.answer_waiting()

    def _stop(self) -> None:
        self._stopping.set()
        self._waitress.pull_trigger()
        self._thread.join()
        self._dispatcher.shutdown()
        wasyncore.close_all(self._channels)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Server {self.url}>"


def _listen(host: str, port: int, access: Access) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"the port should be from 0 to 65535 (found {port})")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0])  # IPv4 first
        if access.token is None and not is_loopback(str(address[0])):
            raise InputError(
                f"other machines can reach {host}, so it needs a token: give --token, or set "
                f"RADIOSIM_TOKEN, for example to {secrets.token_hex(12)}"
            )
        return socket.create_server(address, family=family, backlog=MAX_CONNECTIONS)
    except (OSError, UnicodeError) as error:
        problem = getattr(error, "strerror", error)
        raise InputError(f"cannot listen on {host}, port {port}: {problem}") from None


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    # No client can dial "every address", and this machine is one of them.
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
