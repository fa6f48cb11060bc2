"""Cuts a place, as a posting writes it, into the names that the gazetteer knows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from scrapers.names import fold
from scrapers.places.gazetteer import Gazetteer, Kind, Meaning

_LONGEST_NAME = 6  # words
_CODES = (Kind.COUNTRY_CODE, Kind.REGION_CODE)
_PARTS = re.compile(r"[,/()\[\]:>·、，]|\s[-–—]\s")
_WORD = re.compile(r"[^\s\-–—_*+!?\d]+")
_EXCEPTIONS = re.compile(r"(?i)\b(?:not|non|except|excl\w*|outside|außer\w*|hors|sauf)\b.*")
# Words that stand beside a place's name and are none, though many are also some town's.
_NOT_PLACES = frozenset(
    map(
        fold,
        """
        remote remotely remoto remota hybrid hybride híbrido onsite on site office offices home
        homeoffice based work from in or and oder und ou et y the of near bei raum großraum greater
        area metro metropolitan region hq headquarters campus only fully full time anywhere any all
        within flexible mobile virtual field télétravail global worldwide international nationwide
        various multiple other location locations standort europe europa asia africa america
        americas pacific atlantic emea apac latam dach eu central centre center north south east
        west nord süd ost sud city downtown main university airport plant store open best
        """.split(),  # noqa: SIM905
    )
)


@dataclass(frozen=True)
class Term:
    """A name in a place, with all that it can stand for."""

    text: str
    meanings: list[Meaning]
    doubtful: bool = False  # unknown words stand beside it, as in "Paris Street Depot"

    def of_kind(self, *kinds: Kind) -> list[Meaning]:
        return [meaning for meaning in self.meanings if meaning.kind in kinds]


def find_terms(place: str, gazetteer: Gazetteer) -> list[Term]:
    """The known names, in order. What follows a word such as "except" is left out."""
    parts = _PARTS.split(_EXCEPTIONS.sub("", place))
    return [term for part in parts for term in _part_terms(_WORD.findall(part), gazetteer)]


def _part_terms(words: list[str], gazetteer: Gazetteer) -> Iterator[Term]:
    """The longest names that cover the words, from the left."""
    words = ["and" if word == "&" else word for word in words]
    found, start, has_unknown = [], 0, False
    while start < len(words):
        for end in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            if meanings := _meanings(words[start:end], gazetteer):
                found.append((" ".join(words[start:end]), meanings))
                start = end
                break
        else:
            has_unknown |= not _is_filler(words[start])
            start += 1
    return (Term(text, meanings, has_unknown) for text, meanings in found)


def _meanings(words: list[str], gazetteer: Gazetteer) -> list[Meaning]:
    """A code counts only in capitals, and then as nothing else: "IN" is one, and "in" is not."""
    text = " ".join(words)
    meanings = gazetteer.meanings(text)
    if text.isupper() and len(words) == 1 and any(one.kind in _CODES for one in meanings):
        return [one for one in meanings if one.kind in (*_CODES, Kind.COUNTRY)]
    if all(map(_is_filler, words)):  # but for the likes of "South Africa"
        return [one for one in meanings if one.kind is Kind.COUNTRY]
    return [one for one in meanings if one.kind not in _CODES]


def _is_filler(word: str) -> bool:
    return not (folded := fold(word)) or folded in _NOT_PLACES
