"""Normalizes terms, so that spellings of one term share a key and so one row."""

import unicodedata
from typing import NamedTuple

from supervisor import storable

# At four bytes a character, a key still fits in one of PostgreSQL's index rows.
MAX_TERM_LENGTH = 500
MAX_LANGUAGE_LENGTH = 35
# The headers that a file's or a query's language column may have, the preferred one first.
LANGUAGE_COLUMNS = ("language", "lang", "language_code", "locale")

_INVISIBLE_CATEGORIES = frozenset({"Cc", "Cf", "Cs"})


class NewTerm(NamedTuple):
    """A term to add to the backlog. `frequency` is the number of labels that hold it."""

    key: str
    term: str
    language: str | None = None
    frequency: int = 0

    @property
    def input(self) -> dict[str, str]:
        """What the model is shown."""
        return {"term": self.term, **({"language": self.language} if self.language else {})}


def parse_term(text: str, language: str = "") -> NewTerm:
    """Normalize `text`. Raises ValueError with the reason if it cannot be a term."""
    term = clean_term(text)
    key = key_of(term)
    if reason := why_invalid(term, key):
        raise ValueError(reason)
    return NewTerm(key, term, clean_language(language))


def clean_language(text: str) -> str | None:
    """The language as it is stored. It is only a hint for the model, so any spelling will do."""
    return clean_term(text[:MAX_LANGUAGE_LENGTH]).lower() or None


def clean_term(term: str) -> str:
    """The term as it is stored and shown to the model: NFC, with single spaces."""
    return unicodedata.normalize("NFC", " ".join(storable(term).split()))


def key_of(term: str) -> str:
    """The term's lookup key, which ignores case, width, spacing and invisible characters."""
    text = " ".join(term.split())
    if not text.isprintable():
        text = "".join(c for c in text if unicodedata.category(c) not in _INVISIBLE_CATEGORIES)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split())


def why_invalid(term: str, key: str) -> str | None:
    """The reason that the term cannot be stored, or None if it can."""
    if not key:
        return "the term is empty"
    if max(len(term), len(key)) > MAX_TERM_LENGTH:
        return f"the term is longer than {MAX_TERM_LENGTH} characters"
    return None
