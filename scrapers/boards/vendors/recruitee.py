"""Recruitee: the JSON API, or the XML feed where the API wants a token. A slug is a host name."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.rows import Row
from scrapers.pay import salary
from scrapers.posting import Posting, clean_text, url_key

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_PAY = ("min", "max", "currency", "period")


class Recruitee(Board):
    name = "recruitee"
    domains = ("recruitee.com",)
    assets = ("recruiteecdn.com",)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"recruitee\.com", "/o/|/api/offers") and url.hostname

    def request(self, slug: str) -> Request:
        origin = urls.slug_url(slug)
        return Request(f"{origin}/api/offers/", fallback=Request(f"{origin}/api/feeds/offers.xml"))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        if not request.url.endswith(".xml"):
            return Page(rows.read_rows(json.loads(body)["offers"], _read_offer))
        root = markup.xml(body)
        if root.tag not in ("jobs", "offers") and root.find("jobs") is None:
            raise ValueError("it is not a Recruitee feed")
        return Page([_read_job(job) for job in (*root.iter("job"), *root.iter("offer"))])


def _read_offer(row: Row) -> Posting | None:
    return rows.posting(
        row.get("id"),
        row.get("title"),
        row.get("careers_url"),
        location=rows.places(row.get("locations"), "city", "country") or row.get("location"),
        remote=row.get("remote"),
        department=row.get("department"),
        date=row.get("published_at"),
        description=[row.get("description"), row.get("requirements")],
        countries=rows.values(row.get("locations") or row, "country_code"),
        employment=[row.get("employment_type_code")],
        salary=salary(*rows.fields(row.get("salary"), *_PAY)),
    )


def _read_job(job: Element) -> Posting | None:
    text = job.findtext
    url = (text("url") or text("careers_url") or "").strip()
    places = [
        rows.joined([place.findtext("city"), place.findtext("country")], ", ")
        for place in job.findall("locations/*") or [job]
    ]
    return rows.posting(
        text("id") or text("reference") or url_key(url),
        text("title"),
        url,
        location=rows.joined(places) or text("location"),
        remote={"true": True, "false": False}.get(clean_text(text("remote")).lower()),
        department=text("department"),
        date=text("published_at") or text("posted"),
        description=[text("description_requirements") or text("description"), text("requirements")],
        countries=[
            place.findtext("country_code") or place.findtext("country")
            for place in job.findall("locations/*") or [job]
        ],
        employment=[text("employment_type_code") or text("contract_type")],
        salary=salary(*(text(f"salary/{name}") for name in _PAY)),
    )
