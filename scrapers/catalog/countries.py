"""Telling whether two spellings name the same country."""

import gettext
from functools import cache

import pycountry

from scrapers.names import fold

# Everyday names that ISO 3166 doesn't list.
_OTHER_NAMES = {
    "AE": ("UAE",),
    "BN": ("Brunei",),
    "CD": ("DR Congo", "DRC", "Democratic Republic of the Congo"),
    "CI": ("Ivory Coast",),
    "CV": ("Cape Verde",),
    "GB": (
        "UK",
        "Great Britain",
        "Britain",
        "England",
        "Scotland",
        "Wales",
        "Northern Ireland",
        "Großbritannien",
    ),
    "IE": ("Republic of Ireland",),
    "KR": ("Korea", "Republic of Korea"),
    "MK": ("Macedonia",),
    "NL": ("Holland",),
    "PS": ("Palestine",),
    "RU": ("Russia",),
    "TR": ("Turkey",),
}
# Spreadsheets are often kept in the user's own language. Earlier languages win a shared name.
_LANGUAGES = (
    *("de", "fr", "es", "it", "pt", "pt_BR", "nl", "pl", "sv", "da", "nb_NO", "fi", "cs", "hu"),
    *("ro", "el", "tr", "ru", "uk", "ar", "he", "ja", "ko", "zh_CN", "zh_TW"),
)


def country_key(spelling: str) -> str:
    """A value that is equal for all spellings of one country: its two-letter ISO code.

    A label that is no country, such as "Remote" or "EMEA", is equal only to itself, in any case.
    """
    folded = _fold(spelling)
    if not folded:
        return ""
    return english_names().get(folded) or translated_names().get(folded, folded)


def _fold(name: str) -> str:
    return fold(name.strip().casefold().removeprefix("the ").replace("&", "and"))


def _iso_names() -> list[tuple[str, str]]:
    return [
        (name, country.alpha_2)
        for country in pycountry.countries
        for field in ("name", "common_name", "official_name")
        if (name := dict(country).get(field))
    ]


@cache
def english_names() -> dict[str, str]:
    """Each country's two-letter code, by its folded English names and its ISO codes."""
    codes = {_fold(name): code for name, code in _iso_names()}
    codes |= {_fold(name): code for code, names in _OTHER_NAMES.items() for name in names}
    for country in pycountry.countries:
        for code in (country.alpha_2, country.alpha_3, country.numeric):
            codes[_fold(code)] = country.alpha_2
    return codes


@cache
def translated_names() -> dict[str, str]:
    """Each country's two-letter code, by its folded names in other languages."""
    names = _iso_names()
    codes: dict[str, str] = {}
    for language in reversed(_LANGUAGES):
        words = gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [language], fallback=True)
        codes |= {_fold(words.gettext(name)): code for name, code in names}
    return codes
