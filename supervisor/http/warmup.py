"""Runs the HTTP client's code in the keeper, before the fork, without touching the network.

Python rewrites a function's bytecode and fills caches during its first few calls. Left to each
child, those writes copy some 200 pages of memory every time.
"""

import socket
from collections.abc import Collection
from contextlib import ExitStack, suppress

from supervisor.errors import StepclockError
from supervisor.http.client import HttpClient, HttpRequest

ROUNDS = 10
_REQUEST = HttpRequest("http://warmup.invalid:8080/v1", headers={"Accept": "*/*"}, body=b"{}")
_RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}"


def warm_up_http() -> None:
    """Send a few requests into a socket pair that already holds the response."""
    with ExitStack() as far_ends, suppress(StepclockError):  # A real request reports a bad proxy.

        def connect(
            host: str, port: int, private_hosts: Collection[str] | None, timeout: float
        ) -> socket.socket:
            near, far = socket.socketpair()
            far_ends.enter_context(far).sendall(_RESPONSE)
            return near

        for _ in range(ROUNDS):
            with (
                HttpClient(1, connect=connect) as client,
                client.open(_REQUEST, deadline=1) as response,
            ):
                response.body(len(_RESPONSE))
