"""Dayforce: 25 jobs a page, after a request for a CSRF token and its cookie.

A slug is `culture/namespace/board`, as in the hosted address.
"""

import json
import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import markup, rows
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row
from scrapers.boards.site import SiteBoard
from scrapers.boards.urls import LOCALE, SLUG
from scrapers.posting import Posting, clean_text

PAGE_SIZE = 25
DEFAULT_CULTURE = "en-US"
DEFAULT_BOARD = "CANDIDATEPORTAL"
_ORIGIN = "https://jobs.dayforcehcm.com"
_CSRF = f"{_ORIGIN}/api/auth/csrf"
_CULTURE = rf"(?:/({LOCALE})(?=/|$))?"
_HOSTED = rf"{_CULTURE}/(?!(?:api|_next|{LOCALE})/)({SLUG})/({SLUG})(?:/|$)"
_OLDER = rf"/CandidatePortal{_CULTURE}/(?!{LOCALE}(?:/|$))({SLUG})(?:/Site/({SLUG}))?(?:/|$)"


@dataclass(frozen=True)
class _RepeatedSearch(Request):
    """The first search again, when the portal can't be asked for its cultures."""


class Dayforce(SiteBoard):
    name = "dayforce"
    domains = ("dayforcehcm.com",)

    def recognise(self, url: SplitResult) -> str | None:
        pattern = _HOSTED if url.hostname == "jobs.dayforcehcm.com" else _OLDER
        match = re.match(pattern, url.path, re.IGNORECASE)
        return match and f"{match[1] or DEFAULT_CULTURE}/{match[2]}/{match[3] or DEFAULT_BOARD}"

    def request(self, slug: str) -> Request:
        return Request(_CSRF)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        if request.url == _CSRF:
            return Page([], next=_search(slug, {"X-CSRF-TOKEN": json.loads(body)["csrfToken"]}, 0))
        if request.json is None:
            return _confirm_empty(slug, body)
        data, offset = json.loads(body), request.json["paginationStart"]
        postings = rows.read_rows(data["jobPostings"], partial(_read, slug))
        total = rows.count(data.get("maxCount"))
        if postings or total or offset or isinstance(request, _RepeatedSearch):
            following = partial(_search, slug, request.headers)
            return rows.offset_page(postings, total, offset, following, size=PAGE_SIZE)
        # A culture that the board does not use looks empty too. The portal lists those in use.
        again = _RepeatedSearch(request.url, request.json, headers=request.headers)
        usual = slug.startswith(DEFAULT_CULTURE)
        return Page([], next=Request(f"{_ORIGIN}/{slug}", fallback=again if usual else None))


def _search(slug: str, headers: dict[str, str], offset: int) -> Request:
    culture, namespace, board = slug.split("/")
    search = {"clientNamespace": namespace, "jobBoardCode": board, "cultureCode": culture}
    url = f"{_ORIGIN}/api/geo/{namespace}/jobposting/search"
    return Request(url, search | {"paginationStart": offset}, headers=headers)


def _confirm_empty(slug: str, portal: bytes) -> Page:
    cultures = markup.json_after('"isoCultureCodes":', markup.decode(portal))
    if slug.partition("/")[0].lower() in map(str.lower, cultures):
        return Page([], 0)
    return Page([], incomplete=f"the board is in {rows.joined(cultures, ', ')}: use that address")


def _read(slug: str, row: Row) -> Posting | None:
    return rows.posting(
        row.get("jobPostingId"),
        row.get("jobTitle"),
        f"{_ORIGIN}/{slug}/jobs/{clean_text(row.get('jobPostingId'))}",
        location=rows.places(
            row.get("postingLocations"), "cityName", "stateCode", "isoCountryCode"
        ),
        remote=row.get("hasVirtualLocation"),
        date=row.get("postingStartTimestampUTC"),
        description=[row.get("jobDescription")],
        countries=rows.values(row.get("postingLocations"), "isoCountryCode"),
    )
