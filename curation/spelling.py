"""When two spellings are the same term."""

import unicodedata

# At four bytes a character, a key still fits in one of PostgreSQL's index rows.
MAX_TERM_LENGTH = 500
MAX_LANGUAGE_LENGTH = 35

_INVISIBLE = frozenset({"Cc", "Cf", "Cs"})


def tidy(term: str) -> str:
    """The term as it is stored and shown to the model."""
    return unicodedata.normalize("NFC", " ".join(term.replace("\0", "").split()))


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
