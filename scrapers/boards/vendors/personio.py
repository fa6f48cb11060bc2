"""Personio: the whole board as one XML feed. A slug is the host name."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.pay import salary
from scrapers.posting import Posting, clean_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_PAY = ("min", "max", "currencyCode", "type")


class Personio(Board):
    name = "personio"
    domains = ("personio.de", "personio.com")
    api_optional = True

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"jobs\.personio\.(?:de|com)", board_path="") and url.hostname

    def request(self, slug: str) -> Request:
        # Asking for a language empties the descriptions of jobs written in another.
        return Request(f"https://{slug}/xml")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        positions = markup.xml_rows(markup.xml(body), "workzag-jobs", "position")
        return Page([_read(slug, position) for position in positions])


def _read(host: str, position: Element) -> Posting | None:
    number = clean_text(position.findtext("id"))
    parts = position.iterfind("jobDescriptions/jobDescription")
    return rows.posting(
        number,
        position.findtext("name"),
        f"https://{host}/job/{number}",
        location=rows.joined(office.text for office in position.iter("office")),
        department=position.findtext("department"),
        date=position.findtext("createdAt"),
        description=rows.sections(
            (part.findtext("name"), part.findtext("value")) for part in parts
        ),
        employment=[position.findtext("employmentType"), position.findtext("schedule")],
        salary=salary(*(position.findtext(f"salaryInformation/{name}") for name in _PAY)),
    )
