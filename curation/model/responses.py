"""What an HTTP response from a chat-completions endpoint means."""

import json
import math
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from curation.model.answers import read_answers
from curation.model.messages import BYTES_PER_TOKEN, Call, Fault, Reply

# Exact codes only: one provider calls an ordinary rate limit "credit_limit".
_OUT_OF_MONEY = frozenset(
    {
        "insufficient_quota",
        "credit_balance_exhausted",
        "organization_spend_limit_exceeded",
        "project_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
    }
)
_TOO_FAST = frozenset({"rate_limit_exceeded", "slow_down"})
_FLAGGED = frozenset({"content_filter", "content_policy_violation", "moderation", "invalid_prompt"})
_WRONG_SETTING = frozenset(
    {"model_not_found", "unsupported_parameter", "unsupported_value", "invalid_json_schema"}
)
# Some providers refuse a key with a 400, and no code that says so.
_BAD_KEY = ("API key not valid", "Incorrect API key")
_ABOUT_THE_REQUEST = (400, 413, 422)
_PASSING = (408, 409)
_MAX_TOKENS = 10**9


def interpret(
    call: Call, status: int, headers: Mapping[str, str], body: bytes, now: float
) -> Reply:
    """`headers` are in lower case; `now` is in epoch seconds."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    document = _table(value[0] if isinstance(value, list) and value else value)
    if status == 200 and not document.get("error") and document.get("choices"):
        reply = _completion(call, document["choices"])
        reply.input_tokens = len(call.body) // BYTES_PER_TOKEN
        reply.output_tokens = len(body) // BYTES_PER_TOKEN
    else:
        # Written afresh, because a key that the server quotes with escapes would not be hidden.
        text = json.dumps(value, ensure_ascii=False) if value else body.decode(errors="replace")
        reply = _failure(status, document, text.strip())
    if reply.fault in (Fault.SERVER, Fault.SETUP):
        told = headers.get("x-should-retry")
        reply.retryable = {"true": True, "false": False}.get(told or "", reply.retryable)
    reply.retry_after = retry_after(headers, now)
    usage = _table(document.get("usage"))
    reply.input_tokens = _count(usage.get("prompt_tokens"), reply.input_tokens)
    reply.output_tokens = _count(usage.get("completion_tokens"), reply.output_tokens)
    return reply


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that the server asks us to wait, if it names a usable time."""
    text = headers.get("retry-after", "")
    waits = [_number(headers.get("retry-after-ms", "")) / 1000, _number(text)]
    if (date := parsedate_tz(text)) and date[0] <= 9999:
        waits.append(mktime_tz(date) - now)
    return next((wait for wait in waits if 0 < wait < math.inf), None)


def _completion(call: Call, choices: Any) -> Reply:
    choice = _table(choices[0] if isinstance(choices, list) else None)
    message, finish = _table(choice.get("message")), choice.get("finish_reason")
    content = message.get("content")
    if choice.get("error") or finish == "error":
        return _failure(200, choice, "the model failed while it answered")
    if message.get("refusal"):
        return Reply(fault=Fault.CONTENT, detail=f"the model refused: {message['refusal']}")
    if finish == "length":
        return Reply(fault=Fault.CONTENT, detail="the answer was cut off at the token limit")
    if finish == "content_filter":
        return Reply(fault=Fault.CONTENT, detail="the provider's content filter stopped the answer")
    if not isinstance(content, str) or not content.strip():
        return Reply(fault=Fault.SERVER, detail="the answer is empty", retryable=True)
    return read_answers(content, call.terms, call.schema)


def _failure(status: int, document: dict[str, Any], text: str) -> Reply:
    error = _table(document.get("error")) or document  # some servers have no wrapper
    said = error.get("message") or error.get("error") or text or "an empty body"
    detail = f"HTTP {status}: {said}"
    code = error.get("code")
    if status == 200 and isinstance(code, int) and code >= 400:
        status = code  # a gateway that had already sent its 200
    names = {name for name in (code, error.get("type")) if isinstance(name, str)}
    if status == 402 or names & _OUT_OF_MONEY:
        return Reply(fault=Fault.FATAL, detail=f"the account's quota is exhausted ({detail})")
    if names & _FLAGGED or "flagged_input" in _table(error.get("metadata")):
        return Reply(fault=Fault.CONTENT, detail=detail)
    if status == 403 and any(word in detail.lower() for word in ("moderation", "flagged")):
        return Reply(fault=Fault.CONTENT, detail=detail)
    if status in (401, 403) or "invalid_api_key" in names or str(said).startswith(_BAD_KEY):
        return Reply(fault=Fault.FATAL, detail=f"the API key was refused ({detail})")
    if status == 429 or names & _TOO_FAST:
        return Reply(fault=Fault.PACED, detail=detail)
    if status == 200 or status in _PASSING or status >= 500:
        return Reply(fault=Fault.SERVER, detail=detail, retryable=True)
    about_rows = str(error.get("param") or "messages").startswith(("messages", "prompt", "input"))
    if status in _ABOUT_THE_REQUEST and about_rows and not names & _WRONG_SETTING:
        return Reply(fault=Fault.CONTENT, detail=detail)
    return Reply(fault=Fault.SETUP, detail=f"check the job's [model] settings ({detail})")


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any, estimate: int) -> int:
    return value if isinstance(value, int) and 0 <= value < _MAX_TOKENS else estimate


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0
