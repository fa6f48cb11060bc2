"""Classifies a server's error: is it about the rows, a setting, the account or the moment?"""

import json
import re
from typing import Any

from curation.model.messages import ModelCall, ModelFault, ModelReply

# Exact codes only: one provider calls an ordinary rate limit "credit_limit".
_QUOTA_CODES = frozenset(
    {
        "insufficient_quota",
        "credit_balance_exhausted",
        "organization_spend_limit_exceeded",
        "project_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
        "billing_hard_limit_reached",
        "billing_error",
        "budget_exceeded",  # LiteLLM's gateway
    }
)
_RATE_LIMIT_CODES = frozenset({"rate_limit_exceeded", "slow_down"})
_CONTENT_CODES = frozenset(
    {
        *("content_filter", "content_policy_violation", "moderation", "invalid_prompt"),
        *("context_length_exceeded", "exceed_context_size_error"),
        "json_validate_failed",  # Groq checks the model's answer, and reports it as a 400.
    }
)
_MODEL_CODES = frozenset({"model_not_found", "model_decommissioned", "DeploymentNotFound"})
_SETTING_CODES = frozenset({"unsupported_parameter", "unsupported_value"})
_BAD_REQUEST_STATUSES = (400, 422)
_TRANSIENT_4XX = (408, 409, 498)  # 498 is Groq's "no capacity".

# Several providers give these with a plain 400, and no code.
_NO_CREDIT = re.compile(
    r"credit balance is too low|insufficient (?:balance|credits)|used all available credits"
    r"|you have reached your specified (?:workspace )?api usage limit"
)
_BAD_KEY = re.compile(
    r"api key (?:not valid|expired)|incorrect api key|please pass a valid api key"
)
# A 403 with these words is about the rows, and not the key.
_FLAGGED = re.compile(r"moderation|flagged|content violates")
_TOO_LARGE = re.compile(
    r"request too large|context (?:length|size|window)|(?:prompt|input) is too long"
)
_ABOUT_OUTPUT = re.compile(
    r"(?:response|output)[_ ](?:format|config|mime)|json[_ ](?:object|mode)|schema|grammar"
    r"|structured output|m(?:ax|in)_?items|additional_?properties"
    r"|propert(?:y|ies) .{1,60} not supported"
)
_ABOUT_MODEL = re.compile(
    r"(?:invalid|unknown|unsupported|no such) model|not a valid model"
    r"|model (?:\S+ )?(?:(?:does )?not exist|(?:is |was )?not found)"
)
_ABOUT_A_PARAMETER = re.compile(
    r"(?:unknown|unsupported|unrecognized|unexpected) (?:request )?(?:parameter|field|argument)"
    r"|extra inputs are not permitted"
)
_ABOUT_ADDRESS = re.compile(r"api[-_ ]version")
_OTHER_OUTPUTS = {
    "json_schema": '"json_object" or "text"',
    "json_object": '"text" or "json_schema"',
}


def classify_error(call: ModelCall, status: int, document: dict[str, Any], text: str) -> ModelReply:
    """The kind of failure that an error reports. `text` is the body, for one with no message."""
    error = as_object(document.get("error")) or document  # some servers have no wrapper
    metadata = as_object(error.get("metadata"))
    message = str(error.get("message") or error.get("error") or text or "an empty body")
    if raw := metadata.get("raw"):  # OpenRouter passes on its provider's own words.
        message += f": {raw}"
    detail, words, code = f"HTTP {status}: {message}", message.lower(), error.get("code")
    if status == 200 and isinstance(code, int) and code >= 400:
        status = code  # A gateway reports an error this way once it has sent its 200.
    codes = {name for name in (code, error.get("type")) if isinstance(name, str)}
    has_no_credit = status < 500 and _says(_NO_CREDIT, words, call)
    if status == 402 or codes & _QUOTA_CODES or has_no_credit:
        return _fault(ModelFault.FATAL, f"the account's quota is exhausted ({detail})")
    is_flagged = status == 403 and _FLAGGED.search(words)
    if codes & _CONTENT_CODES or "flagged_input" in metadata or is_flagged:
        return _fault(ModelFault.CONTENT, detail)
    if status in (401, 403) or "invalid_api_key" in codes or _says(_BAD_KEY, words, call):
        keys = "headers_env" if call.headers and not call.key else "api_key_env"
        return _fault(ModelFault.FATAL, f"the API key was refused; check model.{keys} ({detail})")
    # A request that is larger than a minute's allowance never fits, however long it waits.
    if status == 413 or (status in (*_BAD_REQUEST_STATUSES, 429) and _TOO_LARGE.search(words)):
        return _fault(ModelFault.CONTENT, detail)
    if status == 429 or codes & _RATE_LIMIT_CODES:
        return _fault(ModelFault.RATE_LIMITED, detail)
    if status == 200 or status in _TRANSIENT_4XX or status >= 500:
        return ModelReply(fault=ModelFault.SERVER, detail=detail, transient=True)
    remedy = _remedy(call, words, str(error.get("param") or ""), codes)
    if status in _BAD_REQUEST_STATUSES and not remedy:
        return _fault(ModelFault.CONTENT, detail)
    return _fault(ModelFault.SETUP, f"{remedy or 'check model.base_url and model.name'} ({detail})")


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _fault(fault: ModelFault, detail: str) -> ModelReply:
    return ModelReply(fault=fault, detail=detail)


def _says(pattern: str | re.Pattern[str], words: str, call: ModelCall) -> bool:
    """Whether the server's words match. A match that the rows hold too may be quoted from one."""
    found = [match[0] for match in re.finditer(pattern, words)]
    rows = json.loads(call.body)["messages"][-1]["content"].lower() if found else ""
    return any(text not in rows for text in found)


def _remedy(call: ModelCall, words: str, param: str, codes: set[str]) -> str | None:
    """The key to change, if the error is about a setting and not about the rows."""

    def mentions(pattern: str | re.Pattern[str]) -> bool:
        return _says(pattern, words, call) or bool(re.match(pattern, param.lower()))

    output = as_object(json.loads(call.body).get("response_format")).get("type")
    if output and (mentions(_ABOUT_OUTPUT) or "invalid_json_schema" in codes):
        return (
            f'the server refuses output = "{output}"; set model.output to {_OTHER_OUTPUTS[output]}'
        )
    for name in call.parameters:
        # A name such as "stop" or "n" is also a word, so it counts only in quotation marks.
        is_plain_word = name.isalpha() and len(name) <= len("store")
        edge = "['\"`]" if is_plain_word else r"\b"
        if name == param or mentions(f"{edge}{re.escape(name.lower())}{edge}"):
            return f"change or remove {name} in model.parameters"
    if param == "model" or codes & _MODEL_CODES or mentions(_ABOUT_MODEL):
        return "check model.name"
    if mentions(_ABOUT_ADDRESS):
        return "check the api-version in model.base_url"
    about_rows = not param or param.startswith(("messages", "prompt", "input"))
    if not about_rows:
        return f"check {param} in model.parameters"
    if codes & _SETTING_CODES or mentions(_ABOUT_A_PARAMETER):
        return "check model.parameters and model.output"
    return None
