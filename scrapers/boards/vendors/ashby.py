"""Ashby: the whole board in one answer, where the customer has left the API on."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.pay import salary
from scrapers.posting import Posting, Salary, each

_PATHS = {"jobs.ashbyhq.com": "/(?!api/)", "api.ashbyhq.com": "/posting-api/job-board/"}


class Ashby(Board):
    name = "ashby"
    domains = ("ashbyhq.com",)
    api_optional = True

    def recognise(self, url: SplitResult) -> str | None:
        return urls.path_slug(url, _PATHS)

    def request(self, slug: str) -> Request:
        return Request(
            f"https://api.ashbyhq.com/posting-api/job-board/{slug}?includeCompensation=true"
        )

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        jobs = json.loads(body)["jobs"]
        return Page(rows.read_rows(jobs, _read, keep=lambda row: row.get("isListed") is not False))


def _read(row: Row) -> Posting | None:
    places = [row, *each(row.get("secondaryLocations"))]
    remote = rows.is_remote(row.get("workplaceType"))
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("jobUrl"),
        location=rows.names(places, "location"),
        remote=row.get("isRemote") if remote is None else remote,
        department=row.get("department") or row.get("team"),
        date=row.get("publishedAt"),
        description=[row.get("descriptionHtml") or row.get("descriptionPlain")],
        countries=rows.values(places, "address", "postalAddress", "addressCountry"),
        employment=[row.get("employmentType")],
        salary=_salary(row),
    )


def _salary(row: Row) -> Salary | None:
    if row.get("shouldDisplayCompensationOnJobPostings") is False:
        return None
    parts = each(dig(row, "compensation", "summaryComponents"))
    pay = next((part for part in parts if dig(part, "compensationType") == "Salary"), None)
    return salary(*rows.fields(pay, "minValue", "maxValue", "currencyCode", "interval"))
