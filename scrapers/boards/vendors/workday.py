"""Workday: twenty postings a page. A slug is `host/tenant/site`."""

import json
import re
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.boards.urls import SLUG
from scrapers.posting import Posting, clean_text, each

PAGE_SIZE = 20  # a larger one is refused
_HOST = r"(?:([\w-]+)\.)?wd\d+\.myworkday(?:jobs|site)\.com"
_LOCALE = r"/[a-z]{2}-(?:[A-Za-z]{2}|Han[st]|419)(?=/|$)"
# A site can be called `us`, so two letters are a language only if a site's name follows.
_LANGUAGE = r"/[a-z]{2}(?=/(?!job/|details/)\w)"
_TENANT_AND_SITE = rf"/(?:wday/cxs|recruiting)/(?!job/|details/)({SLUG})/({SLUG})(?:/|$)"
_SITE = r"/(?!wday/)([\w-]{1,100})(?:/|$)"
# The list gives only a count, "3 Locations", for a posting with several places.
_PLACE_COUNT = r"\d+ \w+"


class Workday(RecordBoard):
    name = "workday"
    domains = ("myworkdayjobs.com", "myworkdaysite.com")
    passing_statuses = (303,)
    total_cap = 2000

    def recognise(self, url: SplitResult) -> str | None:
        host = re.fullmatch(_HOST, url.hostname or "")
        if not host:
            return None
        path = re.sub(rf"^(?:{_LANGUAGE})?(?:{_LOCALE})?", "", url.path)
        if match := re.match(_TENANT_AND_SITE, path):
            return f"{host[0]}/{match[1]}/{match[2]}"
        if host[1] and (match := re.match(_SITE, path)):
            return f"{host[0]}/{host[1]}/{match[1]}"
        return None

    def request(self, slug: str) -> Request:
        host, tenant, site = slug.split("/")
        # A host name can't hold "_", so the tenant osv_acme has the host osv-acme.
        url, as_spelled = (
            f"https://{host}/wday/cxs/{name}/{site}/jobs"
            for name in (tenant.replace("-", "_"), tenant)
        )
        return Request(url, _search(0), Request(as_spelled, _search(0)) if "-" in tenant else None)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        host, tenant, site = slug.split("/")
        root = f"recruiting/{tenant}/{site}" if host.endswith("myworkdaysite.com") else site
        data = json.loads(body)
        listed = data["jobPostings"]
        offset = dig(request.json, "offset")
        postings = rows.read_rows(listed, partial(_read, f"https://{host}/{root}"), keep=_is_job)
        # If Workday renamed its fields, every row would pass for a stub, and the board for empty.
        if not (offset or postings) and any(set(row) != {"bulletFields"} for row in listed):
            raise ValueError("none of its rows has a title or a link")
        # Later pages may report a total of 0, so they can't say where the list ends.
        following = Request(request.url, _search(offset + len(listed)))
        total, skipped = rows.count(data.get("total")), len(listed) - len(postings)
        return Page(postings, total, following if listed else None, skipped)

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        host, _, site = slug.split("/")
        path = re.sub(
            rf"^https://{re.escape(host)}/(?:recruiting/[^/]+/)?{re.escape(site)}", "", entry.url
        )
        return Request(listed_by.url.removesuffix("/jobs") + path)

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        job = json.loads(body)["jobPostingInfo"]
        country = dig(job, "jobRequisitionLocation", "country", "alpha2Code")
        return rows.posting(
            entry.key,
            job.get("title"),
            entry.url,
            location=rows.joined([job.get("location"), *each(job.get("additionalLocations"))]),
            remote=rows.is_remote(job.get("remoteType")),
            date=job.get("startDate"),
            description=[job.get("jobDescription")],
            countries=[country or dig(job, "country", "descriptor")],
            employment=[job.get("timeType")],
        )


def _search(offset: int) -> dict[str, object]:
    return {"appliedFacets": {}, "limit": PAGE_SIZE, "offset": offset, "searchText": ""}


def _is_job(row: Row) -> bool:
    """Workday lists and counts some stubs: rows with neither a title nor a link."""
    return bool(row.get("title") or row.get("externalPath"))


def _read(root: str, row: Row) -> Posting | None:
    path = clean_text(row.get("externalPath"))
    location = clean_text(row.get("locationsText"))
    if re.fullmatch(_PLACE_COUNT, location) and (main := urls.first_group("/job/([^/]+)/", path)):
        location = f"{re.sub('-+', ' ', main)} ({location})"
    # The path spells out the place and the title, which get edited; the requisition id ends it.
    requisition = path.rpartition("/")[2].partition("_")[2]
    return rows.posting(
        requisition or path,
        row.get("title"),
        root + path,
        location=location,
        remote=rows.is_remote(row.get("remoteType")),
        employment=[row.get("timeType")],
    )
