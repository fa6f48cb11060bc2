"""When two spellings are the same term."""

import unicodedata
from typing import NamedTuple

from supervisor import storable

# At four bytes a character, a key still fits in one of PostgreSQL's index rows.
MAX_TERM_LENGTH = 500
MAX_LANGUAGE_LENGTH = 35

_INVISIBLE = frozenset({"Cc", "Cf", "Cs"})


class Entry(NamedTuple):
    """A term on its way into the backlog."""

    key: str
    term: str
    language: str | None = None
    frequency: int = 0


def entry_of(text: str, language: str = "") -> Entry:
    """Raises ValueError with the reason if `text` cannot be a term."""
    term = tidy(text)
    key = key_of(term)
    if reason := objection(term, key):
        raise ValueError(reason)
    return Entry(key, term, language_of(language))


def language_of(text: str) -> str | None:
    """A hint for the model, so any spelling will do."""
    return tidy(text[:MAX_LANGUAGE_LENGTH]).lower() or None


def tidy(term: str) -> str:
    """The term as it is stored and shown to the model."""
    return unicodedata.normalize("NFC", " ".join(storable(term).split()))


def key_of(term: str) -> str:
    """What spellings share if they differ only in case, width, spacing or invisible characters."""
    text = " ".join(term.split())
    if not text.isprintable():
        text = "".join(c for c in text if unicodedata.category(c) not in _INVISIBLE)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split())


def objection(term: str, key: str) -> str | None:
    """Why this cannot be a term, if it cannot."""
    if not key:
        return "the term is empty"
    if max(len(term), len(key)) > MAX_TERM_LENGTH:
        return f"the term is longer than {MAX_TERM_LENGTH} characters"
    return None
