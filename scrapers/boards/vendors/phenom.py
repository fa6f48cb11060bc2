"""Phenom, on a company's own host. A slug is the host name with `/country/language`.

Jobs come from the widget API, 100 a page, or else from the data in the search pages, ten a page.
"""

import json
import re
from dataclasses import replace
from functools import partial
from urllib.parse import SplitResult, urljoin

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting, clean_text, each

PAGE_SIZE = 100
MOST_POSTINGS = 10_000 - PAGE_SIZE  # a request that reaches 10,000 is told that there are none
_PREFIX = r"/[a-z]{2,12}/[a-z]{2}(?:[-_][a-z]{2})?"


class Phenom(SiteBoard):
    name = "phenom"
    markers = ("cdn.phenompeople.com", "phApp.ddo")

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        if "/c/" in page.path:
            return None  # A category's page lists only its own jobs, so it is read as a page.
        base = re.search(rf'"baseUrl": ?"https?://[^/"]{{1,200}}({_PREFIX})/?"', source.html)
        prefix = base[1] if base else urls.first_group(rf"({_PREFIX})(?:/|$)", page.path)
        return urls.origin_slug(page) + (prefix or "")

    def request(self, slug: str) -> Request:
        site = urls.slug_url(slug)
        return replace(_widget(site, 0), fallback=Request(f"{site}/search-results"))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        site = urls.slug_url(slug)
        if request.json:
            found, offset = json.loads(body)["refineSearch"], request.json["from"]
        else:
            found = markup.json_after(r"phApp\.ddo ?=", markup.decode(body))[
                "eagerLoadRefineSearch"
            ]
            offset = int(urls.query_value(request.url, "from") or 0)
        if found.get("status", 200) != 200:
            raise ValueError("its search failed")
        total = rows.count(found.get("totalHits"))
        listed = found["data"].get("jobs", [] if total == 0 else None)
        postings = rows.read_rows(listed, partial(_read, site))
        following = partial(_widget if request.json else _search_page, site)
        return rows.offset_page(postings, total, offset, following, cap=MOST_POSTINGS)


def _widget(site: str, offset: int) -> Request:
    search = {"ddoKey": "refineSearch", "deviceType": "desktop", "jobs": True, "from": offset}
    size = min(PAGE_SIZE, MOST_POSTINGS - offset)
    return Request(urljoin(site, "/widgets"), search | {"size": size})


def _search_page(site: str, offset: int) -> Request:
    return Request(f"{site}/search-results?from={offset}&s=1")


def _read(site: str, row: Row) -> Posting | None:
    places = rows.joined(each(row.get("multi_location")))
    return rows.posting(
        row.get("jobId"),
        row.get("title"),
        f"{site}/job/{clean_text(row.get('jobId'))}",
        location=places or row.get("location") or row.get("cityStateCountry"),
        department=row.get("category"),
        date=row.get("postedDate"),
        countries=[row.get("country")],
        employment=[row.get("type")],
    )
