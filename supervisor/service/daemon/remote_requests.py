"""Answers the requests that web processes on other hosts leave in the database."""

import asyncio
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from supervisor.errors import StepclockError
from supervisor.records import from_json, to_json
from supervisor.runs.log import LabelledLog
from supervisor.service.control.protocol import ControlRequest, ErrorReply, Reply, ResultReply
from supervisor.service.daemon.database import Database
from supervisor.service.daemon.requests import RequestHandler
from supervisor.service.daemon.stopping import StopRequest
from supervisor.store.ownership import owners
from supervisor.store.queries import remote_requests
from supervisor.store.queries.remote_requests import TakenRequest


class _LastReply:
    """A `Requester` that keeps only the result or the error."""

    def __init__(self) -> None:
        self.reply: Reply = ErrorReply(("the supervisor is stopping, so nothing was done", False))

    def send(self, reply: Reply) -> None:
        if isinstance(reply, ResultReply | ErrorReply):
            self.reply = reply

    async def interrupted(self) -> bool:
        return False


class RemoteRequests:
    """Passes the requests that the heartbeat takes to the same handler as the socket's."""

    def __init__(
        self,
        database: Database,
        handler: RequestHandler,
        stop: StopRequest,
        log: LabelledLog,
        *,
        is_service: bool,
    ) -> None:
        self._database = database
        self._handler = handler
        self._stop = stop
        self._log = log
        self._is_service = is_service
        self._answering: set[asyncio.Task[None]] = set()

    def take(self, connection: sa.Connection, now: float) -> list[TakenRequest]:
        """Take the waiting requests, on the database thread.

        A supervisor about to leave takes none.
        """
        stays = self._is_service and not self._stop.reason
        return remote_requests.take(connection, now) if stays else []

    def answer(self, requests: Sequence[TakenRequest], snapshot: Callable[[], str]) -> None:
        """Start answering the requests, once the transaction that took them has committed.

        A new `snapshot` is stored with each reply, so that the sender's `status` shows the effect.
        """
        for taken in requests:
            task = asyncio.create_task(self._answer(taken, snapshot))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    async def _answer(self, taken: TakenRequest, snapshot: Callable[[], str]) -> None:
        requester = _LastReply()
        try:
            request = from_json(taken.request, ControlRequest)
        except ValueError as error:
            requester.send(ErrorReply((f"not a request: {error}", True)))
        else:
            await self._handler.answer(request, requester)
        effect = snapshot()

        def store(connection: sa.Connection) -> None:
            remote_requests.store_reply(connection, taken.id, to_json(requester.reply))
            owners.store_snapshot(connection, self._database.writer.session.owner, effect)

        try:
            await self._database.transact(store, "reply", patience=remote_requests.KEPT_FOR)
        except StepclockError as error:
            self._log.warning("the reply to a request from another host was lost: {}", error)
