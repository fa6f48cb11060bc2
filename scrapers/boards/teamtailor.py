"""Teamtailor: a JSON feed that names its next page. A slug is a host name."""

import json
from typing import Any
from urllib.parse import SplitResult, urljoin

from scrapers.boards import base
from scrapers.boards.base import Board, Page, Request, dig
from scrapers.postings.posting import Posting, each


class Teamtailor(Board):
    name = "teamtailor"
    domains = ("teamtailor.com",)
    assets = ("teamtailor-cdn.com",)
    passing_statuses = (400,)

    def recognise(self, url: SplitResult) -> str | None:
        return base.subdomain(url, r"(?:na\.)?teamtailor\.com") and url.hostname

    def request(self, slug: str) -> Request:
        return Request(f"{base.origin_of(slug)}/jobs.json")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        following = data.get("next_url")
        return Page(
            base.read_rows(data["items"], _read),
            next=Request(urljoin(request.url, following)) if following else None,
        )


def _read(row: dict[str, Any]) -> Posting | None:
    details = row.get("_jobposting")
    return base.posting(
        row.get("id"),
        row.get("title"),
        row.get("url"),
        location=base.joined(
            base.place(dig(place, "address"), "addressLocality", "addressCountry")
            for place in each(dig(details, "jobLocation"))
        ),
        remote=dig(details, "jobLocationType") == "TELECOMMUTE" or None,
        date=row.get("date_published"),
        description=[row.get("content_html")],
    )
