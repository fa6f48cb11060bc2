"""Drops a label's warnings about traces, its "free from" claims and its storage advice.

The wording marks a statement, and the punctuation says how far it reaches. In doubt only the clause
with the wording goes, because to lose a real ingredient is worse than to keep a word too many.
"""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from curation.backlog.normalize import MAX_TERM_LENGTH
from curation.ingredients import wordings

# A statement that lists its allergens first is short. A longer sentence is a list of ingredients.
MOST_CLAUSES_BEFORE_AN_ENDING = 6

# One letter for one, so that a position in the plain text is one in the original too.
_NO_ACCENTS = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x630)}


class Break(Enum):
    """The punctuation that ends a clause."""

    COMMA = auto()
    COLON = auto()
    OPEN = auto()
    CLOSE = auto()
    SENTENCE = auto()


class Clause(NamedTuple):
    text: str
    end: Break


class _Kind(Enum):
    WARNING = auto()  # reaches to the end of its sentence or bracket
    DENIAL = auto()  # the same, if it begins one or a colon follows it
    WITHOUT = auto()  # the same, if it begins a later sentence or a colon follows its wording
    ENDING = auto()  # reaches back to the start of a later sentence
    CLAIM = auto()  # one clause


class _Cue(NamedTuple):
    kind: _Kind
    before: str = ""  # text in front of the wording that may be an ingredient
    is_bare: bool = False  # nothing follows the wording in its clause


def _any_of(spaced: Sequence[str], unspaced: Sequence[str] = ()) -> str:
    whole_words = rf"\b(?:{'|'.join(spaced)})(?![\w-])"
    return f"(?:{'|'.join([whole_words, *unspaced])})".translate(_NO_ACCENTS)


_SUBJECT = "".join(
    f"(?:(?:{'|'.join(words)}) ?)?" for words in (wordings.SUBJECTS, wordings.ADVERBS)
).translate(_NO_ACCENTS)
_ONLY_A_SUBJECT = re.compile(_SUBJECT)
_WARNING = re.compile(_any_of(wordings.WARNINGS, wordings.UNSPACED_WARNINGS))
_PLACE = re.compile(_any_of(wordings.PLACES, wordings.UNSPACED_PLACES))
_IS_FREE_FROM = rf"(?:{wordings.IS}) (?:\w+ )?(?:{'|'.join(wordings.FREE_FROM)})"
_DENIAL = re.compile(_any_of((*wordings.DENIALS, _IS_FREE_FROM)))
_LAST_CONJUNCTION = re.compile(
    rf"(?<!\bvitamin)(?<!\bvitamin[ae]) (?:{wordings.AND}|{wordings.BUT}) $"
)
_CONTENT = re.compile("|".join(wordings.CONTENTS).translate(_NO_ACCENTS))
_ENDING = re.compile("|".join(wordings.ENDINGS).translate(_NO_ACCENTS))
_CLAIM = re.compile(_SUBJECT + _any_of(wordings.CLAIMS))
_AT_THE_START = {
    kind: re.compile(_SUBJECT + pattern)
    for kind, pattern in (
        (_Kind.WARNING, _any_of(wordings.ADVICE, wordings.UNSPACED_ADVICE)),
        (_Kind.DENIAL, _any_of(wordings.DENIALS, wordings.UNSPACED_DENIALS)),
        (_Kind.WITHOUT, _any_of(wordings.WITHOUT)),
    )
}


