"""Pinpoint: the whole board in one answer, without dates. A slug is a host name."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.pay import salary
from scrapers.posting import Posting

_DESCRIPTION = ("description", "key_responsibilities", "skills_knowledge_expertise", "benefits")


class Pinpoint(SiteBoard):
    name = "pinpoint"
    domains = ("pinpointhq.com",)
    assets = ("pinpointhq.com",)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"pinpointhq\.com", r"(?:/\w\w)?/postings") and url.hostname

    def request(self, slug: str) -> Request:
        return Request(f"{urls.slug_url(slug)}/postings.json")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        return Page(rows.read_rows(json.loads(body)["data"], _read))


def _read(row: Row) -> Posting | None:
    pay = (
        row.get(f"compensation_{name}") for name in ("minimum", "maximum", "currency", "frequency")
    )
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("url"),
        location=rows.place(row.get("location"), "name", "city"),
        remote=rows.is_remote(row.get("workplace_type")),
        department=dig(row, "job", "department", "name"),
        description=map(row.get, _DESCRIPTION),
        employment=[row.get("employment_type_text") or row.get("employment_type")],
        salary=salary(*pay) if row.get("compensation_visible") else None,
    )
