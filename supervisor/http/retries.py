"""When to send a request again: transient statuses, Retry-After and exponential back-off."""

import math
import random
import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
FIRST_BACKOFF = 0.5

_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")


def backoff(attempt: int, longest: float, retry_after: float | None = None) -> float:
    """The seconds to wait after failed attempt number `attempt`, counted from 0.

    The wait doubles up to `longest`, with jitter, and is never less than the server's
    `retry_after`. The caller decides whether it can afford that.
    """
    doubled = longest_backoff(attempt, math.inf) * random.uniform(0.75, 1)
    return max(retry_after or 0.0, min(doubled, longest))


def longest_backoff(attempt: int, longest: float) -> float:
    """The most that `backoff` gives with no `retry_after`, for a ladder to count."""
    return min(FIRST_BACKOFF * 2.0 ** min(attempt, 30), longest)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that a response asks us to wait, or None. Headers are looked up in lower case.

    A date is measured against the response's own Date header, since the two clocks may differ.
    """
    milliseconds = headers.get("retry-after-ms", "").strip()
    if _NUMBER.fullmatch(milliseconds) and float(milliseconds) > 0:
        return float(milliseconds) / 1000
    value = headers.get("retry-after", "").strip()
    if _NUMBER.fullmatch(value):
        return float(value)
    until = _epoch_of(value)
    if until is None:
        return None
    return max(0.0, until - (_epoch_of(headers.get("date", "")) or now))


def _epoch_of(date: str) -> float | None:
    try:
        parsed = parsedate_tz(date)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
