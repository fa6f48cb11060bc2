"""A job's `[keep]` rules, which say whether a posting is wanted.

They are applied when postings are read and never stored, so a changed rule needs no new scrape.
"""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from typing import Literal, NamedTuple, Protocol

from scrapers.catalog.countries import country_key
from supervisor import Settings

# Scripts that put no space between words, or none inside a compound: Thai, Lao, Myanmar, Khmer,
# kana, Han and Hangul. Each character counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_INDIC_SIGNS = "\u0900-\u0963\u0970-\u0dff"  # `\w` lacks their vowel signs
_WORD = re.compile(
    rf"[{_UNSPACED}]"
    r"|[a-z](?:\+\+|#|\+(?![a-z]))"  # C++, C# and A+ are words of their own
    rf"|\.?(?:[^\W_{_UNSPACED}]|[{_INDIC_SIGNS}])+"  # with the dot of .NET
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "♯": "#"})
_BETWEEN_LETTERS = r" ?\.?"


class Judged(Protocol):
    """What the rules look at. A `Posting` has it, and so has a row of `postings`."""

    @property
    def title(self) -> str: ...
    @property
    def countries(self) -> Sequence[str] | None: ...
    @property
    def remote(self) -> bool | None: ...


class RuleAnswer(Enum):
    YES = auto()
    NO = auto()
    NO_WHILE_UNKNOWN = auto()  # refused for lack of a fact


class Ruling(NamedTuple):
    """What one rule says of a posting."""

    answer: RuleAnswer
    reason: str


class Keep(Settings, frozen=True, kw_only=True):
    """The table `[jobs.NAME.keep]`. A posting is wanted if no rule refuses it."""

    titles: str | tuple[str, ...] = ()
    not_titles: str | tuple[str, ...] = ()
    countries: str | tuple[str, ...] = ()
    unknown_country: Literal["keep", "drop"] = "keep"
    remote: Literal["by_country", "anywhere", "only", "drop"] = "by_country"

    def __post_init__(self) -> None:
        _title_patterns(self.titles)
        _title_patterns(self.not_titles)
        _country_codes(self.countries)

    def wants(self, posting: Judged) -> bool:
        return all(ruling.answer is RuleAnswer.YES for ruling in self._rulings(posting))

    def may_want(self, posting: Judged) -> bool:
        """Whether it is wanted, or refused only for lack of what its details may yet reveal."""
        return all(ruling.answer is not RuleAnswer.NO for ruling in self._rulings(posting))

    def explain(self, posting: Judged) -> str:
        """The reason of each rule that refuses the posting or, if none does, of every rule."""
        rulings = self._rulings(posting)
        refusals = [ruling for ruling in rulings if ruling.answer is not RuleAnswer.YES]
        return "; ".join(ruling.reason for ruling in refusals or rulings) or "no rule applies"

    def _rulings(self, posting: Judged) -> list[Ruling]:
        rulings = self._by_title(posting.title) if self.titles or self.not_titles else []
        if self.remote in ("only", "drop"):
            rulings.append(self._by_remote(posting.remote))
        if self.countries or self.unknown_country == "drop":
            rulings.append(self._by_country(posting))
        return rulings

    def _by_title(self, title: str) -> list[Ruling]:
        words, rulings = " ".join(_words(title)), []
        if _title_patterns(self.titles):
            found = _first_match(self.titles, words)
            reason = f'the title has "{found}"' if found else "the title has none of titles"
            rulings.append(_ruling(bool(found), reason))
        if _title_patterns(self.not_titles):
            found = _first_match(self.not_titles, words)
            what = f'"{found}", of' if found else "none of"
            rulings.append(_ruling(not found, f"the title has {what} not_titles"))
        return rulings

    def _by_remote(self, remote: bool | None) -> Ruling:
        fact = "it is remote" if remote else "it is not known to be remote"
        reason = f'{fact}, and remote = "{self.remote}"'
        if remote is None and self.remote == "only":
            return Ruling(RuleAnswer.NO_WHILE_UNKNOWN, reason)
        return _ruling(bool(remote) == (self.remote == "only"), reason)

    def _by_country(self, posting: Judged) -> Ruling:
        if posting.remote and self.remote == "anywhere":
            return Ruling(RuleAnswer.YES, 'it is remote, and remote = "anywhere"')
        if not posting.countries:
            answer = (
                RuleAnswer.YES if self.unknown_country == "keep" else RuleAnswer.NO_WHILE_UNKNOWN
            )
            reason = f'its country is unknown, and unknown_country = "{self.unknown_country}"'
            return Ruling(answer, reason)
        codes = _country_codes(self.countries)
        if shared := [code for code in posting.countries if code in codes or not codes]:
            return Ruling(RuleAnswer.YES, f"it is in {', '.join(shared)}")
        return Ruling(RuleAnswer.NO, f"it is in {', '.join(posting.countries)}, outside countries")


def _ruling(passes: bool, reason: str) -> Ruling:
    return Ruling(RuleAnswer.YES if passes else RuleAnswer.NO, reason)


def _words(text: str) -> list[str]:
    """The words of a title, without case, accents or full-width forms."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _WORD.findall(unicodedata.normalize("NFC", plain).translate(_STROKED))


def _first_match(phrases: str | tuple[str, ...], words: str) -> str | None:
    patterns = _title_patterns(phrases)
    return next((phrase for phrase in patterns if patterns[phrase].search(words)), None)


@cache
def _title_patterns(phrases: str | tuple[str, ...]) -> dict[str, re.Pattern[str]]:
    return {phrase: _title_pattern(phrase) for phrase in _entries(phrases, "[,;]")}


def _title_pattern(phrase: str) -> re.Pattern[str]:
    """Matches whole words that spell the phrase, however they are divided: Back-End is backend."""
    letters = "".join(_words(phrase))
    if not letters:
        raise ValueError(f'"{phrase}" has no word to look for')
    if phrase.startswith("*") or phrase.endswith("*"):
        raise ValueError(f'"{phrase}": titles are matched by whole words, so list each form')
    start = r"(?:^| )\." if letters.startswith(".") else r"(?:^| )\.?"
    spelt = _BETWEEN_LETTERS.join(map(re.escape, letters.replace(".", "")))
    return re.compile(f"{start}{spelt}(?= |$)")


@cache
def _country_codes(names: str | tuple[str, ...]) -> frozenset[str]:
    codes = set()
    for entry in _entries(names, ";"):
        # A name may have a comma of its own, as "Korea, Republic of" has.
        for name in [entry] if country_key(entry).isupper() else _entries(entry, ","):
            if not (code := country_key(name)).isupper():
                raise ValueError(
                    f'"{name}" is no country; give each one\'s name or ISO code, and see the key '
                    "`remote` for remote jobs"
                )
            codes.add(code)
    return frozenset(codes)


def _entries(given: str | tuple[str, ...], separator: str) -> list[str]:
    """The entries of a list, or of one text with separators."""
    parts = re.split(separator, given) if isinstance(given, str) else given
    return [part.strip() for part in parts if part.strip()]
