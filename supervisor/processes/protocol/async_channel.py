"""Drives a `Channel` from an asyncio event loop."""

import asyncio
from collections.abc import Callable

from supervisor.processes.protocol.channel import Channel, GarbledMessage


class AsyncChannel:
    """Calls `on_message` for each message, and `on_end` once if the peer closes or sends garbage.

    After `close`, sending does nothing.
    """

    def __init__(
        self, channel: Channel, on_message: Callable[[object], None], on_end: Callable[[], None]
    ) -> None:
        self._channel = channel
        self._on_message = on_message
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._writing = False
        self.closed = False
        self._loop.add_reader(channel.fd, self._read)

    def send(self, message: object) -> None:
        if not self.closed:
            self._channel.queue(message)
            self._flush()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._loop.remove_reader(self._channel.fd)
            self._loop.remove_writer(self._channel.fd)
            self._channel.close()

    def _flush(self) -> None:
        self._channel.flush()
        if self._channel.unsent and not self._writing:
            self._loop.add_writer(self._channel.fd, self._flush)
        elif self._writing and not self._channel.unsent:
            self._loop.remove_writer(self._channel.fd)
        self._writing = bool(self._channel.unsent)

    def _read(self) -> None:
        try:
            for message in self._channel.receive():
                self._on_message(message)
        except GarbledMessage:
            self._channel.at_end = True
        if self._channel.at_end:
            self.close()
            self._on_end()
