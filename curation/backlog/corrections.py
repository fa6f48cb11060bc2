"""Parses the FIELD=VALUE arguments of `terms set` into a corrected answer."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from curation.backlog.overlay import Answer
from curation.prompt.spec import PromptSpec
from curation.prompt.validation import AnswerValidator
from supervisor import InputError


def apply_changes(spec: PromptSpec, answer: Answer, changes: Sequence[str]) -> str:
    """`answer` with the changes made, as the JSON to store. A change may also be a JSON object."""
    validator = AnswerValidator(spec.schema)
    fields = {name: answer[name] for name in spec.fields if name in answer}
    try:
        for change in changes:
            name, equals, text = change.partition("=")
            if change.lstrip().startswith("{"):
                fields |= json.loads(change)
            elif equals and name in spec.fields:
                fields[name] = min(_candidates(text), key=partial(validator.misfit, name))
            else:
                raise ValueError(f'"{change}" is not FIELD=VALUE for {", ".join(spec.fields)}')
        return validator.encode(fields)
    except (ValueError, RecursionError) as error:
        raise InputError(f"nothing was changed: {error}") from None


def _candidates(text: str) -> Iterator[Any]:
    """The values that `text` could mean, most literal first. The schema picks one."""
    if text == "null":
        yield None
    yield text
    with contextlib.suppress(ValueError):
        yield json.loads(text)
    parts = [part.strip() for part in text.split(",") if part.strip()]
    yield parts
    yield text.strip().lower()
    yield [part.lower() for part in parts]
