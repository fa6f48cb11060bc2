"""Reads the filter `since`, for the commands and the web process."""

from contextlib import suppress
from datetime import UTC, datetime

from supervisor import InputError
from supervisor.shared import parse_duration


def parse_since(text: str, now: float, name: str = "--since") -> float:
    """The instant that a date or an age names. A date with no zone is in UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip().upper())
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0.0)
    # In the file a bare number is seconds, but here 2026 or 7 would be meant otherwise.
    if text.strip()[-1:].isalpha():
        with suppress(ValueError):
            return max(now - parse_duration(text, any_length=True), 0.0)
    raise InputError(
        f'{name}: "{text}" is neither an age, like 1h30m or 7d, nor a date, like 2026-03-01'
    )
