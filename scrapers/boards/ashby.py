"""Ashby: the whole board in one answer, where the customer has left the API on."""

import json
from typing import Any
from urllib.parse import SplitResult

from scrapers.boards import base
from scrapers.boards.base import SLUG, Board, Page, Request, dig
from scrapers.postings.posting import Posting, each

_PATHS = {"jobs.ashbyhq.com": "/(?!api/)", "api.ashbyhq.com": "/posting-api/job-board/"}


class Ashby(Board):
    name = "ashby"
    domains = ("ashbyhq.com",)
    api_optional = True

    def recognise(self, url: SplitResult) -> str | None:
        prefix = _PATHS.get(url.hostname or "")
        return prefix and base.first_group(rf"{prefix}({SLUG})(?:/|$)", url.path)

    def request(self, slug: str) -> Request:
        return Request(f"https://api.ashbyhq.com/posting-api/job-board/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        rows = json.loads(body)["jobs"]
        if isinstance(rows, list):
            rows = [row for row in rows if dig(row, "isListed") is not False]
        return Page(base.read_rows(rows, _read))


def _read(row: dict[str, Any]) -> Posting | None:
    places = [row, *each(row.get("secondaryLocations"))]
    remote = base.is_remote(row.get("workplaceType"))
    return base.posting(
        row.get("id"),
        row.get("title"),
        row.get("jobUrl"),
        location=base.joined(dig(place, "location") for place in places),
        remote=row.get("isRemote") if remote is None else remote,
        department=row.get("department") or row.get("team"),
        date=row.get("publishedAt"),
        description=[row.get("descriptionHtml") or row.get("descriptionPlain")],
    )
