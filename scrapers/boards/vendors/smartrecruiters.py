"""SmartRecruiters: a hundred postings a page."""

import json
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.pay import salary
from scrapers.posting import Posting, clean_text

PAGE_SIZE = 100
_HOSTED = "/(?:oneclick-ui/company/)?(?!oneclick-ui|my-applications|widgets/)"
_PATHS = {
    "jobs.smartrecruiters.com": _HOSTED,
    "careers.smartrecruiters.com": _HOSTED,
    "api.smartrecruiters.com": "/v1/companies/",
}


class SmartRecruiters(RecordBoard):
    name = "smartrecruiters"
    domains = ("smartrecruiters.com",)
    empty_when_unknown = True

    def recognise(self, url: SplitResult) -> str | None:
        return urls.path_slug(url, _PATHS)

    def request(self, slug: str, offset: int = 0) -> Request:
        return Request(
            f"https://api.smartrecruiters.com/v1/companies/{slug}/postings"
            f"?limit={PAGE_SIZE}&offset={offset}"
        )

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        postings = rows.read_rows(data["content"], lambda row: _read(slug, row))
        total, offset = rows.count(data.get("totalFound")), urls.query_value(request.url, "offset")
        return rows.offset_page(postings, total, int(offset), partial(self.request, slug))

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        return Request(f"{listed_by.url.partition('?')[0]}/{urls.segment(entry.key)}")

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        job = json.loads(body)
        return None if job.get("active") is False else _read(slug, job)


def _read(slug: str, row: Row) -> Posting | None:
    location = row.get("location")
    parts = (dig(row, "jobAd", "sections") or {}).values()  # Only a job's own record has them.
    return rows.posting(
        row.get("id"),
        row.get("name"),
        f"https://jobs.smartrecruiters.com/{slug}/{clean_text(row.get('id'))}",
        location=dig(location, "fullLocation")
        or rows.joined([dig(location, "city"), clean_text(dig(location, "country")).upper()], ", "),
        remote=dig(location, "remote"),
        department=dig(row, "department", "label"),
        date=row.get("releasedDate"),
        countries=[dig(location, "country")],
        employment=[dig(row, "typeOfEmployment", "label")],
        salary=salary(*rows.fields(row.get("compensation"), "min", "max", "currency", "period")),
        description=rows.sections(
            (dig(part, "title"), dig(part, "text")) for part in parts if dig(part, "text")
        ),
    )
