"""Greenhouse: the whole board in one answer. EU boards use the same API host."""

import json
from urllib.parse import SplitResult, parse_qs

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.urls import SLUG
from scrapers.pay import salary
from scrapers.posting import Posting, Salary, clean_text, each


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
        query = "content=true&pay_transparency=true"
        return Request(f"https://boards-api.greenhouse.io/v1/boards/{slug}/jobs?{query}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        postings = rows.read_rows(data["jobs"], _read, keep=_is_job)
        total = rows.count(dig(data, "meta", "total"))
        return Page(postings, total and total - (len(data["jobs"]) - len(postings)))


def _is_job(row: Row) -> bool:
    """A null `internal_job_id` marks a prospect post, such as "Join our talent pool"."""
    return row.get("internal_job_id", True) is not None


def _read(row: Row) -> Posting | None:
    custom = each(row.get("metadata"))
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("absolute_url"),
        location=dig(row, "location", "name") or rows.names(row.get("offices"), "name"),
        department=rows.names(row.get("departments"), "name"),
        date=row.get("first_published") or row.get("updated_at"),
        description=[row.get("content")],
        employment=(dig(field, "value") for field in custom if _names_employment(field)),
        salary=_salary(each(row.get("pay_input_ranges"))),
    )


def _names_employment(field: object) -> bool:
    return clean_text(dig(field, "name")).lower() in ("employment type", "time type")


def _salary(ranges: list[object]) -> Salary | None:
    """The first of the ranges, which a job may have for each region. None names a period."""
    pay = rows.fields(ranges[0] if ranges else None, "min_cents", "max_cents", "currency_type")
    return salary(pay[0], pay[1], pay[2], per_unit=100)
