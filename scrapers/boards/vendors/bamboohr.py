"""BambooHR: the whole board in one answer, without dates or descriptions."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.pay import written_salary
from scrapers.posting import Posting, clean_text

_REMOTE_BY_LOCATION_TYPE = {"0": False, "1": True, "2": False}


class BambooHR(RecordBoard):
    name = "bamboohr"
    domains = ("bamboohr.com",)

    def recognise(self, url: SplitResult) -> str | None:
        # The same host serves the staff's login, and a link to that is no job board.
        if url.path.strip("/") and not url.path.startswith(("/careers", "/jobs", "/js/")):
            return None
        return urls.subdomain(url, r"bamboohr\.com", "/careers|/jobs")

    def request(self, slug: str) -> Request:
        return Request(f"https://{slug}.bamboohr.com/careers/list")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        postings = rows.read_rows(data["result"], lambda row: _read(slug, row))
        return Page(postings, rows.count(dig(data, "meta", "totalCount")))

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        return Request(f"https://{slug}.bamboohr.com/careers/{urls.segment(entry.key)}/detail")

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        return _read(slug, json.loads(body)["result"]["jobOpening"] | {"id": entry.key})


def _read(slug: str, row: Row) -> Posting | None:
    return rows.posting(
        row.get("id"),
        row.get("jobOpeningName"),
        f"https://{slug}.bamboohr.com/careers/{clean_text(row.get('id'))}",
        location=rows.place(row.get("location"), "city", "state")
        or rows.place(row.get("atsLocation"), "city", "state", "province", "country"),
        remote=_REMOTE_BY_LOCATION_TYPE.get(
            clean_text(row.get("locationType")), row.get("isRemote")
        ),
        department=row.get("departmentLabel"),
        countries=[dig(row, "location", "addressCountry") or dig(row, "atsLocation", "country")],
        employment=[row.get("employmentStatusLabel")],
        salary=written_salary(row.get("compensation")),
        date=row.get("datePosted"),
        description=[row.get("description")],
    )
