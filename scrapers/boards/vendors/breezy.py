"""Breezy HR: the whole board in one answer. A slug is a host name."""

import json
import re
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.pay import written_salary
from scrapers.posting import Posting, each


class Breezy(SiteBoard):
    name = "breezy"
    domains = ("breezy.hr",)
    assets = ("assets-cdn.breezy.hr",)

    def recognise(self, url: SplitResult) -> str | None:
        is_board = re.match(r"/?$|/(?:p|json|embed)(?:/|$)", url.path)
        return urls.subdomain(url, r"breezy\.hr", "/p/") and url.hostname if is_board else None

    def request(self, slug: str) -> Request:
        return Request(f"{urls.slug_url(slug)}/json?verbose=true")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        return Page(rows.read_rows(json.loads(body), _read))


def _read(row: Row) -> Posting | None:
    places = each(row.get("locations") or row.get("location"))
    return rows.posting(
        row.get("id"),
        row.get("name"),
        row.get("url"),
        location=rows.names(places, "name"),
        remote=any(dig(place, "is_remote") for place in places) if places else None,
        department=row.get("department"),
        date=row.get("published_date"),
        description=[row.get("description")],
        countries=rows.values(places, "country", "id"),
        employment=[dig(row, "type", "name") or dig(row, "type", "id")],
        salary=written_salary(row.get("salary")),
    )
