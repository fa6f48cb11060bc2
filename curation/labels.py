"""Split an ingredient label into terms."""

import html
import re
import unicodedata

from curation.spelling import key_of, objection, tidy

# A longer text is no label. The bound also bounds the time that one row can take.
MAX_LABEL_LENGTH = 50_000

_LINE_TAG = re.compile(r"</?(?:br|p|li|div)\b[^<>]{0,200}>")
_TAG = re.compile(r"</?[a-z][^<>]{0,200}>")
# Allergens are set off as _milk_, and footnotes as milk*.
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
# What a product may hold by accident is not among its ingredients.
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
_EDGES = " .-–—·/\\\"'“”„«»!?+="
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
    for piece in _pieces(_PERCENTAGE.sub(" ", _PRECAUTION.sub("", _plain(label)))):
        term = _LEAD_IN.sub("", tidy(piece).strip(_EDGES))
        term = _QUANTITY.sub("", f" {term}").strip(_EDGES)
        if term in _HEADINGS or not any(map(str.isalpha, term)):
            continue
        key = key_of(term)
        if not objection(term, key):
            terms.setdefault(key, term)
    return terms


def _plain(label: str) -> str:
    text = _MARKS.sub("", html.unescape(label))
    text = unicodedata.normalize("NFKC", text).lower()
    text = _TAG.sub("", _LINE_TAG.sub("\n", text)).replace("_", "")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    # Where commas part the terms, a line break is only the edge of the packet.
    wrapped = text.count(",") >= len(lines) or any(line.endswith(",") for line in lines)
    return (" " if wrapped else "\n").join(lines)


def _pieces(text: str) -> list[str]:
    """Brackets part terms as commas do, so their depth and balance make no difference."""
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
