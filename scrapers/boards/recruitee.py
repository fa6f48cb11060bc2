"""Recruitee: the JSON API, or the XML feed where the API wants a token. A slug is a host name."""

import json
from typing import Any
from urllib.parse import SplitResult
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from scrapers.boards import base
from scrapers.boards.base import Board, Page, Request
from scrapers.postings.posting import Posting, clean_text, each, url_key


class Recruitee(Board):
    name = "recruitee"
    domains = ("recruitee.com",)
    assets = ("recruiteecdn.com",)

    def recognise(self, url: SplitResult) -> str | None:
        return base.subdomain(url, r"recruitee\.com") and url.hostname

    def request(self, slug: str) -> Request:
        origin = base.origin_of(slug)
        return Request(f"{origin}/api/offers/", fallback=Request(f"{origin}/api/feeds/offers.xml"))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        if not request.url.endswith(".xml"):
            return Page(base.read_rows(json.loads(body)["offers"], _read_offer))
        root = fromstring(body)
        if root.tag not in ("jobs", "offers") and root.find("jobs") is None:
            raise ValueError("it is not a Recruitee feed")
        return Page([_read_job(job) for job in (*root.iter("job"), *root.iter("offer"))])


def _read_offer(row: dict[str, Any]) -> Posting | None:
    places = (base.place(place, "city", "country") for place in each(row.get("locations")))
    return base.posting(
        row.get("id"),
        row.get("title"),
        row.get("careers_url"),
        location=base.joined(places) or row.get("location"),
        remote=row.get("remote"),
        department=row.get("department"),
        date=row.get("published_at"),
        description=[row.get("description"), row.get("requirements")],
    )


def _read_job(job: Element) -> Posting | None:
    text = job.findtext
    url = (text("url") or text("careers_url") or "").strip()
    places = [
        base.joined([place.findtext("city"), place.findtext("country")], ", ")
        for place in job.findall("locations/*") or [job]
    ]
    return base.posting(
        text("id") or text("reference") or url_key(url),
        text("title"),
        url,
        location=base.joined(places) or text("location"),
        remote={"true": True, "false": False}.get(clean_text(text("remote")).lower()),
        department=text("department"),
        date=text("published_at") or text("posted"),
        description=[text("description_requirements") or text("description"), text("requirements")],
    )
