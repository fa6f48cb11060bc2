"""Interprets the HTTP response of a chat-completions endpoint: answers or a failure, and usage."""

import json
from collections.abc import Mapping
from typing import Any

from curation.model.answers import read_answers
from curation.model.messages import BYTES_PER_TOKEN, ModelCall, ModelFault, ModelReply
from curation.model.refusals import as_object, classify_error
from curation.model.unwrapping import message_text

_MAX_TOKENS = 10**9
# How a `finish_reason` begins. Gemini adds to it, as in "content_filter: PROHIBITED_CONTENT".
_CUT_OFF = ("length", "max_tokens", "model_length")
_FILTERED = ("content_filter", "safety", "prohibited", "recitation", "blocklist", "spii", "refusal")
_FAILED = ("error", "insufficient_system_resource")


def interpret(call: ModelCall, status: int, headers: Mapping[str, str], body: bytes) -> ModelReply:
    """The answers in a response, or the kind of failure that it reports, and the tokens used."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    document = as_object(value[0] if isinstance(value, list) and value else value)
    is_completion = status == 200 and not document.get("error") and document.get("choices")
    if is_completion:
        reply = _read_completion(call, document["choices"])
    else:
        # Serialized anew, so that a key that the server quoted with escapes can be hidden.
        text = json.dumps(value, ensure_ascii=False) if value else body.decode(errors="replace")
        reply = classify_error(call, status, document, text.strip())
    if is_completion or "failed_generation" in as_object(document.get("error")):
        reply.input_tokens = len(call.body) // BYTES_PER_TOKEN
        reply.output_tokens = len(body) // BYTES_PER_TOKEN
    should_retry = headers.get("x-should-retry")
    if reply.fault in (ModelFault.SERVER, ModelFault.SETUP) and should_retry in ("true", "false"):
        reply.transient = should_retry == "true"
    _count_usage(reply, as_object(document.get("usage")))
    return reply


def _read_completion(call: ModelCall, choices: Any) -> ModelReply:
    choice = as_object(choices[0] if isinstance(choices, list) else None)
    message, finish = as_object(choice.get("message")), str(choice.get("finish_reason"))
    if choice.get("error") or finish.lower().startswith(_FAILED):
        return classify_error(call, 200, choice, "the model failed while it answered")
    if message.get("refusal"):
        detail = f"the model refused: {message['refusal']}"
    elif finish.lower().startswith(_CUT_OFF):
        detail = "the answer was cut off at the token limit"
    elif finish.lower().startswith(_FILTERED):
        detail = f"the provider's content filter stopped the answer ({finish})"
    elif any(text := message_text(message)):
        return read_answers(text, call.terms, call.schema)
    else:
        return ModelReply(fault=ModelFault.SERVER, detail="the answer is empty", transient=True)
    return ModelReply(fault=ModelFault.CONTENT, detail=detail)


def _count_usage(reply: ModelReply, usage: dict[str, Any]) -> None:
    """Replace the reply's estimates with what the server reports.

    Gemini and xAI leave reasoning out of `completion_tokens`, and bill it as output. So the output
    is all of the total that is not input.
    """
    prompt = _count(usage, "prompt_tokens") or _count(usage, "input_tokens")
    output = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    total = _count(usage, "total_tokens")
    reasoning = _count(as_object(usage.get("completion_tokens_details")), "reasoning_tokens")
    if total:
        reply.input_tokens = prompt or min(reply.input_tokens, max(total - output, 0))
        reply.output_tokens = max(output, total - reply.input_tokens)
    else:
        reply.input_tokens = prompt or reply.input_tokens
        output += reasoning if reasoning > output else 0  # More than the whole is no part of it.
        reply.output_tokens = output or reply.output_tokens


def _count(usage: dict[str, Any], name: str) -> int:
    """A reported number of tokens, or 0. Some servers report 0 for "not counted"."""
    value = usage.get(name)
    return int(value) if isinstance(value, int | float) and 0 <= value < _MAX_TOKENS else 0
