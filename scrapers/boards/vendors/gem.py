"""Gem: the whole board in one answer."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.posting import Posting

_PATHS = {"jobs.gem.com": "/(?!api/)", "api.gem.com": "/job_board/v0/"}


class Gem(Board):
    name = "gem"
    domains = ("jobs.gem.com", "api.gem.com")
    api_optional = True

    def recognise(self, url: SplitResult) -> str | None:
        return urls.path_slug(url, _PATHS)

    def request(self, slug: str) -> Request:
        return Request(f"https://api.gem.com/job_board/v0/{slug}/job_posts/")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        return Page(rows.read_rows(json.loads(body), _read))


def _read(row: Row) -> Posting | None:
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("absolute_url"),
        location=rows.names(row.get("offices"), "location", "name") or dig(row, "location", "name"),
        remote=rows.is_remote(row.get("location_type")),
        department=rows.names(row.get("departments"), "name"),
        date=row.get("first_published_at"),
        description=[row.get("content") or row.get("content_plain")],
        employment=[row.get("employment_type")],
    )
