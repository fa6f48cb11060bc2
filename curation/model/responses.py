"""Classifies the HTTP response of a chat-completions endpoint: answers, or a kind of failure."""

import json
from collections.abc import Mapping
from typing import Any

from curation.model.answers import read_answers
from curation.model.messages import BYTES_PER_TOKEN, ModelCall, ModelFault, ModelReply

# Exact codes only: one provider calls an ordinary rate limit "credit_limit".
_QUOTA_CODES = frozenset(
    {
        "insufficient_quota",
        "credit_balance_exhausted",
        "organization_spend_limit_exceeded",
        "project_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
    }
)
_RATE_LIMIT_CODES = frozenset({"rate_limit_exceeded", "slow_down"})
_MODERATION_CODES = frozenset(
    {"content_filter", "content_policy_violation", "moderation", "invalid_prompt"}
)
_SETTING_CODES = frozenset(
    {"model_not_found", "unsupported_parameter", "unsupported_value", "invalid_json_schema"}
)
# Some providers refuse a key with a 400, and no code that says so.
_BAD_KEY_MESSAGES = ("API key not valid", "Incorrect API key")
_BAD_REQUEST_STATUSES = (400, 413, 422)
_TRANSIENT_4XX = (408, 409)
_MAX_TOKENS = 10**9


def interpret(call: ModelCall, status: int, headers: Mapping[str, str], body: bytes) -> ModelReply:
    """The answers in a response, or the kind of failure that it reports, and the tokens used."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    document = _as_object(value[0] if isinstance(value, list) and value else value)
    if status == 200 and not document.get("error") and document.get("choices"):
        reply = _read_completion(call, document["choices"])
        reply.input_tokens = len(call.body) // BYTES_PER_TOKEN
        reply.output_tokens = len(body) // BYTES_PER_TOKEN
    else:
        # Serialized anew, so that a key that the server quoted with escapes can be hidden.
        text = json.dumps(value, ensure_ascii=False) if value else body.decode(errors="replace")
        reply = _classify_error(status, document, text.strip())
    should_retry = headers.get("x-should-retry")
    if reply.fault in (ModelFault.SERVER, ModelFault.SETUP) and should_retry in ("true", "false"):
        reply.transient = should_retry == "true"
    usage = _as_object(document.get("usage"))
    reply.input_tokens = _token_count(usage.get("prompt_tokens"), reply.input_tokens)
    reply.output_tokens = _token_count(usage.get("completion_tokens"), reply.output_tokens)
    return reply


def _read_completion(call: ModelCall, choices: Any) -> ModelReply:
    choice = _as_object(choices[0] if isinstance(choices, list) else None)
    message, finish = _as_object(choice.get("message")), choice.get("finish_reason")
    content = message.get("content")
    if choice.get("error") or finish == "error":
        return _classify_error(200, choice, "the model failed while it answered")
    if message.get("refusal"):
        return ModelReply(
            fault=ModelFault.CONTENT, detail=f"the model refused: {message['refusal']}"
        )
    if finish == "length":
        return ModelReply(
            fault=ModelFault.CONTENT, detail="the answer was cut off at the token limit"
        )
    if finish == "content_filter":
        return ModelReply(
            fault=ModelFault.CONTENT, detail="the provider's content filter stopped the answer"
        )
    if not isinstance(content, str) or not content.strip():
        return ModelReply(fault=ModelFault.SERVER, detail="the answer is empty", transient=True)
    return read_answers(content, call.terms, call.schema)


def _classify_error(status: int, document: dict[str, Any], text: str) -> ModelReply:
    error = _as_object(document.get("error")) or document  # some servers have no wrapper
    message = error.get("message") or error.get("error") or text or "an empty body"
    detail = f"HTTP {status}: {message}"
    code = error.get("code")
    if status == 200 and isinstance(code, int) and code >= 400:
        status = code  # A gateway reports an error this way once it has sent its 200.
    codes = {name for name in (code, error.get("type")) if isinstance(name, str)}
    if status == 402 or codes & _QUOTA_CODES:
        return ModelReply(
            fault=ModelFault.FATAL, detail=f"the account's quota is exhausted ({detail})"
        )
    if codes & _MODERATION_CODES or "flagged_input" in _as_object(error.get("metadata")):
        return ModelReply(fault=ModelFault.CONTENT, detail=detail)
    if status == 403 and any(word in detail.lower() for word in ("moderation", "flagged")):
        return ModelReply(fault=ModelFault.CONTENT, detail=detail)
    if (
        status in (401, 403)
        or "invalid_api_key" in codes
        or str(message).startswith(_BAD_KEY_MESSAGES)
    ):
        return ModelReply(fault=ModelFault.FATAL, detail=f"the API key was refused ({detail})")
    if status == 429 or codes & _RATE_LIMIT_CODES:
        return ModelReply(fault=ModelFault.RATE_LIMITED, detail=detail)
    if status == 200 or status in _TRANSIENT_4XX or status >= 500:
        return ModelReply(fault=ModelFault.SERVER, detail=detail, transient=True)
    about_rows = str(error.get("param") or "messages").startswith(("messages", "prompt", "input"))
    if status in _BAD_REQUEST_STATUSES and about_rows and not codes & _SETTING_CODES:
        return ModelReply(fault=ModelFault.CONTENT, detail=detail)
    return ModelReply(fault=ModelFault.SETUP, detail=f"check the job's [model] settings ({detail})")


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _token_count(value: Any, estimate: int) -> int:
    return value if isinstance(value, int) and 0 <= value < _MAX_TOKENS else estimate
