"""A catalog's columns, and the names that each goes by."""

from collections.abc import Iterable
from functools import lru_cache

from supervisor.shared import fold_header

_BOARD_URL = ("board_url", "ats_url", "board_link", "ats_link", "job_board_url")
COLUMNS = {
    "name": (
        *("name", "company", "company_name", "employer", "organization", "organisation"),
        *("firma", "unternehmen", "entreprise", "empresa"),
    ),
    "url": (
        *("careers_url", "career_url", "jobs_url", "careers_page", "career_page", "jobs_page"),
        *("careers_page_url", "career_page_url", "careers_link", "careers_site", "career_site"),
        *("url", "careers", "link", "website", *_BOARD_URL),
    ),
    "id": ("company_id", "id"),
    "board_url": _BOARD_URL,
    "country": ("country", "country_code", "country_name", "land", "pays", "país"),
    "selector": ("selector", "css_selector", "css"),
    "browser": ("browser", "use_browser", "force_browser"),
    "robots": ("robots", "robots_txt"),
}
REQUIRED = ("name", "url")

_FOLDED = {key: [*map(fold_header, names)] for key, names in COLUMNS.items()}
_fold = lru_cache(maxsize=4096)(fold_header)  # Each object of a JSON list repeats its keys.


def catalog_columns(names: Iterable[str]) -> dict[str, str]:
    """For each column that is among `names`, the name that stands for it."""
    given = {_fold(name): name for name in names}
    found = {
        key: next((given[n] for n in known if n in given), "") for key, known in _FOLDED.items()
    }
    return {key: name for key, name in found.items() if name}
