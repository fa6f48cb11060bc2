"""Jibe, which is iCIMS's career site product: 100 jobs a page. A slug is a host name."""

import json
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.pay import salary
from scrapers.posting import Posting, clean_text

PAGE_SIZE = 100
_PAY = ("salary_min_value", "salary_max_value", "salary_currency", "salary_frequency")


class Jibe(SiteBoard):
    name = "jibe"
    domains = ("jibeapply.com",)
    markers = ("jibecdn.com",)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"jibeapply\.com", "/jobs") and url.hostname

    def request(self, slug: str, number: int = 1) -> Request:
        return Request(f"{urls.slug_url(slug)}/api/jobs?page={number}&limit={PAGE_SIZE}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data, number = json.loads(body), int(urls.query_value(request.url, "page"))
        postings = rows.read_rows(data["jobs"], partial(_read, urls.slug_url(slug)))
        total = rows.count(data.get("totalCount"))
        return rows.numbered_page(postings, total, number, self.request(slug, number + 1))


def _read(origin: str, row: Row) -> Posting | None:
    job = row.get("data")
    exact = dig(job, "salary_value")
    return rows.posting(
        dig(job, "slug"),
        dig(job, "title"),
        f"{origin}/jobs/{clean_text(dig(job, 'slug'))}",
        location=dig(job, "full_location") or rows.place(job, "city", "state", "country"),
        department=rows.names(dig(job, "categories"), "name"),
        date=dig(job, "posted_date"),
        description=[dig(job, "description")],
        countries=[dig(job, "country_code")],
        employment=[dig(job, "employment_type")],
        salary=salary(*rows.fields(job, *_PAY))
        or salary(exact, exact, *rows.fields(job, *_PAY[2:])),
    )
