"""The child's entry point: sends one call to the model, and retries transient failures."""

import time

from curation.model.messages import BYTES_PER_TOKEN, ModelCall, ModelFault, ModelReply
from curation.model.responses import interpret
from curation.model.warmup import warm_up
from supervisor import log, printable, step
from supervisor.shared import HttpClient, HttpError, HttpRequest, RequestTimeout, backoff, shorten

MAX_RESPONSE_BYTES = 16 << 20
MAX_DETAIL_LENGTH = 400
# A shorter key is a placeholder such as "ollama", which an honest answer might well contain.
_SHORTEST_SECRET = 12
# Hiding a header's value such as "1" would make a message unreadable.
_SHORTEST_HIDDEN = 4


def ask(call: ModelCall) -> ModelReply:
    """Send the call, with its retries. A 429 is returned at once, for the supervisor to wait out.

    A failure of the model is returned as the reply's `fault`. Only a HostError is raised.
    """
    reply = _attempt(call)
    while reply.transient and reply.attempts <= call.retries:
        # The batch clock allows for no longer wait than `call.backoff`, whatever the server asks.
        wait = min(backoff(reply.attempts - 1, call.backoff, reply.retry_after), call.backoff)
        log(f"attempt {reply.attempts} failed, retrying in {wait:.2f}s: {reply.detail}", "WARNING")
        time.sleep(wait)
        earlier, reply = reply, _attempt(call)
        reply.attempts += earlier.attempts
        reply.timeouts += earlier.timeouts
        reply.input_tokens += earlier.input_tokens
        reply.output_tokens += earlier.output_tokens
    return reply


def _attempt(call: ModelCall) -> ModelReply:
    headers = {"Content-Type": "application/json", **call.headers}
    if call.key:
        headers["Authorization"] = f"Bearer {call.key}"
    request = HttpRequest(call.url, headers=headers, body=call.body)
    with step("model", call.clock), HttpClient(call.timeout) as client:
        started, is_billed = time.monotonic(), False
        try:
            # No redirect is followed, so the key goes only where the user pointed it.
            with client.open(request, deadline=call.timeout) as response:
                is_billed = response.status == 200
                body = response.body(MAX_RESPONSE_BYTES)
        except RequestTimeout:
            return _timed_out(call)
        except HttpError as error:
            detail = f"no response from {call.url.partition('?')[0]}: {error.reason}"
            return ModelReply(
                fault=ModelFault.SERVER,
                detail=_safe_detail(detail, call),
                transient=True,
                input_tokens=len(call.body) // BYTES_PER_TOKEN if is_billed else 0,
            )
        seconds = time.monotonic() - started
    reply = interpret(call, response.status, response.headers, body)
    reply.seconds, reply.retry_after = seconds, response.retry_after
    _hide_secrets(reply, call)
    return reply


def _timed_out(call: ModelCall) -> ModelReply:
    return ModelReply(
        fault=ModelFault.TIMEOUT,
        detail=f'step "model" timed out after {call.timeout * 1000:.0f} ms',
        transient=True,
        timeouts=1,
        # The provider has probably read the prompt, and will bill for it.
        input_tokens=len(call.body) // BYTES_PER_TOKEN,
    )


def _hide_secrets(reply: ModelReply, call: ModelCall) -> None:
    """Remove the secrets from the reply's texts: servers and proxies quote keys they refuse."""
    reply.answers = {at: _hide(text, call, _SHORTEST_SECRET) for at, text in reply.answers.items()}
    reply.rejected = {at: _safe_detail(text, call) for at, text in reply.rejected.items()}
    reply.detail = _safe_detail(reply.detail, call)


def _safe_detail(text: str, call: ModelCall) -> str:
    """`text` as one short line without secrets, which are hidden first so no cut can split one."""
    return printable(shorten(_hide(text, call, _SHORTEST_HIDDEN), MAX_DETAIL_LENGTH))


def _hide(text: str, call: ModelCall, shortest: int) -> str:
    for secret in sorted((call.key, *call.secrets), key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "***")
    return text


warm_up()  # A keeper imports this module once, and then forks each child.
