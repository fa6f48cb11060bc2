"""Splits an ingredient label into terms."""

import html
import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser

from curation.backlog.normalize import clean_term, key_of, why_invalid

# No real label is longer. The limit also bounds the time that one row can take.
MAX_LABEL_LENGTH = 50_000

_LINE_BREAKING_TAGS = "br, p, li, div"
# Footnote and trademark signs, as in milk*.
_MARKS = re.compile(r"[*†‡¹²³®™]")
_NUMBER = r"\d{1,4}(?:[.,٫]\d{1,4})?"
_PERCENTAGE = re.compile(
    r"(?=[\d<>≤≥~]|\b[acml])"  # Only for speed: what can begin one.
    r"(?:\b(?:min|max|mind|minimum|maximum|mindestens|ca|approx|at least|less than)\b\.? ?)?"
    r"(?:[<>≤≥~] ?)?(?<![^\W_a-z\u3000-\u9fff])(?<!\d)"
    r"(?<!\b[a-z])(?!(?<=\be[ -])\d{3})"  # The digits of "e330,12%" and "b6 - 2%" end a name.
    rf"(?:{_NUMBER} ?[-–] ?)?{_NUMBER} ?[%٪]"
    r"(?: (?:or less(?: of)?(?: each of)?(?: the following)?|of|min(?:imum)?|max(?:imum)?)\b)?"
)
# Allergen warnings ("may contain nuts") name no ingredient.
_PRECAUTION = re.compile(
    r"\b(?:may (?:also )?contain|peut contenir|traces éventuelles|kann spuren|puede contener"
    r"|può contenere|kan sporen|pode conter|może zawierać|kan innehålla|kan indeholde"
    r"|saattaa sisältää|může obsahovat|может содержать)\b[^.()\[\]\n]*"
)
# The dot of "vit. c" or "l. acidophilus" ends no sentence, but that of "vitamin c. salt" does.
_ABBREVIATION = re.compile(r"(?:\b(?:vit|st|var|spp?|subsp|no|nr)|(?:^|(?<=[,;:(\[])) ?[a-z])\.$")
_LONGEST_ABBREVIATION = len(" subsp.")
_SEPARATOR = re.compile(
    r"""
    (?=\W) (?:                                              # only for speed
    (?P<kept> (?<=[\da-f])\ ?\((?:i{1,3}|iv|vi{0,3}|ix)\)   # e450(iii)
            | (?<=\d),(?=\d)                                # propane-1,2-diol
            | (?<=\w-),                                     # mono-, di- and triglycerides
    )
    | (?P<dot> \.(?=\s|$) | (?<=[^\W\d]{3})\.(?=[^\W\d]{2}) )
    | [,;:()\[\]{}<>\n|•、。،؛【】「」] | [ ][-–—·][ ]
    )
    """,
    re.VERBOSE,
)
_LEAD_IN = re.compile(r"^(?:(?:and/or|and|or|&|contains|containing|including)(?: |$))+")
# An amount, alone or after its term. But "e 161 g" is a colour.
_QUANTITY = re.compile(rf" (?<!\be ){_NUMBER} ?(?:[mkμ]?g|[mcd]?l|oz)(?: (?:per|pour|/) .*)?$")
_EDGES = " .-–—·/\\\"'“”„«»+=!?"
_HEADINGS = frozenset(
    {
        *("ingredients", "ingredient", "ingrédients", "ingrédient", "zutaten", "ingredientes"),
        *("ingredienti", "ingrediënten", "składniki", "ingredienser", "ainekset", "ainesosat"),
        *("složení", "состав", "συστατικά", "原材料", "原材料名", "配料", "配料表", "المكونات"),
        *("összetevők", "sastojci"),
    }
)


def split_label(label: str) -> dict[str, str]:
    """The label's terms in order, each once, in lower case, as {key: term}."""
    terms: dict[str, str] = {}
    text = _PERCENTAGE.sub(" ", _PRECAUTION.sub("", _plain_text(label)))
    for piece in _split_at_separators(text):
        term = _LEAD_IN.sub("", clean_term(piece).strip(_EDGES))
        term = _QUANTITY.sub("", f" {term}").strip(_EDGES)
        if term in _HEADINGS or not any(map(str.isalpha, term)):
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


def _split_at_separators(text: str) -> list[str]:
    """Split at punctuation. Brackets count as commas, so their nesting makes no difference."""
    pieces, start = [], 0
    for match in _SEPARATOR.finditer(text):
        if match["kept"]:
            continue
        near = max(start, match.end() - _LONGEST_ABBREVIATION)
        if match["dot"] and _ABBREVIATION.search(text, near, match.end()):
            continue
        pieces.append(text[start : match.start()])
        start = match.end()
    return [*pieces, text[start:]]
