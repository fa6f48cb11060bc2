"""Decide which of a model's answers can be trusted."""

import json
import re
from collections import defaultdict
from functools import partial
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, FormatChecker

from curation.model.messages import Fault, Reply
from curation.spelling import key_of

MAX_ANSWER_LENGTH = 100_000

# A server that ignores response_format leaves the model to its Markdown habits.
_FENCE = re.compile(r"\A```(?:json)?|```\Z")
_UNSTORABLE = re.compile(r"(?<!\\)(?:\\\\)*\\u0000|[\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)

# jsonschema passes any text for these formats, unless a further package is installed for each.
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(Z|[+-]\d\d:\d\d)"
_HOST_LABEL = r"[a-z\d]([a-z\d-]{0,61}[a-z\d])?"
_SHAPES = {
    "time": _TIME,
    "date-time": rf"\d{{4}}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T{_TIME}",
    "duration": r"P(?=.)(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+S)?)?)",
    "hostname": rf"{_HOST_LABEL}(\.{_HOST_LABEL})*\.?",
}


def _has_shape(shape: str, value: object) -> bool:
    return not isinstance(value, str) or bool(re.fullmatch(shape, value, re.ASCII | re.IGNORECASE))


_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
for _name, _shape in _SHAPES.items():
    _FORMATS.checks(_name)(partial(_has_shape, _shape))


class Checker:
    """Checks one row's fields against the job's schema."""

    def __init__(self, schema: dict[str, Any]) -> None:
        whole = Draft202012Validator(schema, format_checker=_FORMATS)
        # Field by field, because a batch repeats most values, and each need be checked only once.
        self._validators = {
            name: whole.evolve(schema=part) for name, part in schema["properties"].items()
        }
        self._passed: set[tuple[str, str]] = set()

    def objection(self, name: str, value: Any) -> str | None:
        if name not in self._validators:
            return f"{name}: the schema has no such field"
        if (seen := (name, repr(value))) not in self._passed:
            for error in self._validators[name].iter_errors(value):
                return f"{'.'.join(map(str, [name, *error.absolute_path]))}: {error.message}"
            self._passed.add(seen)
        return None

    def distance(self, name: str, value: Any) -> tuple[bool, bool]:
        """Sorts values that fit first, and those that are not even of the field's type last."""
        errors = list(self._validators[name].iter_errors(value))
        return bool(errors), any(e.validator == "type" and not e.path for e in errors)

    def encode(self, fields: dict[str, Any]) -> str:
        """The fields as the JSON to store. Raises ValueError with the reason if they are wrong."""
        for name, value in fields.items():
            if reason := self.objection(name, value):
                raise ValueError(reason)
        if missing := [name for name in self._validators if name not in fields]:
            raise ValueError(f"required, but missing: {', '.join(missing)}")
        text = _ENCODER.encode({name: fields[name] for name in self._validators})
        if len(text) > MAX_ANSWER_LENGTH:
            raise ValueError(f"the answer is longer than {MAX_ANSWER_LENGTH:,} characters")
        if _UNSTORABLE.search(text):
            raise ValueError("the answer holds a NUL or half a character")
        return text


def read_answers(content: str, terms: list[str], schema: dict[str, Any]) -> Reply:
    """Sort the rows into answered and rejected. Items with an id that was not asked are dropped."""
    try:
        document = json.loads(_FENCE.sub("", content.strip()), parse_constant=_refuse)
    except (ValueError, RecursionError):
        return Reply(fault=Fault.CONTENT, detail=f"the answer is not JSON: {content}")
    items = document.get("items") if isinstance(document, dict) else None
    if not isinstance(items, list):
        return Reply(fault=Fault.CONTENT, detail=f'the answer has no list of "items": {content}')
    by_id = defaultdict(list)
    for item in items:
        if isinstance(item, dict):
            by_id[str(item.get("id"))].append(item)
    reply, checker = Reply(), Checker(schema)
    for position, term in enumerate(terms):
        try:
            reply.answers[position] = checker.encode(_fields(by_id[str(position + 1)], term))
        except (ValueError, RecursionError) as error:
            reply.rejected[position] = str(error)
    if not reply.answers:
        reply.fault, reply.detail = Fault.CONTENT, reply.rejected[0]
    return reply


def _fields(items: list[dict[str, Any]], term: str) -> dict[str, Any]:
    if not items:
        raise ValueError("the model left the row out")
    item, *repeats = items
    if any(repeat != item for repeat in repeats):
        raise ValueError("the model answered the row twice, in different ways")
    # A full set of ids proves nothing: a model that skips one word shifts all the later ones.
    echo = item.get("term")
    if not isinstance(echo, str) or (echo != term and key_of(echo) != key_of(term)):
        raise ValueError(f"the answer is for another term: {json.dumps(echo, ensure_ascii=False)}")
    return {name: value for name, value in item.items() if name not in ("id", "term")}


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
