"""The form that corrects an answer: a control for each field, and which fields were changed.

The form carries what each control first showed. A field is a correction only if it differs from
that, so an answer that a model gives while the form is open is not overwritten with the old one.
"""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from curation.backlog.answers import Answer, to_json
from curation.backlog.cells import parse_cell
from curation.prompt.spec import PromptSpec
from curation.prompt.validation import AnswerValidator
from supervisor import InputError

Sent = Mapping[str, Sequence[str]]  # a submitted form: the values of each name


class Control(NamedTuple):
    """A field's control. It sends its values as now.NUMBER, and the first shown as was.NUMBER."""

    number: int
    field: str
    kind: Literal["one_of", "some_of", "text"]
    choices: dict[str, str]  # the words for each value, by its JSON
    was: list[str]
    now: list[str]
    is_missing: bool  # The answer lacks the field, so a blank control means "no change".
    is_emptied: bool  # unless the user has asked for that
    hint: str


def controls(spec: PromptSpec, known: Answer, sent: Sent | None = None) -> list[Control]:
    """The controls for an answer, or with `sent`, as the user left them."""
    found, validator = [], AnswerValidator(spec.schema)
    for number, (field, schema) in enumerate(spec.schema["properties"].items()):
        one, some = _choices(schema), _choices(schema.get("items", {}))
        kind: Literal["one_of", "some_of", "text"] = (
            "one_of" if one else "some_of" if some and schema.get("type") == "array" else "text"
        )
        value, was, choices = known.get(field), [""], one if kind == "one_of" else some
        if kind == "some_of":
            ticked = list(map(_json, value)) if isinstance(value, list) else []
            was = [choice for choice in choices if choice in ticked]
        elif field in known and kind == "text":
            was = [_spelt(validator, field, value)]
        elif field in known and _json(value) in choices:
            was = [_json(value)]
        now = was
        if sent is not None:
            was, now = (_values(sent, f"{name}.{number}") for name in ("was", "now"))
        hint = str(schema.get("description", ""))
        blank = field not in known, f"empty.{number}" in (sent or ())
        found.append(Control(number, field, kind, choices, was, now, *blank, hint))
    return found


def changed_fields(spec: PromptSpec, sent: Sent) -> Answer:
    """The new value of each field that the user changed. Raises InputError."""
    if sent.get("fields") != [fields_mark(spec)]:
        raise InputError("nothing was changed: the schema has been edited; open the row again")
    changes, validator = {}, AnswerValidator(spec.schema)
    try:
        for control in controls(spec, {}, sent):
            if control.now != control.was or control.is_emptied:
                changes[control.field] = _value_of(validator, control)
    except (ValueError, RecursionError) as error:
        raise InputError(f"nothing was changed: {error}") from None
    return changes


def fields_mark(spec: PromptSpec) -> str:
    """The schema's field names as JSON, by which a sent form shows that it is out of date."""
    return json.dumps(spec.fields)


def _value_of(validator: AnswerValidator, control: Control) -> Any:
    if control.kind == "some_of":
        return [json.loads(choice) for choice in control.now]
    text = "".join(control.now)
    if control.kind == "one_of":
        return json.loads(text)
    return _parsed(validator, control.field, text)


def _parsed(validator: AnswerValidator, field: str, text: str) -> Any:
    if not text.strip() and not validator.field_error(field, None):
        return None
    return parse_cell(validator, field, text, in_sheet=False)


def _spelt(validator: AnswerValidator, field: str, value: Any) -> str:
    """The plainest text that is read back as `value`: a list of words has only commas."""
    if isinstance(value, str) or value is None:
        return value or ""
    with contextlib.suppress(TypeError):
        if _parsed(validator, field, text := ", ".join(value)) == value:
            return text
    return to_json(value)


def _choices(schema: Mapping[str, Any]) -> dict[str, str]:
    types = schema.get("type", [])
    types = {types} if isinstance(types, str) else set(types)
    values = schema.get("enum", [])
    if not values and types - {"null"} == {"boolean"}:
        values = [True, False, None] if "null" in types else [True, False]
    return {_json(value): value if isinstance(value, str) else to_json(value) for value in values}


def _json(value: object) -> str:
    """A value as JSON in ASCII, which a page and a browser pass on unchanged."""
    return json.dumps(value)


def _values(sent: Sent, name: str) -> list[str]:
    """The values sent under `name`, with a browser's CRLF turned back into LF."""
    return [text.replace("\r\n", "\n") for text in sent.get(name, ())]
