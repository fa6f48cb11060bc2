"""A channel's queue, with a stand-in for the child that sends."""

import asyncio

import pytest

from supervisor.runs.log import LabelledLog
from supervisor.runs.secrets import Secrets
from supervisor.service.notifications import outbox as module
from supervisor.service.notifications.channels import ChannelKind, NotifyChannel
from supervisor.service.notifications.delivery import NotDelivered
from supervisor.service.notifications.messages import Notification, NotifyEvent
from supervisor.service.notifications.outbox import Outbox, next_retry


@pytest.mark.parametrize(
    ("kind", "age", "retry_at"),
    [
        (ChannelKind.WEBHOOK, 0.1, 1),
        (ChannelKind.WEBHOOK, 10, 30),
        (ChannelKind.APPRISE, 899, 900),
        (ChannelKind.APPRISE, 900, None),
        (ChannelKind.PING, 1.2, 6),
        (ChannelKind.PING, 6.1, None),
    ],
)
def test_when_a_message_is_tried_again(kind, age, retry_at):
    assert next_retry(kind, age) == retry_at


def test_a_digest_gets_only_the_quick_retries():
    retries = [next_retry(ChannelKind.APPRISE, age, is_awaited=True) for age in (0.1, 1.2, 6.1)]
    assert retries == [1, 6, None]


class Receiver:
    def __init__(self):
        self.down, self.delivered, self.errors = True, [], []
        log = LabelledLog(Secrets()).bind(self._listen)
        self.outbox = Outbox(NotifyChannel(ChannelKind.WEBHOOK, "it", "http://a"), self._send, log)

    def _listen(self, level, text, is_step):
        if level == "ERROR":
            self.errors.append(text)

    async def _send(self, channel, message):
        if self.down:
            raise NotDelivered("HTTP 503", transient=True)
        self.delivered.append(message.run)

    def alarm(self, run, job="a"):
        self.outbox.put(Notification(event=NotifyEvent.FAILURE, job=job, run=run, status="failed"))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
def only_late_retries(monkeypatch):
    monkeypatch.setattr(module, "QUICK_RETRIES", ())
    monkeypatch.setattr(module, "LATE_RETRIES", (600.0,))


def test_a_waiting_alarm_goes_first_as_soon_as_there_is_another(only_late_retries):
    async def scenario():
        receiver = Receiver()
        receiver.alarm(1)
        await until(lambda: not receiver.outbox.is_sending)
        assert receiver.outbox.failure.endswith("was not delivered to it: HTTP 503")
        receiver.down = False
        receiver.alarm(2, job="b")
        await until(lambda: not receiver.outbox.is_sending)
        assert (receiver.delivered, receiver.outbox.failure, receiver.errors) == ([1, 2], None, [])

    asyncio.run(scenario())


def test_what_overflows_the_queue_or_is_abandoned_is_logged_and_starts_no_silence(monkeypatch):
    monkeypatch.setattr(module, "MOST_WAITING", 2)

    async def scenario():
        receiver = Receiver()
        for run, job in enumerate("abc", 1):
            receiver.alarm(run, job)
        assert list(receiver.outbox.alarmed_at) == ["a", "b"]
        receiver.outbox.abandon("stopped")
        assert receiver.outbox.alarmed_at == {}
        assert [(line.split()[4], line.rpartition(": ")[2]) for line in receiver.errors] == [
            ("c", "2 messages are already waiting"),
            ("a", "stopped"),
            ("b", "stopped"),
        ]

    asyncio.run(scenario())
