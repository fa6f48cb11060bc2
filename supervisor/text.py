"""Escaping, shortening and scrubbing text that comes from users, pages and models."""

import re
import time
from collections.abc import Iterable

from supervisor.passwords import mask_passwords

# Unicode's bidirectional controls, which reorder the text round them. For a character class.
BIDI_CONTROLS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
# With control characters, line separators and lone surrogates: whatever could start a new line,
# move the cursor or fail to encode.
_UNPRINTABLE = re.compile(f"[\x00-\x1f\x7f-\x9f\u2028\u2029{BIDI_CONTROLS}\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that is safe on a terminal and in a log: control characters become escapes."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters of `text`, the last an ellipsis if some were cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def storable(text: str) -> str:
    """Drop the characters that a database refuses."""
    return _UNSTORABLE.sub("", text)


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide the given secrets, and the password of any URL."""
    for secret in secrets:
        text = text.replace(secret, "***")
    return mask_passwords(text)


def iso(epoch: float) -> str:
    """An instant in UTC, to the second."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of an error message about `word`: the nearest known one, or else all of them."""
    import difflib  # Imported late: keepers load this module, and their size slows each fork.

    names = sorted(known)
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f'did you mean "{nearest[0]}"?'
    shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return f"known: {shown}" if names else "there are none"
