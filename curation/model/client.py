"""A child's whole job: ask, retry what may pass, and return what can be trusted."""

import random
import time

from curation.model.messages import BYTES_PER_TOKEN, Call, Fault, Reply
from curation.model.responses import interpret
from curation.model.transport import Expired, Unreachable, post
from supervisor import log, printable, step

FIRST_BACKOFF = 0.5
MAX_DETAIL_LENGTH = 300
# A shorter key is a placeholder such as "ollama", which an honest answer might well contain.
_SHORTEST_SECRET = 12


def ask(call: Call) -> Reply:
    """A model's failure is returned, not raised. A 429 is left for the supervisor to wait out."""
    reply = _attempt(call)
    while reply.retryable and reply.attempts <= call.retries:
        wait = backoff(reply, call.backoff)
        log(f"attempt {reply.attempts} failed, retrying in {wait:.2f}s: {reply.detail}", "WARNING")
        time.sleep(wait)
        earlier, reply = reply, _attempt(call)
        reply.attempts += earlier.attempts
        reply.timeouts += earlier.timeouts
        reply.input_tokens += earlier.input_tokens
        reply.output_tokens += earlier.output_tokens
    return reply


def backoff(reply: Reply, longest: float) -> float:
    """Never above `longest`, which is what the batch clock has allowed for."""
    doubled = FIRST_BACKOFF * 2.0 ** (reply.attempts - 1) * random.uniform(0.75, 1)
    return min(reply.retry_after or doubled, longest)


def _attempt(call: Call) -> Reply:
    headers = {"Content-Type": "application/json", "User-Agent": "stepclock"}
    if call.key:
        headers["Authorization"] = f"Bearer {call.key}"
    with step("model", call.clock):
        started = time.monotonic()
        try:
            response = post(call.url, headers, call.body, call.timeout)
        except Expired:
            detail = f'step "model" timed out after {call.timeout * 1000:.0f} ms'
            # The provider has probably read the prompt, and will bill for it.
            spent = len(call.body) // BYTES_PER_TOKEN
            return Reply(
                fault=Fault.TIMEOUT, detail=detail, retryable=True, timeouts=1, input_tokens=spent
            )
        except Unreachable as error:
            detail = _fit(f"no response from {call.url.partition('?')[0]}: {error}", call.key)
            return Reply(fault=Fault.SERVER, detail=detail, retryable=True)
        seconds = time.monotonic() - started
    reply = interpret(call, *response, now=time.time())
    reply.seconds = seconds
    return _without_key(reply, call.key)


def _without_key(reply: Reply, key: str) -> Reply:
    """Servers quote the key that they refuse, and a proxy may quote it anywhere."""
    if len(key) >= _SHORTEST_SECRET:
        reply.answers = {at: text.replace(key, "***") for at, text in reply.answers.items()}
    reply.rejected = {at: _fit(text, key) for at, text in reply.rejected.items()}
    reply.detail = _fit(reply.detail, key)
    return reply


def _fit(text: str, key: str) -> str:
    # The key goes first: cut in two, it would no longer be found.
    text = text.replace(key, "***") if key else text
    return printable(text[:MAX_DETAIL_LENGTH] + "..." * (len(text) > MAX_DETAIL_LENGTH))
