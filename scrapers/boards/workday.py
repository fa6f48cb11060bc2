"""Workday: twenty postings a page. A slug is `host/tenant/site`."""

import json
import re
from typing import Any
from urllib.parse import SplitResult

from scrapers.boards import base
from scrapers.boards.base import SLUG, Board, Page, Request
from scrapers.postings.posting import Posting, clean_text

PAGE_SIZE = 20  # a larger one is refused
_LOCALE = r"(?:/[a-z]{2}-[A-Za-z]{2})?+"
_TENANT_AND_SITE = re.compile(rf"(?:/wday/cxs|{_LOCALE}/recruiting)/({SLUG})/({SLUG})(?:/|$)")
_SITE = re.compile(rf"(?:/[a-z]{{2}}(?=/(?!job/)\w))?{_LOCALE}/(?!wday/)([\w-]{{1,100}})(?:/|$)")
_HOST = re.compile(r"(?:([\w-]+)\.)?wd\d+\.myworkday(?:jobs|site)\.com")
# The list gives only a count for a posting with several places.
_PLACE_COUNT = re.compile(r"\d+ \w+")


class Workday(Board):
    name = "workday"
    domains = ("myworkdayjobs.com", "myworkdaysite.com")
    passing_statuses = (303,)
    total_cap = 2000

    def recognise(self, url: SplitResult) -> str | None:
        host = _HOST.fullmatch(url.hostname or "")
        if not host:
            return None
        if match := _TENANT_AND_SITE.match(url.path):
            return f"{host[0]}/{match[1]}/{match[2]}"
        if host[1] and (match := _SITE.match(url.path)):
            return f"{host[0]}/{host[1]}/{match[1]}"
        return None

    def request(self, slug: str, offset: int = 0) -> Request:
        host, tenant, site = slug.split("/")
        search = {"appliedFacets": {}, "limit": PAGE_SIZE, "offset": offset, "searchText": ""}
        return Request(f"https://{host}/wday/cxs/{tenant}/{site}/jobs", search)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        host, tenant, site = slug.split("/")
        root = f"recruiting/{tenant}/{site}" if host.endswith("myworkdaysite.com") else site
        data = json.loads(body)
        rows = base.read_rows(data["jobPostings"], lambda row: _read(f"https://{host}/{root}", row))
        # Later pages may report a total of 0, so they can't say where the list ends.
        following = self.request(slug, base.dig(request.json, "offset") + len(rows))
        return Page(rows, base.count(data.get("total")), following)


def _read(root: str, row: dict[str, Any]) -> Posting | None:
    path = clean_text(row.get("externalPath"))
    location = clean_text(row.get("locationsText"))
    if _PLACE_COUNT.fullmatch(location) and (main := base.first_group("/job/([^/]+)/", path)):
        location = f"{re.sub('-+', ' ', main)} ({location})"
    # The path spells out the place and the title, which get edited; the requisition id ends it.
    requisition = path.rpartition("/")[2].partition("_")[2]
    return base.posting(
        requisition or path,
        row.get("title"),
        root + path,
        location=location,
        remote=base.is_remote(row.get("remoteType")),
    )
