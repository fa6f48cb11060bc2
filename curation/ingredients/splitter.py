"""Splits an ingredient label into terms."""

import html
import re
import unicodedata
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser

from curation.backlog.normalize import clean_term, key_of, why_invalid
from curation.ingredients.amounts import ONLY_UNITS, without_amounts
from curation.ingredients.statements import Break, Clause, begins_statement, without_statements
from curation.ingredients.wordings import ABBREVIATIONS, BUT, CAPTIONS, CONTAINS, HEADINGS

_LINE_BREAKING_TAGS = "br, p, li, div"
# Footnote and trademark signs, as in milk*.
_MARKS = re.compile(r"[*†‡¹²³®™]")
# The dot of "vit. c" or "l. acidophilus" ends no sentence, but that of "vitamins a, d. salt" does.
_ABBREVIATION = re.compile(rf"(?:\b(?:{ABBREVIATIONS}|z)|(?:^|(?<=[,;:(\[])) ?(?![acdek])[a-z])\.$")
_LONGEST_ABBREVIATION = len(" bei max.")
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
    | (?P<SENTENCE> [\n|。] | !(?=\s|$) | ;(?=\ ?\w{1,30}\ ?:) )   # "; topping:" begins a part
    | (?P<COLON> :\s* )
    | (?P<OPEN> [(\[{【「] ) | (?P<CLOSE> [)\]}】」] )
    | (?P<COMMA> [,;<>•、،؛] | [ ][-–—·][ ]
               | (?<=[\u3040-\u9fff])/(?=[\u3040-\u9fff])   # before a Japanese label's additives
    )
    )
    """,
    re.VERBOSE,
)
_LEAD_IN = re.compile(
    r"^(?:(?:and/or|and|or|&|contains|containing|including"
    r"|may contain one or more of(?: the following)?)(?: |$))+"
)
_CLAUSE_ENDS = re.compile(r"[,;:.(\[、。،]")
_CAPTION = re.compile(r"\w+(?: \w+){0,2} ?:")
# As a comma would, this ends the statement in "free from gluten but contains milk".
_BUT_CONTAINS = re.compile(rf" (?:{BUT}) (?=(?:{'|'.join(CONTAINS)}) )")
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
    text = unicodedata.normalize("NFKC", text)
    text = _without_tags(text).replace("_", "")  # Allergens are set off as _milk_.
    lines = [" ".join(line.split()) for line in text.splitlines()]
    # Where commas separate the terms, a line break is only where the text wrapped.
    wrapped = text.count(",") >= len(lines) or any(line.endswith(",") for line in lines)
    return _BUT_CONTAINS.sub(", ", _joined(list(filter(None, lines)), wrapped).lower())


def _joined(lines: list[str], wrapped: bool) -> str:
    parts = lines[:1]
    is_listing = False  # the lines are the list of a statement, as below "May contain:"
    for above, line in pairwise(lines):
        if _begins_sentence(above, line):
            mark, is_listing = "\n", False
        elif wrapped:
            mark = " "
        else:
            last_sentence = above.rpartition(". ")[2]
            is_listing = is_listing or (above.endswith(":") and _begins_statement(last_sentence))
            mark = ", " if is_listing and not above.endswith(".") else "\n"
            is_listing = mark == ", "
        parts += [mark, line]
    return "".join(parts)


def _begins_sentence(above: str, line: str) -> bool:
    """Whether a line begins a statement or a part, such as "Filling: apple"."""
    if above.endswith((",", ":", ";", "(")) or line[:1].islower():
        return False
    is_caption = line[:2].istitle() and bool(_CAPTION.match(line))
    return is_caption or _begins_statement(line)


def _begins_statement(line: str) -> bool:
    return begins_statement(_CLAUSE_ENDS.split(line, 1)[0].strip().lower())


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
