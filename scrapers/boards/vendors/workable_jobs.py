"""A company on Workable's own job site, jobs.workable.com. A slug is the company's id there."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.posting import Posting

_PATHS = {"jobs.workable.com": r"(?:/[a-z]{2})?/(?:company|api/v1/companies)/"}


class WorkableJobs(Board):
    name = "workable_jobs"
    domains = ("jobs.workable.com",)
    api_optional = True

    def recognise(self, url: SplitResult) -> str | None:
        return urls.path_slug(url, _PATHS)

    def request(self, slug: str) -> Request:
        return Request(f"https://jobs.workable.com/api/v1/companies/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        token = data.get("nextPageToken")
        following = Request(urls.with_query(request.url, pageToken=token)) if token else None
        return Page(
            rows.read_rows(data["jobs"], _read), rows.count(data.get("totalSize")), following
        )


def _read(row: Row) -> Posting | None:
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("url"),
        location=rows.place(row.get("location"), "city", "countryName"),
        remote=rows.is_remote(row.get("workplace")),
        department=row.get("department"),
        date=row.get("created"),
        description=[row.get("description")],
        countries=[dig(row, "location", "countryName")],
        employment=[row.get("employmentType")],
    )
