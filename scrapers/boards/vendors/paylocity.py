"""Paylocity: the whole board as data in its hosted page. A slug is the company's GUID."""

from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting, clean_text

_JOBS = "https://recruiting.paylocity.com/recruiting/jobs"
_GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Paylocity(SiteBoard):
    name = "paylocity"
    domains = ("recruiting.paylocity.com",)

    def recognise(self, url: SplitResult) -> str | None:
        guid = urls.first_group(rf"/recruiting/jobs/(?:All|Details/\d+)/({_GUID})", url.path)
        return guid and guid.lower()

    def request(self, slug: str) -> Request:
        return Request(f"{_JOBS}/All/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        jobs = markup.json_after(r"window\.pageData ?=", markup.decode(body))["Jobs"]
        return Page(rows.read_rows(jobs, partial(_read, slug)))


def _read(slug: str, row: Row) -> Posting | None:
    where = rows.place(row.get("JobLocation"), "City", "State", "Country")
    return rows.posting(
        row.get("JobId"),
        row.get("JobTitle"),
        f"{_JOBS}/Details/{clean_text(row.get('JobId'))}/{slug}",
        location=where or row.get("LocationName"),
        remote=row.get("IsRemote"),
        department=row.get("HiringDepartment"),
        date=row.get("PublishedDate"),
        countries=[dig(row, "JobLocation", "Country")],
    )