def without_statements(clauses: Sequence[Clause]) -> list[str]:
    """The texts of the clauses that belong to no statement."""
    kept: list[str] = []
    earlier = 0  # how many of `kept` come from earlier sentences
    is_plain = True  # the sentence has had only commas so far
    at = 0
    while at < len(clauses):
        text, last = clauses[at].text, at
        previous = clauses[at - 1].end if at else Break.SENTENCE
        if previous is Break.SENTENCE:
            earlier, is_plain = len(kept), True
        is_plain = is_plain and previous in (Break.SENTENCE, Break.COMMA)
        begins_later_sentence = previous is Break.SENTENCE and earlier > 0
        cue = _cue_in(text[:MAX_TERM_LENGTH])
        if cue is None and begins_later_sentence:
            cue = _cue_in_later_sentence(text[:MAX_TERM_LENGTH], clauses[at].end)
        if cue is None:
            if text and text not in wordings.HEADINGS:
                kept.append(text)
        elif cue.kind is _Kind.ENDING:
            if earlier and is_plain and len(kept) - earlier <= MOST_CLAUSES_BEFORE_AN_ENDING:
                del kept[earlier:]
        else:
            # "Contains soy and may contain milk" holds soy, in whichever sentence it stands.
            before, is_joined = _LAST_CONJUNCTION.subn("", cue.before)
            is_held = is_joined and before.partition(" ")[0] in wordings.CONTAINS
            if before and (is_held or not begins_later_sentence):
                kept.append(before)
            if _runs_on(cue, clauses[at].end, previous, begins_later_sentence):
                last = _last_clause(clauses, at, cue.kind)
        at = last + 1
    return kept


@lru_cache(maxsize=8192)  # A catalogue repeats most of its clauses.
def _cue_in(text: str) -> _Cue | None:
    plain = text.translate(_NO_ACCENTS)
    for kind, pattern in _AT_THE_START.items():
        if match := pattern.match(plain):
            return _Cue(kind, is_bare=match.end() == len(plain))
    if match := _WARNING.search(plain):
        is_subject = _ONLY_A_SUBJECT.fullmatch(plain, 0, match.start())
        return _Cue(_Kind.WARNING, "" if is_subject else text[: match.start()])
    if _ENDING.search(plain):
        return _Cue(_Kind.ENDING)
    return _Cue(_Kind.CLAIM) if _CLAIM.fullmatch(plain) else None


def begins_statement(text: str) -> bool:
    """Whether a statement's wording is the first thing in this clause."""
    cue = _cue_in(text[:MAX_TERM_LENGTH])
    return cue is not None and cue.kind is not _Kind.ENDING and not cue.before


def _cue_in_later_sentence(text: str, end: Break) -> _Cue | None:
    """Wordings that count only after the ingredients, and there after any subject."""
    plain = text.translate(_NO_ACCENTS)
    if _PLACE.search(plain) or _DENIAL.search(plain):
        return _Cue(_Kind.WARNING)
    is_alone = end in (Break.SENTENCE, Break.COLON)
    return _Cue(_Kind.CLAIM) if is_alone and _CONTENT.search(plain) else None


def _runs_on(cue: _Cue, end: Break, previous: Break, begins_later_sentence: bool) -> bool:
    """Whether the clauses after the cue's own are part of its statement."""
    if cue.kind is _Kind.DENIAL:
        return end is Break.COLON or previous in (Break.SENTENCE, Break.OPEN)
    if cue.kind is _Kind.WITHOUT:
        # "Sans : lait" lists what is absent, and "Sans gluten : riz" what is there.
        return cue.is_bare if end is Break.COLON else begins_later_sentence
    return cue.kind is _Kind.WARNING


def _last_clause(clauses: Sequence[Clause], first: int, kind: _Kind) -> int:
    """Where a statement ends: with its sentence or bracket, or before more ingredients."""
    depth = 0
    for at in range(first, len(clauses)):
        text, end = clauses[at]
        if at > first and (
            text in wordings.HEADINGS
            or text.partition(" ")[0] in wordings.CONTAINS
            or (end is Break.COLON and kind is not _Kind.WARNING)
        ):
            return at - 1
        depth += (end is Break.OPEN) - (end is Break.CLOSE)
        if end is Break.SENTENCE or depth < 0:
            return at
    return len(clauses) - 1
