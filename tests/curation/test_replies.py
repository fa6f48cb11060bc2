"""What each kind of response means."""

import json

import pytest

from curation.model.client import ask
from curation.model.messages import ModelCall, ModelFault
from curation.model.responses import interpret
from curation.prompt.validation import AnswerValidator
from tests.curation.kitchen import load_spec
from tests.curation.mock_model import (
    Response,
    answer_for,
    completion,
    error,
    items_for,
    shifted,
)

TERMS = ["salt", "Milch", "œuf"]
ROWS = [{"id": number, "term": term} for number, term in enumerate(TERMS, 1)]
SALT, MILK, EGG = items_for(ROWS)


def call(url="", key="", timeout=30, retries=0):
    body = json.dumps({"messages": [{"content": json.dumps(ROWS)}]}).encode()
    schema = load_spec().schema
    return ModelCall(
        f"{url}/chat/completions", key, body, TERMS, schema, timeout, 60, retries, 0.01
    )


def read(response):
    return interpret(call(), response.status, response.headers, response.body)


@pytest.mark.parametrize(
    ("items", "kept", "reason"),
    [
        ([EGG, SALT, MILK], [0, 1, 2], None),
        ([SALT, MILK, MILK, EGG], [0, 1, 2], None),
        ([SALT, {**MILK, "term": " MILCH"}, {**EGG, "id": "3"}], [0, 1, 2], None),
        ([SALT, MILK, EGG, {**EGG, "id": 4}, "junk", {}], [0, 1, 2], None),
        (shifted(ROWS, 1), [0], "for another term"),
        ([SALT, EGG], [0, 2], "left the row out"),
        ([SALT, MILK, {**MILK, "canonical": "ink"}, EGG], [0, 2], "twice"),
        ([SALT, {**MILK, "term": None}, EGG], [0, 2], "for another term"),
        ([SALT, {**MILK, "vegan": True}, EGG], [0, 2], "vegan"),
        ([SALT, {**MILK, "allergens": ["dust"]}, EGG], [0, 2], "allergens.0"),
        ([SALT, {**MILK, "colour": "white"}, EGG], [0, 2], "colour"),
        ([SALT, {"id": 2, "term": "Milch"}, EGG], [0, 2], "required"),
        ([SALT, {**MILK, "canonical": "a\0b"}, EGG], [0, 2], "NUL"),
        ([SALT, {**MILK, "canonical": "\ud800"}, EGG], [0, 2], "half a character"),
    ],
)
def test_only_trustworthy_rows_are_kept(items, kept, reason):
    reply = read(completion(items))
    assert {at: json.loads(text) for at, text in reply.answers.items()} == {
        at: answer_for(TERMS[at]) for at in kept
    }
    assert reason in reply.rejected[1] if reason else not reply.rejected


@pytest.mark.parametrize(
    ("response", "fault", "transient"),
    [
        (completion([SALT, MILK, EGG], finish="length"), ModelFault.CONTENT, False),
        (completion([SALT], finish="content_filter"), ModelFault.CONTENT, False),
        (completion(content=None, refusal="no"), ModelFault.CONTENT, False),
        (completion(content='{"items": [{"id'), ModelFault.CONTENT, False),
        (completion(content="[" * 100_000), ModelFault.CONTENT, False),
        (completion([]), ModelFault.CONTENT, False),
        (error(400, type="exceed_context_size_error", code=400), ModelFault.CONTENT, False),
        (error(403, code="content_filter"), ModelFault.CONTENT, False),
        (error(403, "flagged by moderation"), ModelFault.CONTENT, False),
        (completion(content=" \n"), ModelFault.SERVER, True),
        (Response(200, b"\n\n  "), ModelFault.SERVER, True),
        (Response(200, b"<html>sign in</html>"), ModelFault.SERVER, True),
        (error(200, code=502), ModelFault.SERVER, True),
        (error(408), ModelFault.SERVER, True),
        (error(500, headers={"x-should-retry": "false"}), ModelFault.SERVER, False),
        (error(404), ModelFault.SETUP, False),
        (error(400, code="unsupported_value", param="temperature"), ModelFault.SETUP, False),
        (error(429, type="credit_limit"), ModelFault.RATE_LIMITED, False),
        (error(200, code=429), ModelFault.RATE_LIMITED, False),
        (error(429, code="insufficient_quota"), ModelFault.FATAL, False),
        (Response(429, b'{"type": "insufficient_quota"}'), ModelFault.FATAL, False),
        (error(402), ModelFault.FATAL, False),
        (error(401), ModelFault.FATAL, False),
        (Response(400, b'[{"error": {"message": "API key not valid."}}]'), ModelFault.FATAL, False),
    ],
)
def test_each_failure_has_its_kind(response, fault, transient):
    reply = read(response)
    assert (reply.fault, reply.transient, reply.answers) == (fault, transient, {})
    assert reply.detail


def test_a_server_that_drips_bytes_does_not_outlast_the_timeout(model):
    model.behave = lambda request: Response(200, completion([SALT, MILK, EGG]).body, drip=True)
    assert ask(call(model.url, timeout=0.3)).fault is ModelFault.TIMEOUT


def test_a_body_cut_short_is_retried_and_both_attempts_are_counted(model):
    model.behave = lambda r: r.number == 1 and Response(200, b"{", {"Content-Length": 99})
    reply = ask(call(model.url, retries=1))
    assert (len(reply.answers), reply.attempts) == (3, 2)


def test_a_429_is_not_waited_out_under_the_batch_clock(model):
    model.behave = lambda request: error(429, headers={"Retry-After": 7})
    reply = ask(call(model.url, retries=3))
    assert (reply.fault, reply.retry_after, len(model.requests)) == (ModelFault.RATE_LIMITED, 7, 1)


def test_the_key_does_not_follow_a_redirect(model):
    model.behave = lambda request: Response(307, b"", {"Location": f"{model.url}/elsewhere"})
    assert ask(call(model.url, key="secret")).fault is ModelFault.SETUP
    assert len(model.requests) == 1


def test_a_key_that_the_server_quoted_is_hidden(model):
    model.behave = lambda request: error(401, f"{'x' * 250}{request.authorization}")
    assert "sk-" not in ask(call(model.url, key="sk-not-a-real-key-12345")).detail


def test_a_key_that_the_server_quoted_with_escapes_is_hidden(model):
    model.behave = lambda request: Response(401, rb'{"detail": "bad: sk-not\/a\u002breal-key"}')
    assert '"bad: ***"' in ask(call(model.url, key="sk-not/a+real-key")).detail


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date-time", "2024-05-31T23:00:00.5+02:00", "2024-13-01T00:00:00Z"),
        ("time", "08:30:00Z", "morning"),
        ("duration", "P1DT12H", "PT"),
        ("duration", "P1W", "P1E9999999999D"),
        ("date-time", "2024-02-29T00:00:00Z", "2023-02-29T00:00:00Z"),
        ("hostname", "shop.example", "a shop"),
        ("date", "2024-02-29", "2023-02-29"),
    ],
)
def test_a_format_is_checked(name, good, bad):
    checker = AnswerValidator({"properties": {"a": {"type": ["string", "null"], "format": name}}})
    assert [bool(checker.field_error("a", v)) for v in (good, None, bad)] == [False, False, True]
