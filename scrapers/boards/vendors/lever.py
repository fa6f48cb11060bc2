"""Lever: the whole board in one answer. Slugs of its separate EU service start with `eu/`."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.urls import SLUG
from scrapers.pay import salary
from scrapers.posting import Posting, each


class Lever(Board):
    name = "lever"
    domains = ("lever.co",)

    def recognise(self, url: SplitResult) -> str | None:
        host = url.hostname or ""
        prefix = {"jobs.lever.co": "", "api.lever.co": "/v0/postings"}.get(
            host.replace(".eu.", ".")
        )
        if prefix is None:
            return None
        site = urls.first_group(rf"{prefix}/(?!(?:css|js|img)/)({SLUG})(?:/|$)", url.path)
        return f"eu/{site}" if site and ".eu." in host else site

    def request(self, slug: str) -> Request:
        region, _, site = slug.rpartition("/")
        host = "api.eu.lever.co" if region else "api.lever.co"
        return Request(f"https://{host}/v0/postings/{site}?mode=json")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        return Page(rows.read_rows(json.loads(body), _read))


def _read(row: Row) -> Posting | None:
    categories = row.get("categories")
    lists = [dig(part, name) for part in each(row.get("lists")) for name in ("text", "content")]
    return rows.posting(
        row.get("id"),
        row.get("text"),
        row.get("hostedUrl"),
        location=rows.joined([dig(categories, "location"), *each(dig(categories, "allLocations"))]),
        remote=rows.is_remote(row.get("workplaceType")),
        department=dig(categories, "department") or dig(categories, "team"),
        date=row.get("createdAt"),
        description=[row.get("description"), *lists, row.get("additional")],
        countries=[row.get("country")],
        employment=[dig(categories, "commitment")],
        salary=salary(*rows.fields(row.get("salaryRange"), "min", "max", "currency", "interval")),
    )
