"""Teamtailor: a JSON feed that names its next page. A slug is a host name."""

import json
from urllib.parse import SplitResult, urljoin

from scrapers.boards import rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.pay import schema_salary
from scrapers.posting import Posting, each


class Teamtailor(Board):
    name = "teamtailor"
    domains = ("teamtailor.com",)
    assets = ("teamtailor-cdn.com",)
    passing_statuses = (400,)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"(?:na\.)?teamtailor\.com", "/jobs") and url.hostname

    def request(self, slug: str) -> Request:
        return Request(f"{urls.slug_url(slug)}/jobs.json")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        following = data.get("next_url")
        return Page(
            rows.read_rows(data["items"], _read),
            next=Request(urljoin(request.url, following)) if following else None,
        )


def _read(row: Row) -> Posting | None:
    details = row.get("_jobposting")
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("url"),
        location=rows.joined(
            rows.place(dig(place, "address"), "addressLocality", "addressCountry")
            for place in each(dig(details, "jobLocation"))
        ),
        remote=dig(details, "jobLocationType") == "TELECOMMUTE" or None,
        date=row.get("date_published"),
        description=[row.get("content_html")],
        countries=rows.values(dig(details, "jobLocation"), "address", "addressCountry"),
        employment=each(dig(details, "employmentType")),
        salary=schema_salary(dig(details, "baseSalary")),
    )
