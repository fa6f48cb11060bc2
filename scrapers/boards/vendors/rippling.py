"""Rippling: the whole board in one answer, with a row for each job and place."""

import json
import re
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.boards.urls import LOCALE, SLUG
from scrapers.pay import salary
from scrapers.posting import Posting, each

_API_PATH = "/platform/api/ats/v1/board"


class Rippling(SiteBoard, RecordBoard):
    name = "rippling"
    domains = ("rippling.com",)
    markers = ("data-job-board-id",)
    obeys_robots = False

    def recognise(self, url: SplitResult) -> str | None:
        if not re.fullmatch(r"(?:api|ats)(?:\.\w+)?\.rippling\.com", url.hostname or ""):
            return None
        prefix = rf"(?:{_API_PATH}|(?:/{LOCALE})?(?:/embed)?)"
        return urls.first_group(rf"{prefix}/(?!{LOCALE}/?$)({SLUG})(?:/jobs(?:/|$)|/?$)", url.path)

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        slug = source.attribute("#rr-job-board, .rr-job-board", "data-job-board-id")
        return urls.first_group(rf"({SLUG})$", slug)

    def request(self, slug: str) -> Request:
        return Request(f"https://api.rippling.com{_API_PATH}/{slug}/jobs")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        return Page(rows.merge_places(rows.read_rows(json.loads(body), _read)))

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        return Request(f"{listed_by.url}/{urls.segment(entry.key)}")

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        job = json.loads(body)
        pay = next(iter(each(job.get("payRangeDetails"))), None)
        return rows.posting(
            job.get("uuid"),
            job.get("name"),
            entry.url,
            location=rows.joined(each(job.get("workLocations"))),
            date=job.get("createdOn"),
            description=rows.fields(job.get("description"), "company", "role"),
            employment=rows.fields(job.get("employmentType"), "id", "label"),
            salary=salary(*rows.fields(pay, "rangeStart", "rangeEnd", "currency", "frequency")),
        )


def _read(row: Row) -> Posting | None:
    return rows.posting(
        row.get("uuid"),
        row.get("name"),
        row.get("url"),
        location=dig(row, "workLocation", "label"),
        department=dig(row, "department", "label"),
    )
