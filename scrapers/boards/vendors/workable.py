"""Workable: the widget's whole list, or the paged API where the widget is refused."""

import json
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.boards.urls import SLUG
from scrapers.posting import Posting, clean_text, each

_API = "https://apply.workable.com/api"


class Workable(RecordBoard):
    name = "workable"
    domains = ("workable.com",)

    def recognise(self, url: SplitResult) -> str | None:
        account = rf"/api/(?:v\d/)?(?:widget/)?accounts/({SLUG})(?:/|$)"
        if slug := urls.first_group(account, url.path):
            return slug
        if url.hostname == "apply.workable.com":
            return urls.first_group(rf"/(?!(?:j|api|oops)(?:/|$))({SLUG})(?:/|$)", url.path)
        return None

    def request(self, slug: str) -> Request:
        paged = Request(f"{_API}/v3/accounts/{slug}/jobs", {"query": ""})
        return Request(f"{_API}/v1/widget/accounts/{slug}?details=true", fallback=paged)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        if request.json is None:
            # The widget repeats a job for each of its places.
            return Page(rows.merge_places(rows.read_rows(data["jobs"], _read)))
        token = data.get("nextPage")
        following = Request(request.url, {"query": "", "token": token}) if token else None
        postings = rows.read_rows(data["results"], _read)
        return Page(postings, rows.count(data.get("total")), following)

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        return Request(f"{_API}/v2/accounts/{slug}/jobs/{urls.segment(entry.key)}")

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        return _read(json.loads(body))


def _read(row: Row) -> Posting | None:
    places = each(row.get("locations")) or [row.get("location") or row]
    return rows.posting(
        row.get("shortcode"),
        row.get("title"),
        f"https://apply.workable.com/j/{clean_text(row.get('shortcode'))}",
        location=rows.places(places, "city", "country"),
        remote=row.get("telecommuting", row.get("remote")),
        department=rows.joined(each(row.get("department"))),
        date=row.get("published_on") or row.get("published"),
        description=rows.fields(row, "description", "requirements", "benefits"),
        countries=[dig(place, "countryCode") or dig(place, "country") for place in places],
        employment=[row.get("employment_type") or row.get("type")],
    )
