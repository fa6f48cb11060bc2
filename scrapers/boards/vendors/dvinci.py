"""d.vinci: the whole board in one answer. A slug is a host name, with the address's language."""

import json
from collections import defaultdict
from urllib.parse import SplitResult, urljoin, urlsplit

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.pay import schema_salary
from scrapers.posting import Posting, clean_text, each

# `closingText` is left out: it is where the contact person is named.
_DESCRIPTION = ("introduction", "tasks", "profile", "weOffer")


class DVinci(SiteBoard):
    name = "dvinci"
    domains = ("dvinci-hr.com", "dvinci-easy.com", "dvinci.de")
    markers = ("DvinciData", "dvinciVersion")

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"dvinci-(?:hr|easy)\.com|dvinci\.de") and _slug(url)

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        return _slug(page)

    def request(self, slug: str) -> Request:
        return Request(urljoin(urls.slug_url(slug), "/jobPublication/list.json"))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        listed, wanted = json.loads(body), urlsplit(urls.slug_url(slug)).path.strip("/")
        # A translation is a row of its own, so each opening is read in one language only.
        languages: dict[object, set[str]] = defaultdict(set)
        for row in each(listed):
            languages[_opening(row)].add(clean_text(dig(row, "language")))

        def keep(row: Row) -> bool:
            offered = languages[_opening(row)]
            chosen = wanted if wanted in offered else min(offered)
            is_job = dig(row, "jobOpening", "type") != "UNSOLICITED"
            return is_job and clean_text(row.get("language")) == chosen

        return Page(rows.read_rows(listed, _read, keep))


def _slug(url: SplitResult) -> str:
    return urls.origin_slug(url) + (urls.first_group(r"(/[a-z]{2})(?:/|$)", url.path) or "")


def _opening(row: Row) -> object:
    return dig(row, "jobOpening", "id") or ("publication", dig(row, "id"))


def _read(row: Row) -> Posting | None:
    opening = row.get("jobOpening")
    department = dig(opening, "department")
    return rows.posting(
        row.get("id"),
        row.get("position"),
        row.get("jobPublicationURL"),
        location=rows.names(dig(opening, "locations"), "name") or dig(opening, "location"),
        department=dig(department, "name") or department,
        date=row.get("startDate") or dig(opening, "createdDate"),
        description=map(row.get, _DESCRIPTION),
        countries=rows.values(dig(opening, "locations"), "country", "isoA2"),
        employment=rows.values(dig(opening, "workingTimes"), "internalName"),
        salary=schema_salary(dig(opening, "salary")),
    )
