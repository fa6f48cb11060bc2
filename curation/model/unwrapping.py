"""Finds the JSON in a model's message, past its reasoning, prose and Markdown fences."""

import json
import re
from typing import Any, NamedTuple, NoReturn

# Each failed parse costs a pass over the text.
MOST_FALSE_STARTS = 200

_TAG = r"(?:seed:)?(?:think|thinking|thoughts?|reasoning)"
_REASONING_STARTS = re.compile(rf"\s*(?:[<\[◁]{_TAG}[>\]▷]|<\|channel\|>analysis)", re.IGNORECASE)
# A chat template may hold the opening tag itself, so the text can have only the closing one.
_REASONING_ENDS = re.compile(rf"[<\[◁]/{_TAG}[>\]▷]|<\|channel\|>final", re.IGNORECASE)
_BEGINS_WITH_JSON = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)?\{\s*"')
_JSON_STARTS = re.compile(r'(?:\[\s*)?\{\s*"')
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")


class MessageText(NamedTuple):
    """A message's text for the user, and the reasoning that came before it."""

    final: str
    reasoning: str


class _Found(NamedTuple):
    value: Any
    end: int


def message_text(message: dict[str, Any]) -> MessageText:
    content = message.get("content")
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict) and part.get("type") == "text"]
        content = "".join(str(part.get("text", "")) for part in parts)
    content = content if isinstance(content, str) else ""
    if end := _end_of_reasoning(content):
        return MessageText(content[end.end() :].strip(), content[: end.start()])
    if _REASONING_STARTS.match(content):
        return MessageText("", content)
    fields = [message.get(name) for name in _REASONING_FIELDS]
    return MessageText(content.strip(), next((f for f in fields if f and isinstance(f, str)), ""))


def json_values(text: MessageText) -> list[Any]:
    """The JSON objects and lists of objects that make up the answer.

    A server that takes the whole output for reasoning leaves the final text empty. The JSON that
    ends the reasoning is then the answer. Any before it is a draft, and never counts.
    """
    if text.final:
        return [found.value for found in _scan(text.final)]
    last = _scan(text.reasoning)[-1:]
    return [found.value for found in last if not text.reasoning[found.end :].strip("` \t\r\n")]


def _end_of_reasoning(content: str) -> re.Match[str] | None:
    """The closing tag, unless it is only text in one of the answer's strings."""
    answer = _scan(content)[:1] if _BEGINS_WITH_JSON.match(content) else []
    return _REASONING_ENDS.search(content, answer[0].end if answer else 0)


def _scan(text: str) -> list[_Found]:
    found, at, false_starts = [], 0, 0
    while start := _JSON_STARTS.search(text, at):
        try:
            value, at = _DECODER.raw_decode(text, start.start())
            found.append(_Found(value, at))
        except (ValueError, RecursionError) as error:
            false_starts += 1
            if false_starts > MOST_FALSE_STARTS or not isinstance(error, json.JSONDecodeError):
                return []
            at = max(error.pos, start.end())
    return found


def _refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)
