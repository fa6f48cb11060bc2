"""Greenhouse: the whole board in one answer. EU boards use the same API host."""

import json
from typing import Any
from urllib.parse import SplitResult, parse_qs

from scrapers.boards import base
from scrapers.boards.base import SLUG, Board, Page, Request, dig
from scrapers.postings.posting import Posting, each


class Greenhouse(Board):
    name = "greenhouse"
    domains = ("greenhouse.io",)

    def recognise(self, url: SplitResult) -> str | None:
        label = (url.hostname or "").partition(".")[0]
        if label in ("boards-api", "api"):
            slug = base.first_group(rf"/v1/boards/({SLUG})(?:/|$)", url.path)
        elif label not in ("boards", "job-boards"):
            return None
        elif url.path.split("/")[1:2] == ["embed"]:
            slug = base.first_group(rf"({SLUG})$", parse_qs(url.query).get("for", [""])[0])
        else:
            slug = base.first_group(rf"/({SLUG})(?:/|$)", url.path)
        return slug and slug.lower()

    def request(self, slug: str) -> Request:
        return Request(f"https://boards-api.greenhouse.io/v1/boards/{slug}/jobs?content=true")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        return Page(base.read_rows(data["jobs"], _read), base.count(dig(data, "meta", "total")))


def _read(row: dict[str, Any]) -> Posting | None:
    return base.posting(
        row.get("id"),
        row.get("title"),
        row.get("absolute_url"),
        location=dig(row, "location", "name")
        or base.joined(dig(office, "name") for office in each(row.get("offices"))),
        department=base.joined(dig(unit, "name") for unit in each(row.get("departments"))),
        date=row.get("first_published") or row.get("updated_at"),
        description=[row.get("content")],
    )
