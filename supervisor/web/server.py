"""Serves the application with uvicorn, until SIGTERM or Ctrl-C."""

import contextlib
import os
import signal
import socket
from collections.abc import Callable

import uvicorn

from supervisor.config.file import Config
from supervisor.errors import HostError
from supervisor.gc_tuning import tune_for_a_service
from supervisor.service.monitoring import systemd
from supervisor.web.access import SHORTEST_GOOD_TOKEN, Access, parse_listen, parse_public_url
from supervisor.web.app import create_app

STOP_LIMIT = 5  # seconds, for the requests in progress


def serve(config: Config, listen: str, url: str | None, say: Callable[[str], None]) -> None:
    host, port = parse_listen(listen)
    public = parse_public_url(url) if url else None
    access = Access.from_environment(os.environ, host, public)
    app = create_app(config, access)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise HostError(
            f"cannot listen on {listen}: {error.strerror}; --listen names another address"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings = uvicorn.Config(
        app,
        access_log=False,  # An address may hold anything that a user typed.
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=STOP_LIMIT,
    )
    shown = f"[{host}]" if ":" in host else host
    say(f"The panel is at http://{shown}:{listener.getsockname()[1]}{access.root}/")
    if public:
        say(f"Through the proxy, it is at {public.origin}{public.path}/")
    if not access.tokens:
        say("No token is set, so every user of this machine may use it.")
    elif min(map(len, access.tokens.values())) < SHORTEST_GOOD_TOKEN:
        say(f"warning: a token of under {SHORTEST_GOOD_TOKEN} characters can be guessed")
    tune_for_a_service()
    # uvicorn raises the signal again once it has stopped. A stop that was asked for is no failure.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        systemd.notify("READY=1")
        uvicorn.Server(settings).run([listener])
