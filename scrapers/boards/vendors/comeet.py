"""Comeet: the whole board in its hosted page, or from the API with the token in a page's embed.

A slug is the address of that page, so the token is read afresh each time and is never stored. A
job has a row, an id and a link for each of its places, and each is a posting.
"""

import json
import re
from itertools import islice
from urllib.parse import SplitResult, urlencode

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.boards.urls import SLUG
from scrapers.posting import Posting, each

_API = "https://www.comeet.co/careers-api/2.0/company"
_UID = r"[0-9A-F]{2}\.[0-9A-F]{3}"
_SETTINGS = r"COMEET\.init ?\(|comeetvar ?=|COMPANY_DATA ?="
# The settings are JavaScript, and not always JSON.
_VALUE = r"""["']?\s{0,9}:\s{0,9}["']"""


class Comeet(SiteBoard):
    name = "comeet"
    domains = ("comeet.com", "comeet.co")
    markers = ("COMEET.init", "comeetvar")

    def recognise(self, url: SplitResult) -> str | None:
        path = urls.first_group(rf"(/jobs/{SLUG}/{_UID})(?:/|$)", url.path)
        return path and f"www.comeet.com{path}"

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        query = urlencode(urls.search_parameters(page))
        return (
            f"{urls.origin_slug(page)}{page.path}?{query}".rstrip("?")
            if _api_request(source.html)
            else None
        )

    def request(self, slug: str) -> Request:
        return Request(urls.slug_url(slug))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        if request.params:
            return Page(rows.read_rows(json.loads(body), _read))
        html = markup.decode(body)
        try:
            positions = markup.json_after("COMPANY_POSITIONS_DATA ?=", html)
        except ValueError:
            if not (following := _api_request(html)):
                raise
            return Page([], next=following)
        return Page(rows.read_rows(positions, _read))


def _api_request(html: str) -> Request | None:
    for start in islice(re.finditer(_SETTINGS, html), 5):
        settings = html[start.end() : start.end() + 20_000]
        token = re.search(rf"token{_VALUE}([\w-]{{1,200}})", settings)
        uid = re.search(rf"(?:company|comeet)[-_]uid{_VALUE}({_UID})", settings, re.IGNORECASE)
        if token and uid:
            return Request(f"{_API}/{uid[1]}/positions?details=true", params={"token": token[1]})
    return None


def _read(row: Row) -> Posting | None:
    parts = each(row.get("details") or dig(row, "custom_fields", "details"))
    return rows.posting(
        row.get("uid"),
        row.get("name"),
        row.get("url_active_page") or row.get("url_comeet_hosted_page"),
        location=rows.place(row.get("location"), "city", "state", "country")
        or dig(row, "location", "name"),
        remote=rows.is_remote(row.get("workplace_type")),
        department=row.get("department"),
        description=rows.sections((dig(part, "name"), dig(part, "value")) for part in parts),
        countries=[dig(row, "location", "country")],
        employment=[row.get("employment_type")],
    )
