"""Removes the percentages and the amounts from a label's text, which is in lower case."""

import re

_NUMBER = r"\d{1,4}(?:[.,٫]\d{1,4})?"
_BOUND = (
    r"(?=[\d<>≤≥~]|\b[acml])"  # Only for speed: what can begin one.
    r"(?:\b(?:min|max|mind|minimum|maximum|mindestens|ca|approx|at least|less than)\b\.? ?)?"
    r"(?:[<>≤≥~] ?)?"
)
_PERCENTAGE = re.compile(
    rf"{_BOUND}(?<![^\W_a-z\u3000-\u9fff])(?<!\d)"
    r"(?<!\b[a-z])(?!(?<=\be[ -])\d{3})"  # The digits of "e330,12%" and "b6 - 2%" end a name.
    rf"(?:{_NUMBER} ?[-–] ?)?{_NUMBER} ?[%٪]"
    r"(?: (?:or less(?: of)?(?: each of)?(?: the following)?|of|min(?:imum)?|max(?:imum)?"
    r"|mindestens|m[ií]nimo|minimaal|minst|mindst|vol|hm|w/w|m/m)\b(?:\.(?=[,;)]))?)?"
)

_UNIT = (
    r"(?:(?:[mkμu]?g|mcg|gr|gram(?:me)?s?|[mcd]?l|oz|lbs?|ppm|kcal|kj|cfu|ufc|kbe"
    # International units, as each language writes them.
    r"|i\.?[ue]|u\.?i|j\.?m|m\.?j|i\.j|ky|ne|м\.?е"
    r"|γρ|[мк]?г|мкг|гр|м?л|ملغ|ملغم|مجم|ملجم|كغ|كجم|غرام|جرام|غم?|جم|مل|لتر)"
    r"(?![\w'’-])(?:\.(?=[/,;)]))?|[毫微千]?克|毫?升|(?:ミリ)?グラム)"
)
_PER = r"(?: ?/ ?| (?:per(?: ogni)?|pour|par|pro|je|por(?: cada)?|na|på|pr\.?|на|ανά|لكل) )"
_LARGE_NUMBER = (
    # A space groups thousands, but not after the number of "e 300" or "b 12".
    r"(?:(?!(?<=\be )\d{3}|(?<=\b[bdk] ))\d{1,3}(?: \d{3}){1,3}"
    r"|\d{1,3}(?:[.,]\d{3}){1,3}|\d{1,9})(?:[.,٫]\d{1,4})?(?: ?[x×] ?10\^?\d{1,2})?"
)
_AMOUNT = re.compile(
    rf"{_BOUND}(?<![^\W\u3000-\u9fff])"
    r"(?!(?<=\be[ -])\d{3} ?g\b(?!/))"  # "e 161 g" is a colour.
    rf"(?:{_NUMBER}[-–])?{_LARGE_NUMBER} ?{_UNIT}"
    rf"(?:{_PER}(?:{_NUMBER} ?)?{_UNIT}(?: (?:(?:of|de|di) (?:\w+ )?)?prod[uo]\w+)?"
    r"| ?(?:/|per |pour ) ?\w+| (?:of|de|di)\b)?"
)
# A column's caption, as in "vitamins (mg/kg)".
ONLY_UNITS = re.compile(rf"(?:{_UNIT}/|per )(?:{_NUMBER} ?)?{_UNIT}")


def without_amounts(text: str) -> str:
    return _AMOUNT.sub(" ", _PERCENTAGE.sub(" ", text))
