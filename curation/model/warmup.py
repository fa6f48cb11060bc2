"""Runs a model call's code on canned data in the keeper, so that each child starts warm."""

import json

from curation.model.messages import ModelCall
from curation.model.responses import interpret
from supervisor.shared import warm_up_http

ROUNDS = 10
_TEXT = {"type": "string", "enum": ["a"]}
_SCHEMA = {"properties": {"one": _TEXT, "many": {"type": "array", "maxItems": 9, "items": _TEXT}}}
_ITEMS = [{"id": 1, "term": "water", "one": "a", "many": ["a"]}]


def warm_up() -> None:
    warm_up_http()
    call = ModelCall("", "", b"", ["water"], _SCHEMA, timeout=1, clock=1, retries=0, backoff=0)
    body = json.dumps({"choices": [{"message": {"content": json.dumps({"items": _ITEMS})}}]})
    for _ in range(ROUNDS):
        interpret(call, 200, {}, body.encode())
