"""Greenhouse: the whole board in one answer. EU boards use the same API host."""

import json
from urllib.parse import SplitResult, parse_qs

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.urls import SLUG
from scrapers.posting import Posting


class Greenhouse(Board):
    name = "greenhouse"
    domains = ("greenhouse.io",)

    def recognise(self, url: SplitResult) -> str | None:
        label = (url.hostname or "").partition(".")[0]
        if label in ("boards-api", "api"):
            slug = urls.first_group(rf"/v1/boards/({SLUG})(?:/|$)", url.path)
        elif label not in ("boards", "job-boards"):
            return None
        elif url.path.split("/")[1:2] == ["embed"]:
            slug = urls.first_group(rf"({SLUG})$", parse_qs(url.query).get("for", [""])[0])
        else:
            slug = urls.first_group(rf"/({SLUG})(?:/|$)", url.path)
        return slug and slug.lower()

    def request(self, slug: str) -> Request:
        return Request(f"https://boards-api.greenhouse.io/v1/boards/{slug}/jobs?content=true")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        postings = rows.read_rows(data["jobs"], _read, keep=_is_job)
        total = rows.count(dig(data, "meta", "total"))
        return Page(postings, total and total - (len(data["jobs"]) - len(postings)))


def _is_job(row: Row) -> bool:
    """A null `internal_job_id` marks a prospect post, such as "Join our talent pool"."""
    return row.get("internal_job_id", True) is not None


def _read(row: Row) -> Posting | None:
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("absolute_url"),
        location=dig(row, "location", "name") or rows.names(row.get("offices"), "name"),
        department=rows.names(row.get("departments"), "name"),
        date=row.get("first_published") or row.get("updated_at"),
        description=[row.get("content")],
    )
