"""Parses a completion's text, and matches each answer in it to the row that was asked."""

import json
from collections import Counter, defaultdict
from typing import Any

from curation.backlog.normalize import key_of
from curation.model.messages import ModelFault, ModelReply
from curation.model.refusals import as_object
from curation.model.unwrapping import MessageText, json_values
from curation.prompt.subschemas import JsonSchema
from curation.prompt.validation import AnswerValidator

# Models retype typographic marks as plain ones, and the other way round.
_PLAIN_MARKS = str.maketrans(
    {
        **dict.fromkeys("’‘‚‛ʼʻ´`′", "'"),
        **dict.fromkeys("“”„‟«»″", '"'),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("œŒ", "oe"),
    }
)


def read_answers(text: MessageText, terms: list[str | None], schema: JsonSchema) -> ModelReply:
    """Sort the rows into answered and rejected. Items with an id that was not asked are dropped."""
    values = json_values(text)
    lists = [found for value in values if (found := _items_in(value, terms, schema)) is not None]
    if not lists:
        problem = 'has no list of "items"' if values else "is not JSON"
        detail = f"the answer {problem}: {text.final or 'the model gave only its reasoning'}"
        return ModelReply(fault=ModelFault.CONTENT, detail=detail)
    # Two lists that differ on a row count as two answers to it.
    items = [item for found in {repr(found): found for found in lists}.values() for item in found]
    by_id = defaultdict(list)
    for item in items:
        if isinstance(item, dict):
            by_id[str(item.get("id"))].append(item)
    if None in terms and (mismatch := _id_mismatch(items, len(terms))):
        return ModelReply(fault=ModelFault.CONTENT, detail=mismatch)
    reply, validator = ModelReply(), AnswerValidator(schema)
    for position, term in enumerate(terms):
        try:
            reply.answers[position] = validator.encode(
                validator.tidy(_fields_for(term, by_id[str(position + 1)], schema))
            )
        except (ValueError, RecursionError) as error:
            reply.rejected[position] = str(error)
    if reply.rejected:
        _reject_twins(reply, terms)
    if not reply.answers:
        reply.fault, reply.detail = ModelFault.CONTENT, reply.rejected[0]
    return reply


def _items_in(value: Any, terms: list[str | None], schema: JsonSchema) -> list[Any] | None:
    """The items in one JSON value, or None if it is no answer, such as the request repeated.

    A model that is not held to the format may give a bare list, one bare item, or another key.
    """
    fields = schema["properties"].keys()
    if isinstance(value, dict):
        if "id" not in value and "items" not in fields and isinstance(value.get("items"), list):
            return list(value["items"])
        inner = next(iter(value.values())) if len(value) == 1 else None
        if isinstance(inner, list) and inner and all("id" in as_object(item) for item in inner):
            value = inner
        else:
            value = [{"id": 1, **value} if len(terms) == 1 else value]
    has_answers = any(fields & as_object(item).keys() for item in value)
    return list(value) if has_answers else None


def _reject_twins(reply: ModelReply, terms: list[str | None]) -> None:
    """Take back the answers of rows with the same term, as "prune" in two languages.

    The reply has gone wrong somewhere, and their term can't show whether they were shifted.
    """
    counts = Counter(_plain(term) for term in terms if term)
    for position, term in enumerate(terms):
        if term and counts[_plain(term)] > 1 and reply.answers.pop(position, None):
            reply.rejected[position] = "the answer may be for the same term in another language"


def _plain(term: str) -> str:
    return key_of(term.translate(_PLAIN_MARKS))


def _id_mismatch(items: list[Any], asked: int) -> str | None:
    """Why items that repeat no term can't be matched to their rows, or None if they can.

    A model that skips, merges or splits a row numbers the later ones wrongly, and nothing shows
    where that began. So one id too few or too many discredits the whole reply.
    """
    ids = [str(item.get("id")) if isinstance(item, dict) else "none" for item in items]
    if sorted(ids) == sorted(map(str, range(1, asked + 1))):
        return None
    wanted = "the id 1" if asked == 1 else f"the ids 1 to {asked}"
    return f"the request had {wanted}, and the answer has {', '.join(ids) or 'no item'}"


def _fields_for(
    term: str | None, items: list[dict[str, Any]], schema: JsonSchema
) -> dict[str, Any]:
    """The answer's fields, from the items that have the term's id. Raises ValueError."""
    if not items:
        raise ValueError("the model left the row out")
    item, *repeats = items
    if any(repeat != item for repeat in repeats):
        raise ValueError("the model answered the row twice, in different ways")
    if term is None:
        return {name: value for name, value in item.items() if name != "id"}
    # The id alone is not enough: a model that skips one term shifts all the later answers.
    echo = item.get("term")
    if not isinstance(echo, str) or (echo != term and _plain(echo) != _plain(term)):
        raise ValueError(f"the answer is for another term: {json.dumps(echo, ensure_ascii=False)}")
    repeated = {"id", "term", "language"} - schema["properties"].keys()
    return {name: value for name, value in item.items() if name not in repeated}
