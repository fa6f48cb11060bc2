"""Homerun: the whole board as one Atom feed, without dates."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.pay import written_salary
from scrapers.posting import Posting

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


class Homerun(Board):
    name = "homerun"
    domains = ("homerun.co",)
    api_optional = True

    def recognise(self, url: SplitResult) -> str | None:
        if url.hostname == "feed.homerun.co":
            return urls.first_group(r"/([a-z0-9-]{1,100})(?:_atom_|/|$)", url.path)
        return None if url.hostname == "embed.homerun.co" else urls.subdomain(url, r"homerun\.co")

    def request(self, slug: str) -> Request:
        return Request(f"https://feed.homerun.co/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        return Page(list(map(_read, markup.xml_rows(markup.xml(body), "feed", "entry"))))


def _read(entry: Element) -> Posting | None:
    # Its period says "per year" for monthly pay too.
    pay = written_salary(entry.findtext("{*}salary_indication"))
    return rows.posting(
        entry.findtext("{*}id"),
        entry.findtext("{*}title"),
        markup.atom_link(entry, "alternate"),
        location=entry.findtext("{*}location/{*}name"),
        department=entry.findtext("{*}department/{*}name"),
        description=[entry.findtext("{*}description")],
        employment=[entry.findtext("{*}type/{*}name")],
        salary=pay and replace(pay, period=None),
    )
