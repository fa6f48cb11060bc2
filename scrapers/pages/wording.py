"""Classifies a short text by its wording: a button, a sentence, a place or a section."""

import re
from functools import lru_cache

from scrapers.pages import words

_TOWN_AND_STATE = re.compile(r"[^\W\d][\w .'-]{1,30}, [A-Z]{2}(?:,? [A-Z0-9]{2,5}){0,2}")
_PLACE_PARTS = re.compile(r" ?(?:[,;/()|]| - | or | and | & ) ?")
# A site sorts its jobs into these, and may also name a job so.
FIELD_OF_WORK = re.compile(
    words.any_of("""
    engineering sales marketing design product operations finance legal technology it hr
    human_resources support customer_(?:service|success|support) vertrieb
    """)
)
# What career sites call their other pages.
_SECTION = re.compile(
    words.any_of(r"""
    (?:our_|the_|meet_(?:the|our)_|unsere?_|nos_|notre_)?(?:benefits|perks|culture|values|teams?|
    people|story|mission|locations|offices|history|kultur|werte|standorte|valeurs|métiers)
    home about(?:_.*)? contact(?:_us)? faqs? blog news events press search log_?in sign_(?:in|up)
    register privacy.* cookies?(?:_policy|_settings)? terms(?:_.*)? imprint impressum datenschutz.*
    kontakt über_uns life_(?:at|in)_.* work(?:ing)?_(?:at|with|for)_.* arbeiten_bei_.* why_.*
    how_(?:we|to)_.* who_we_.* what_we_.* meet_.* diversity(?:,?_.*inclusion)? inclusion
    (?:hiring|application|interview|recruit\w+)_(?:process|tips) bewerbungs\w+ (?:job_)?alerts?
    .*_job_alerts? .*talent_(?:community|network|pool) saved_jobs students?(?:_(?:&|and)_graduates)?
    graduates early_careers? internships professionals studierende schüler\w* berufserfahrene
    absolvent\w*
    werkstudent(?:en|[:*]innen) werkstudierende auszubildende berufseinsteig\w+ direkteinstieg
    (?:fach|führungs)kräfte abschlussarbeit(?:en)? apprenticeships interns trainees
    ausbildung praktik(?:um|a) (?:duales_)?studium (?:trainee|graduate|internship).?programm?e?s?
    (?:employment|job)_application application_form
    english deutsch français español next previous back(?:_to_.*)? zurück.* weiter rss all alle
    """)
)
_AND = re.compile(r" ?(?:[,/&+]| and | und ) ?")
_HEADLINE = re.compile(
    r"^(?:from|how|what|why|when|meet|wie|warum|vom|von) |\b(?:of|from|as|became) an? "
)


def is_action(lower: str) -> bool:
    return len(lower) < 50 and bool(words.ACTION.fullmatch(lower))


def is_sentence(text: str) -> bool:
    spaces = text.count(" ")
    return spaces > 15 or (spaces > 3 and text.endswith((".", "…", "!"))) or text.endswith("?")


def is_headline(lower: str) -> bool:
    """Whether a text is worded like an article's title, as "From intern to manager" is."""
    return bool(_HEADLINE.search(lower)) and not words.GENDERS.search(lower)


def is_place(text: str) -> bool:
    return len(text) <= 80 and _names_place(text)


@lru_cache(maxsize=2048)
def _names_place(text: str) -> bool:
    lower = text.lower()
    parts = _PLACE_PARTS.split(lower)
    named = not words.PLACES.isdisjoint(parts) or _TOWN_AND_STATE.fullmatch(text)
    return bool(named) and not words.names_role(lower) and not is_sentence(lower)


def is_other_page(title: str) -> bool:
    """Whether a title names a part of the site, a field of work or a place, and not a job."""
    lower = title.lower()
    if words.GENDERS.search(lower) and not lower.endswith("jobs"):
        return False
    name = lower.rstrip(".!?")
    parts = _AND.split(name)
    if all(_SECTION.fullmatch(part) or FIELD_OF_WORK.fullmatch(part) for part in parts):
        return True
    if _SECTION.fullmatch(name) or is_place(title):
        return True
    listing = words.ALL_JOBS.fullmatch(lower) or words.COUNT.search(lower)
    return bool(re.search(r"jobs\b", lower) or (listing and not words.names_role(lower)))
