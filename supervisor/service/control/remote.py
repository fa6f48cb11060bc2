"""Sends a request through PostgreSQL, from a host that has no supervisor of its own."""

import dataclasses
import time
from typing import cast

from supervisor.clocks.limits import ANSWER_LIMIT
from supervisor.config.file import Config
from supervisor.errors import DatabaseError, NoSupervisor, Unconfirmed
from supervisor.records import from_json, to_json
from supervisor.service.control.protocol import ControlRequest, Reply
from supervisor.store.connect import backend_for, connect
from supervisor.store.queries import remote_requests

POLL_INTERVAL = 0.1
# Beyond a heartbeat, at which a supervisor looks for requests.
TAKE_MARGIN = 1.5
_MAY_HAVE_ACTED = "so it may have been carried out; see `stepclock status`"


def send_through_database(config: Config, request: ControlRequest) -> Reply:
    """The last reply of whichever supervisor takes `request`.

    Raises NoSupervisor or DatabaseError if it will never be carried out, and else Unconfirmed.
    """
    patience = config.heartbeat + TAKE_MARGIN
    config = dataclasses.replace(config, clocks={"db": ANSWER_LIMIT})
    backend, number = backend_for(config), None
    try:
        with connect(config, write=True) as connection:
            expires_at = backend.now(connection) + patience
            number = remote_requests.add(connection, to_json(request), expires_at)
        if reply := _wait_for_reply(config, number, patience):
            return reply
        with connect(config, write=True) as connection:
            withdrawn = remote_requests.withdraw(connection, number)
        if withdrawn:
            raise NoSupervisor(
                f"no supervisor took the request in {patience:g} s, so nothing was done; "
                "see `stepclock status`"
            )
        if reply := _wait_for_reply(config, number, ANSWER_LIMIT):
            return reply
    except DatabaseError as error:
        if number is None:  # From then on, even a commit that fails may have taken effect.
            raise
        raise Unconfirmed(f"{error}; the request was sent, {_MAY_HAVE_ACTED}") from None
    raise Unconfirmed(f"a supervisor took the request and gave no answer, {_MAY_HAVE_ACTED}")


def _wait_for_reply(config: Config, number: int, limit: float) -> Reply | None:
    deadline = time.monotonic() + limit
    with connect(config) as connection:
        while time.monotonic() < deadline:
            connection.rollback()  # Each look needs a snapshot of its own.
            time.sleep(POLL_INTERVAL)
            if text := remote_requests.read_reply(connection, number):
                return from_json(text, cast(type[Reply], Reply))
    return None
