"""Eightfold: ten jobs a page, from whichever of its two APIs the company has.

A slug is a host name, with `?domain=` where the company's domain is known. Otherwise the first
request reads the domain from the careers page.
"""

import json
import re
from functools import partial
from urllib.parse import SplitResult, urljoin

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting, clean_text, each

PAGE_SIZE = 10
_DOMAIN = r"([\w.-]{1,100})"
_QUOTE = r"""(?:["']|&#34;|&quot;)"""


class Eightfold(SiteBoard, RecordBoard):
    name = "eightfold"
    domains = ("eightfold.ai",)
    markers = ("_EF_GROUP_ID", "pcsx-data")

    def recognise(self, url: SplitResult) -> str | None:
        if not re.match(r"/?$|/careers(?:/|$)|/api/(?:pcsx/search|apply/v2/jobs)$", url.path):
            return None
        domain = urls.first_group(f"{_DOMAIN}$", urls.query_value(url.geturl(), "domain"))
        # app.eightfold.ai serves many companies, which only the domain tells apart.
        if domain:
            return f"{url.hostname}?domain={domain}"
        return urls.subdomain(url, r"eightfold\.ai", "/careers") and url.hostname

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        domain = _domain_in(source)
        return domain and f"{urls.origin_slug(page)}?domain={domain}"

    def request(self, slug: str) -> Request:
        origin, _, domain = urls.slug_url(slug).partition("?domain=")
        return _first_search(origin, domain) if domain else Request(f"{origin}/careers")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        if "/api/" not in request.url:
            if not (domain := _domain_in(markup.LazyPage(markup.decode(body)))):
                raise ValueError("the page names no company")
            return Page([], next=_first_search(urljoin(request.url, "/").rstrip("/"), domain))
        answer = json.loads(body)
        data = answer["data"] if "/pcsx/" in request.url else answer
        return rows.offset_page(
            rows.read_rows(data["positions"], partial(_read, request.url)),
            rows.count(data.get("count")),
            int(urls.query_value(request.url, "start")),
            lambda start: Request(urls.with_query(request.url, start=start)),
            size=PAGE_SIZE,
        )

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        job, domain = urls.segment(entry.key), urls.query_value(listed_by.url, "domain")
        if "/pcsx/" in listed_by.url:
            path = f"/api/pcsx/position_details?position_id={job}&domain={domain}&hl=en"
        else:
            path = f"/api/apply/v2/jobs/{job}?domain={domain}"
        return Request(urljoin(listed_by.url, path))

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        answer = json.loads(body)
        return _read(entry.url, answer.get("data", answer) | {"positionUrl": entry.url})


def _domain_in(source: markup.LazyPage) -> str | None:
    """The company's domain, from a script's variable or else from the page's settings."""
    match = re.search(rf"_EF_GROUP_ID ?= ?{_QUOTE}{_DOMAIN}", source.html) or re.match(
        rf"\{{{_QUOTE}domain{_QUOTE}: ?{_QUOTE}{_DOMAIN}", markup.text(source.tree, "#pcsx-data")
    )
    return match[1] if match else None


def _first_search(origin: str, domain: str) -> Request:
    older = Request(f"{origin}/api/apply/v2/jobs?domain={domain}&start=0&num={PAGE_SIZE}")
    url = f"{origin}/api/pcsx/search?domain={domain}&query=&location=&start=0"
    return Request(url, fallback=older)


def _read(api: str, row: Row) -> Posting | None:
    link = clean_text(row.get("positionUrl") or row.get("canonicalPositionUrl"))
    standardized = each(row.get("standardizedLocations"))  # such as "Pune, MH, IN"
    return rows.posting(
        row.get("id"),
        row.get("name"),
        link and urljoin(api, link),
        location=rows.joined(each(row.get("locations"))) or row.get("location"),
        remote=rows.is_remote(row.get("workLocationOption") or row.get("work_location_option")),
        department=rows.joined(each(row.get("department"))),
        date=row.get("postedTs") or row.get("t_create"),
        countries=[clean_text(place).rpartition(",")[2] for place in standardized],
        description=[row.get("jobDescription") or row.get("job_description")],
    )
