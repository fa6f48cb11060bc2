"""What a message may say: no page's markup, and no part of an address."""

import random
import re

import pytest

from supervisor.config.sections import Notify
from supervisor.service.notifications.channels import alert_channels, hide_address
from supervisor.service.notifications.messages import Notification, NotifyEvent, defang


@pytest.mark.parametrize(
    ("text", "defanged"),
    [
        ("1 of 20 timed_out at 12:30:45, after 1.5 s; min_success is 50%", None),
        ("can't read /var/lib/x: Permission denied", None),
        ("HTTP 503 from https://acme.example/jobs", "HTTP 503 from https[:]//acme[.]example/jobs"),
        ("see www.acme.example or 10.1.2.3", "see www[.]acme[.]example or 10[.]1[.]2.3"),
        ("@everyone <!channel> <@U1>", "(at)everyone ‹!channel› ‹(at)U1›"),
        ("[a](b) *c* _d_ `e` ~f~ ||g||", "(a)(b) ∗c∗ ＿d＿ 'e' ∼f∼ ¦¦g¦¦"),
        ("#all /start :fire: &commat;", "＃all ∕start ：fire: ＆commat;"),
        ("a\n# b\u202e", "a\\n＃ b\\u202e"),
    ],
)
def test_a_reason_is_defanged_and_an_ordinary_one_is_left_alone(text, defanged):
    assert defang(text) == (defanged or text)


def test_no_mix_of_markup_survives_or_outgrows_a_discord_message():
    chance = random.Random(0)
    pieces = [*"@<>[]()`*_~|#&;:/.\\\n ", "ab", "://", "here"]
    reasons = ["".join(chance.choices(pieces, k=60)) for _ in range(2000)]
    for reason in reasons:
        assert not re.search(r"[@<>`*~|#\n]|://|\w\.[a-z]{2}|\]\(", defang(reason)), reason
    for piece in pieces:
        message = Notification(event=NotifyEvent.FAILURE, job="j" * 64, reason=piece * 100_000)
        assert len(message.text) <= 2000, piece


def test_every_part_of_an_address_is_hidden_in_a_servers_words():
    url = "ntfys://me:p%40ss%2Fword@push.example/my-topic?token=tk_abc123"
    said = "POST /My-Topic by me (p@ss/word, tk_abc123) to push.example: some message"
    assert hide_address(said, url) == "POST /*** by *** (***, ***) to ***: some message"
    assert hide_address("Basic bWU6cEBzcy93b3Jk", url) == "Basic ***"


def test_channels_are_named_by_their_place_and_never_by_their_address(monkeypatch):
    monkeypatch.setenv("MANY", "slack://a/b/c, mailto://h?to=x@y.example,z@y.example\ntgram://1:a")
    monkeypatch.delenv("UNSET", raising=False)
    notify = Notify(webhook="http://h/w", apprise="s3cret", apprise_env=("MANY", "UNSET"))
    assert [(channel.name, channel.url) for channel in alert_channels(notify)] == [
        ("the webhook", "http://h/w"),
        ("Apprise (notify.apprise)", "s3cret"),
        ("slack ($MANY, address 1)", "slack://a/b/c"),
        ("mailto ($MANY, address 2)", "mailto://h?to=x@y.example,z@y.example"),
        ("tgram ($MANY, address 3)", "tgram://1:a"),
        ("Apprise ($UNSET)", ""),
    ]
