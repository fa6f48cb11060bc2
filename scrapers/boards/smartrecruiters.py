"""SmartRecruiters: a hundred postings a page."""

import json
from typing import Any
from urllib.parse import SplitResult, parse_qs, urlsplit

from scrapers.boards import base
from scrapers.boards.base import SLUG, Board, Page, Request, dig
from scrapers.postings.posting import Posting, clean_text

PAGE_SIZE = 100
_HOSTED = "/(?:oneclick-ui/company/)?(?!oneclick-ui|my-applications|widgets/)"
_PATHS = {"jobs": _HOSTED, "careers": _HOSTED, "api": "/v1/companies/"}


class SmartRecruiters(Board):
    name = "smartrecruiters"
    domains = ("smartrecruiters.com",)
    empty_when_unknown = True

    def recognise(self, url: SplitResult) -> str | None:
        prefix = _PATHS.get((url.hostname or "").removesuffix(".smartrecruiters.com"))
        return prefix and base.first_group(rf"{prefix}({SLUG})(?:/|$)", url.path)

    def request(self, slug: str, offset: int = 0) -> Request:
        return Request(
            f"https://api.smartrecruiters.com/v1/companies/{slug}/postings"
            f"?limit={PAGE_SIZE}&offset={offset}"
        )

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        rows = base.read_rows(data["content"], lambda row: _read(slug, row))
        offset = int(parse_qs(urlsplit(request.url).query)["offset"][0]) + len(rows)
        return Page(rows, base.count(data.get("totalFound")), self.request(slug, offset))


def _read(slug: str, row: dict[str, Any]) -> Posting | None:
    location = row.get("location")
    return base.posting(
        row.get("id"),
        row.get("name"),
        f"https://jobs.smartrecruiters.com/{slug}/{clean_text(row.get('id'))}",
        location=dig(location, "fullLocation")
        or base.joined([dig(location, "city"), clean_text(dig(location, "country")).upper()], ", "),
        remote=dig(location, "remote"),
        department=dig(row, "department", "label"),
        date=row.get("releasedDate"),
    )
