"""Workable: the widget's whole list, or the paged API where the widget is refused."""

import json
from dataclasses import replace
from typing import Any
from urllib.parse import SplitResult

from scrapers.boards import base
from scrapers.boards.base import SLUG, Board, Page, Request
from scrapers.postings.posting import Posting, clean_text, each

_API = "https://apply.workable.com/api"


class Workable(Board):
    name = "workable"
    domains = ("workable.com",)

    def recognise(self, url: SplitResult) -> str | None:
        account = rf"/api/(?:v\d/)?(?:widget/)?accounts/({SLUG})(?:/|$)"
        if slug := base.first_group(account, url.path):
            return slug
        if url.hostname == "apply.workable.com":
            return base.first_group(rf"/(?!(?:j|api|oops)(?:/|$))({SLUG})(?:/|$)", url.path)
        return None

    def request(self, slug: str) -> Request:
        paged = Request(f"{_API}/v3/accounts/{slug}/jobs", {"query": ""})
        return Request(f"{_API}/v1/widget/accounts/{slug}?details=true", fallback=paged)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        if request.json is None:
            return Page(_merge_places(base.read_rows(data["jobs"], _read)))
        token = data.get("nextPage")
        following = Request(request.url, {"query": "", "token": token}) if token else None
        rows = base.read_rows(data["results"], _read)
        return Page(rows, base.count(data.get("total")), following)


def _read(row: dict[str, Any]) -> Posting | None:
    places = each(row.get("locations")) or [row.get("location") or row]
    return base.posting(
        row.get("shortcode"),
        row.get("title"),
        f"https://apply.workable.com/j/{clean_text(row.get('shortcode'))}",
        location=base.joined(base.place(place, "city", "country") for place in places),
        remote=row.get("telecommuting", row.get("remote")),
        department=base.joined(each(row.get("department"))),
        date=row.get("published_on") or row.get("published"),
        description=[row.get("description")],
    )


def _merge_places(rows: list[Posting | None]) -> list[Posting | None]:
    """The widget repeats a posting for each of its places."""
    merged: dict[str, Posting] = {}
    for row in filter(None, rows):
        first = merged.setdefault(row.key, row)
        places = f"{first.location or ''}; {row.location or ''}".split("; ")
        merged[row.key] = replace(first, location=base.joined(places) or None)
    return [*merged.values(), *(row for row in rows if row is None)]
