"""Splits an ingredient label into terms."""

import html
import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser

from curation.backlog.normalize import clean_term, key_of, why_invalid
from curation.ingredients.amounts import ONLY_UNITS, without_amounts
from curation.ingredients.statements import Break, Clause, without_statements
from curation.ingredients.wordings import CAPTIONS, CONTAINS, HEADINGS

_LINE_BREAKING_TAGS = "br, p, li, div"
# Footnote and trademark signs, as in milk*.
_MARKS = re.compile(r"[*†‡¹²³®™]")
# The dot of "vit. c" or "l. acidophilus" ends no sentence, but that of "vitamins a, d. salt" does.
_ABBREVIATION = re.compile(
    r"(?:\b(?:vit|st|var|spp?|subsp|no|nr)|(?:^|(?<=[,;:(\[])) ?(?![acdek])[a-z])\.$"
)
_LONGEST_ABBREVIATION = len(" subsp.")
# An initial before the Latin name of a species, as in "live b. lactis".
_SPECIES = re.compile(
    r"(?<!vitamin )(?<!vitamin[ae] )(?<!vit\. )\b[a-z]\. "
    r"(?:[a-z]{2,20}(?:us|is|(?<!i)um|ii|ae|ei|eri|ens|ans|ides|rti)|breve|faecium|niger|coli)\b"
)
_SEPARATOR = re.compile(
    r"""
    (?=\W) (?:                                              # only for speed
    (?P<kept> (?<=[\da-f])\ ?\((?:i{1,3}|iv|vi{0,3}|ix)\)   # e450(iii)
            | (?<=\d),(?=\d)                                # propane-1,2-diol
            | (?<=\w-),                                     # mono-, di- and triglycerides
    )
    | (?P<dot> \.(?=\s|$) | (?<=[^\W\d]{3})\.(?=[^\W\d]{2}) )
    | (?P<SENTENCE> [\n|。] | !(?=\s|$) ) | (?P<COLON> :\s* )
    | (?P<OPEN> [(\[{【「] ) | (?P<CLOSE> [)\]}】」] )
    | (?P<COMMA> [,;<>•、،؛] | [ ][-–—·][ ] )
    )
    """,
    re.VERBOSE,
)
_LEAD_IN = re.compile(
    r"^(?:(?:and/or|and|or|&|contains|containing|including"
    r"|may contain one or more of(?: the following)?)(?: |$))+"
)
_EDGES = " .-–—·/\\\"'“”„«»+=!?"
_NO_TERMS = HEADINGS | CONTAINS | CAPTIONS


def split_label(label: str) -> dict[str, str]:
    """The label's terms in order, each once, in lower case, as {key: term}."""
    terms: dict[str, str] = {}
    for piece in without_statements(_clauses(without_amounts(_plain_text(label)))):
        term = _LEAD_IN.sub("", clean_term(piece).strip(_EDGES)).strip(_EDGES)
        if term in _NO_TERMS or not any(map(str.isalpha, term)) or ONLY_UNITS.fullmatch(term):
            continue
        key = key_of(term)
        if not why_invalid(term, key):
            terms.setdefault(key, term)
    return terms


def _plain_text(label: str) -> str:
    """The label in lower case, without markup. Line breaks remain only if they separate terms."""
    text = _MARKS.sub("", html.unescape(label))
    text = unicodedata.normalize("NFKC", text).lower()
    text = _without_tags(text).replace("_", "")  # Allergens are set off as _milk_.
    lines = [" ".join(line.split()) for line in text.splitlines()]
    # Where commas separate the terms, a line break is only where the text wrapped.
    wrapped = text.count(",") >= len(lines) or any(line.endswith(",") for line in lines)
    return (" " if wrapped else "\n").join(lines)


def _without_tags(text: str) -> str:
    # The text after the last ">" is not parsed: HTML would drop it from a stray "<" on.
    markup, closing, rest = text.rpartition(">")
    if "<" not in markup:
        return text
    body = LexborHTMLParser(f"<body>{markup}{closing}").body
    if body is None:
        return text
    for element in body.css(_LINE_BREAKING_TAGS):
        element.insert_before("\n")
        if element.tag != "br":
            element.insert_after("\n")
    return body.text() + rest


def _clauses(text: str) -> list[Clause]:
    """Split at punctuation, and note which mark ended each piece."""
    clauses, start = [], 0
    for match in _SEPARATOR.finditer(text):
        if match["kept"] or (match["dot"] and _is_abbreviation(text, start, match.end())):
            continue
        end = Break.SENTENCE if match["dot"] else Break[match.lastgroup or ""]
        clauses.append(Clause(text[start : match.start()].strip(_EDGES), end))
        start = match.end()
    return [*clauses, Clause(text[start:].strip(_EDGES), Break.SENTENCE)]


def _is_abbreviation(text: str, start: int, end: int) -> bool:
    """Whether the dot before `end`, in the clause that begins at `start`, shortens a word."""
    near = max(start, end - _LONGEST_ABBREVIATION)
    return bool(_ABBREVIATION.search(text, near, end) or _SPECIES.match(text, max(end - 2, 0)))
