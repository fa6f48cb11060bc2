"""Read the FIELD=VALUE words of a manual correction."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from curation.model.answers import Checker
from curation.vocabulary import Vocabulary
from supervisor import InputError


def corrected(vocabulary: Vocabulary, answer: dict[str, Any], words: Sequence[str]) -> str:
    """`answer` with the changes made, as the JSON to store. A word may also be a JSON object."""
    checker = Checker(vocabulary.schema)
    fields = {name: answer[name] for name in vocabulary.fields if name in answer}
    try:
        for word in words:
            name, equals, text = word.partition("=")
            if word.lstrip().startswith("{"):
                fields |= json.loads(word)
            elif equals and name in vocabulary.fields:
                fields[name] = min(_readings(text), key=partial(checker.distance, name))
            else:
                raise ValueError(f'"{word}" is not FIELD=VALUE for {", ".join(vocabulary.fields)}')
        return checker.encode(fields)
    except (ValueError, RecursionError) as error:
        raise InputError(f"nothing was changed: {error}") from None


def _readings(text: str) -> Iterator[Any]:
    """What the user may have meant. The schema decides."""
    if text == "null":
        yield None
    yield text
    with contextlib.suppress(ValueError):
        yield json.loads(text)
    parts = [part.strip() for part in text.split(",") if part.strip()]
    yield parts
    yield text.strip().lower()
    yield [part.lower() for part in parts]
