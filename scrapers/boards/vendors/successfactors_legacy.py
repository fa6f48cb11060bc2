"""The older SuccessFactors portal: the whole board as one XML feed. A slug is `host/company`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, parse_qsl

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Board, Page, Request
from scrapers.boards.urls import SLUG
from scrapers.posting import Posting, clean_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_HOST = r"career\d*\.(?:successfactors|sapsf)\.(?:com|eu)"
# The feed has tags without a name, "<>577</>", which no XML parser accepts.
_NAMELESS_TAG = rb"</?>"
# Each company names its own fields.
_PLACE_LABELS = ("city", "location", "state/province", "state", "country", "country/region")
_DEPARTMENT_LABELS = ("department", "function", "job function", "functional area")


class SuccessFactorsLegacy(Board):
    name = "successfactors_legacy"
    domains = ("successfactors.com", "successfactors.eu", "sapsf.com", "sapsf.eu")

    def recognise(self, url: SplitResult) -> str | None:
        query = dict(parse_qsl(url.query))
        company = urls.first_group(rf"({SLUG})$", query.get("company", ""))
        # A newer career site signs its applicants in here, and that link is no list.
        if not re.fullmatch(_HOST, url.hostname or "") or "loginFlowRequired" in query:
            return None
        return company and f"{url.hostname}/{company}"

    def request(self, slug: str) -> Request:
        return Request(f"{_portal(slug)}&career_ns=job_listing_summary&resultType=XML")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        root = markup.xml(re.sub(_NAMELESS_TAG, b"", body))
        return Page([_read(slug, job) for job in markup.xml_rows(root, "Job-Listing", "Job")])


def _portal(slug: str) -> str:
    host, company = slug.split("/")
    return f"https://{host}/career?company={company}"


def _read(slug: str, job: Element) -> Posting | None:
    number = clean_text(job.findtext("ReqId"))
    fields = {clean_text(pair.findtext("label")).lower(): pair.findtext("value") for pair in job}
    return rows.posting(
        number,
        job.findtext("JobTitle"),
        f"{_portal(slug)}&career_job_req_id={number}&career_ns=job_application",
        location=rows.place(fields, *_PLACE_LABELS) or job.findtext("Location"),
        remote=rows.is_remote(fields.get("work location")),
        department=job.findtext("Department") or rows.place(fields, *_DEPARTMENT_LABELS),
        description=[job.findtext("Job-Description")],
        countries=[fields.get("country") or fields.get("country/region")],
        employment=rows.fields(fields, "employment type", "job type"),
    )
