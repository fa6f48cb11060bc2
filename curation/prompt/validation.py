"""Validates one row's answer against the job's JSON Schema."""

import json
import re
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker

from curation.prompt.strict import FORMATS
from curation.prompt.subschemas import ANNOTATIONS, DEFINITIONS, JsonSchema
from supervisor.shared import fold_header

MAX_ANSWER_LENGTH = 100_000

# An escaped NUL or a lone surrogate, which PostgreSQL refuses.
_UNSTORABLE = re.compile(r"(?<!\\)(?:\\\\)*\\u0000|[\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)

# Named one by one, so that a missing format package is an error. jsonschema would pass any text.
_FORMAT_CHECKER = FormatChecker(formats=())
for _name in (*FORMATS, "uri"):
    _check, _ = Draft202012Validator.FORMAT_CHECKER.checkers[_name]
    _FORMAT_CHECKER.checks(_name, raises=Exception)(_check)
# What is checked field by field. Any other keyword at the top is a rule about several fields.
_BY_FIELD = ANNOTATIONS | {"type", "properties", "required", "additionalProperties", *DEFINITIONS}


class AnswerValidator:
    """Validates answers field by field, and remembers the values that passed.

    A batch repeats most of its values, so each distinct one is validated once.
    """

    def __init__(self, schema: JsonSchema) -> None:
        whole = Draft202012Validator(schema, format_checker=_FORMAT_CHECKER)
        self._validators = {
            name: whole.evolve(schema=part) for name, part in schema["properties"].items()
        }
        self._passed: set[tuple[str, str]] = set()
        self._schema = schema
        self._whole = whole if schema.keys() - _BY_FIELD else None

    def tidy(self, fields: dict[str, Any]) -> dict[str, Any]:
        """A model's fields as Pydantic would take them: with defaults, and without extra ones.

        Extra fields stay, to be refused, if the schema forbids them. So they do if they may be the
        answer under other names, which defaults must not replace.
        """
        absent = {fold_header(name) for name in self._validators if name not in fields}
        is_misnamed = not fields.keys() & self._validators.keys() or any(
            fold_header(name) in absent for name in fields if name not in self._validators
        )
        if self._schema.get("additionalProperties") is not False and not is_misnamed:
            fields = {name: value for name, value in fields.items() if name in self._validators}
        defaults = {
            name: part["default"]
            for name, part in self._schema["properties"].items()
            if name not in fields and name not in self._schema.get("required", ())
            if isinstance(part, dict) and "default" in part
            if not self.field_error(name, part["default"])
        }
        return fields | defaults

    def field_error(self, name: str, value: Any) -> str | None:
        """Why `value` is not valid for the field, or None if it is."""
        if name not in self._validators:
            return f"{name}: the schema has no such field"
        if (name, repr(value)) in self._passed:
            return None
        if error := next(self._validators[name].iter_errors(value), None):
            path = ".".join(map(str, [name, *error.absolute_path]))
            return f"{path}: {error.message}"
        self._passed.add((name, repr(value)))
        return None

    def misfit(self, name: str, value: Any) -> tuple[bool, bool]:
        """A sort key: valid values first, and values of the wrong type last."""
        errors = list(self._validators[name].iter_errors(value))
        return bool(errors), any(error.validator == "type" and not error.path for error in errors)

    def encode(self, fields: dict[str, Any]) -> str:
        """The fields as the JSON to store. Raises ValueError with the reason if they are wrong."""
        for name, value in fields.items():
            if reason := self.field_error(name, value):
                raise ValueError(reason)
        if missing := [name for name in self._schema.get("required", ()) if name not in fields]:
            raise ValueError(f"required, but missing: {', '.join(missing)}")
        if self._whole and (error := next(self._whole.iter_errors(fields), None)):
            raise ValueError(
                ".".join(map(str, error.absolute_path or ["the answer"])) + f": {error.message}"
            )
        text = _ENCODER.encode({name: fields[name] for name in self._validators if name in fields})
        if len(text) > MAX_ANSWER_LENGTH:
            raise ValueError(f"the answer is longer than {MAX_ANSWER_LENGTH:,} characters")
        if _UNSTORABLE.search(text):
            raise ValueError("the answer holds a NUL or half a character")
        return text
