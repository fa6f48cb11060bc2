"""Turns a source's words for a type of employment into one of a few fixed values."""

import re

from scrapers.posting import clean_text

LONGEST_TYPE = 60
_NO_TYPE = ("other", "n/a", "none", "unavailable", "-")
# The first that matches wins: a full-time internship is an internship.
_TYPES = {
    "internship": r"intern(?:ship)?s?|co ?op|prakti[kc]\w+|stage|stagiaire|prácticas|estágio",
    "apprenticeship": r"apprenti\w*|ausbildung|azubi|alternance",
    "volunteer": r"volunt(?:eer|ary)|ehrenamt\w*",
    "temporary": r"temp(?:orary)?|fixed ?term|seasonal|per diem|befristet\w*|cdd|tijdelijk",
    "contract": r"contractor|freelanc\w+|freiberuf\w+"
    r"|(?<!permanent )(?<!time )(?<!employment )(?<!indefinite )contract",
    "full_time": r"full ?time|^full$|ft|vollzeit|temps plein|(?:tiempo|jornada) complet[oa]"
    r"|tempo (?:pieno|integral)|voltijd|heltid|fuldtid",
    "part_time": r"part ?time|^part$|pt|teilzeit|temps partiel|tiempo parcial|deeltijd|deltid"
    r"|minijob|werkstudent\w*|working student",
    "permanent": r"permanent|unbefristet\w*|festanstellung|cdi",
}


def employment_type(*values: object) -> str | None:
    """The value that the source's fields amount to. Words that match none are kept as they are."""
    given = [text for value in values if (text := clean_text(value)[:LONGEST_TYPE])]
    said = (text for text in given if text.lower() not in _NO_TYPE)
    return known_employment_type(*given) or next(said, None)


def known_employment_type(*given: str) -> str | None:
    """The same for texts that may be about something else, and count only if they match."""
    texts = [re.sub(r"[\W_]+", " ", text.lower()) for text in given]
    for name, pattern in _TYPES.items():
        if any(re.search(rf"\b(?:{pattern})\b", text) for text in texts):
            return name
    return None
