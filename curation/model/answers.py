"""Parses a completion's text, and matches each answer in it to the row that was asked."""

import json
import re
from collections import defaultdict
from typing import Any, NoReturn

from curation.backlog.normalize import key_of
from curation.model.messages import ModelFault, ModelReply
from curation.prompt.strict import JsonSchema
from curation.prompt.validation import AnswerValidator

# Where a server ignores response_format, models often wrap the JSON in a Markdown fence.
_FENCE = re.compile(r"\A```(?:json)?|```\Z")


def read_answers(content: str, terms: list[str | None], schema: JsonSchema) -> ModelReply:
    """Sort the rows into answered and rejected. Items with an id that was not asked are dropped."""
    try:
        document = json.loads(_FENCE.sub("", content.strip()), parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return ModelReply(fault=ModelFault.CONTENT, detail=f"the answer is not JSON: {content}")
    items = document.get("items") if isinstance(document, dict) else None
    if not isinstance(items, list):
        detail = f'the answer has no list of "items": {content}'
        return ModelReply(fault=ModelFault.CONTENT, detail=detail)
    by_id = defaultdict(list)
    for item in items:
        if isinstance(item, dict):
            by_id[str(item.get("id"))].append(item)
    if None in terms and (mismatch := _id_mismatch(items, len(terms))):
        return ModelReply(fault=ModelFault.CONTENT, detail=mismatch)
    reply, validator = ModelReply(), AnswerValidator(schema)
    for position, term in enumerate(terms):
        try:
            reply.answers[position] = validator.encode(_fields_for(term, by_id[str(position + 1)]))
        except (ValueError, RecursionError) as error:
            reply.rejected[position] = str(error)
    if not reply.answers:
        reply.fault, reply.detail = ModelFault.CONTENT, reply.rejected[0]
    return reply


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


def _fields_for(term: str | None, items: list[dict[str, Any]]) -> dict[str, Any]:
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
    if not isinstance(echo, str) or (echo != term and key_of(echo) != key_of(term)):
        raise ValueError(f"the answer is for another term: {json.dumps(echo, ensure_ascii=False)}")
    return {name: value for name, value in item.items() if name not in ("id", "term")}


def _refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
