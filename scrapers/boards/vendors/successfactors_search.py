"""The JSON search of the newest SuccessFactors sites. Each locale lists only its own jobs."""

import json
import re
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import parse_qsl, urljoin, urlsplit

from scrapers.boards import rows
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.posting import Posting, clean_text, each, html_to_text


@dataclass(frozen=True)
class LocaleSearch(Request):
    """One page of one locale's jobs, with what the pages before it have shown."""

    later_locales: tuple[str, ...] = ()
    ids_here: frozenset[str] = frozenset()  # on this locale's earlier pages
    ids_before: frozenset[str] = frozenset()  # in earlier locales


def first_request(search_url: str, html: str) -> LocaleSearch | None:
    """The search of the locales that the page links to; None if it can't apply the filters."""
    filters = dict(parse_qsl(urlsplit(search_url).query))
    locales = sorted(set(re.findall(r"[?&;]locale=([a-z]{2}_[A-Z]{2})", html)))
    first, *later = locales or [filters.get("locale", "en_US")]
    if filters.keys() - {"q", "locationsearch", "locale"}:
        return None
    query = {
        "keywords": filters.get("q", ""),
        "locale": first,
        "location": filters.get("locationsearch", ""),
        "pageNumber": 0,
        "sortBy": "recent",
    }
    url = urljoin(search_url, "/services/recruiting/v1/jobs")
    return LocaleSearch(url, query, later_locales=tuple(later))


def parse(request: LocaleSearch, body: bytes) -> Page:
    data, query = json.loads(body), request.json or {}
    total = int(data["totalJobs"])
    listed = data["jobSearchResult"] if total else []
    postings = rows.read_rows(listed, partial(_read, request.url, query["locale"]))
    ids = request.ids_here | {posting.key for posting in postings if posting}
    new = [row for row in postings if not (row and row.key in request.ids_before)]
    page = Page(new, skipped=len(postings) - len(new))
    if len(request.ids_here) < len(ids) < total:
        query = query | {"pageNumber": query["pageNumber"] + 1}
        return replace(page, next=replace(request, json=query, ids_here=ids))
    if len(ids) < total:
        shortfall = f"the board has {total:,} postings in {query['locale']} and gave {len(ids):,}"
        page = replace(page, incomplete=shortfall)
    if not request.later_locales:
        return page
    following = LocaleSearch(
        request.url,
        query | {"locale": request.later_locales[0], "pageNumber": 0},
        later_locales=request.later_locales[1:],
        ids_before=request.ids_before | ids,
    )
    return replace(page, next=following)


def _read(site: str, locale: str, row: Row) -> Posting | None:
    job = row.get("response")
    number, words = clean_text(dig(job, "id")), clean_text(dig(job, "unifiedUrlTitle"))
    return rows.posting(
        number,
        dig(job, "unifiedStandardTitle"),
        urljoin(site, f"/job/{words or number}/{number}-{locale}"),
        location=rows.joined(map(html_to_text, each(dig(job, "jobLocationShort")))),
        date=dig(job, "unifiedStandardStart"),
    )
