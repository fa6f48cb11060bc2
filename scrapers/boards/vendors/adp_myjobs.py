"""ADP MyJobs: 100 jobs a page, after a request for the career site's visitor token."""

import json
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting, clean_text, each

PAGE_SIZE = 100
_ORIGIN = "https://myjobs.adp.com"
_SITES = "/public/staffing/v1/career-site"
_SEARCH = (
    "https://my.adp.com/myadp_prefix/mycareer/public/staffing/v1/job-requisitions"
    "/apply-custom-filters?$orderby=postingDate%20desc&$select=reqId,jobTitle,publishedJobTitle,"
    "jobDescription,jobQualifications,postingDate,requisitionLocations,workLevelCode"
)


class ADPMyJobs(SiteBoard):
    name = "adp_myjobs"
    domains = ("myjobs.adp.com",)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.first_group(rf"(?:{_SITES})?/([\w-]{{1,100}})(?:/cx(?:/|$)|/?$)", url.path)

    def request(self, slug: str) -> Request:
        return Request(f"{_ORIGIN}{_SITES}/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data = json.loads(body)
        if not request.headers:
            if data.get("active") is False:
                raise ValueError("the career site is switched off")
            headers = {"myjobstoken": data["myJobsToken"], "orgoid": data["orgoid"]}
            headers |= {"rolecode": "manager", "Origin": _ORIGIN, "Referer": f"{_ORIGIN}/"}
            return Page([], next=_search(headers, 0))
        postings = rows.read_rows(data["jobRequisitions"], partial(_read, slug))
        total, offset = rows.count(data.get("count")), int(urls.query_value(request.url, "$skip"))
        return rows.offset_page(postings, total, offset, partial(_search, request.headers))


def _search(headers: dict[str, str], offset: int) -> Request:
    return Request(f"{_SEARCH}&$top={PAGE_SIZE}&$skip={offset}", headers=headers)


def _read(slug: str, row: Row) -> Posting | None:
    addresses = (dig(place, "address") for place in each(row.get("requisitionLocations")))
    return rows.posting(
        row.get("reqId"),
        row.get("publishedJobTitle") or row.get("jobTitle"),
        f"{_ORIGIN}/{slug}/cx/job/{clean_text(row.get('reqId'))}",
        location=rows.joined(map(_place, addresses)),
        date=row.get("postingDate"),
        description=[row.get("jobDescription"), row.get("jobQualifications")],
        countries=rows.values(row.get("requisitionLocations"), "address", "country", "codeValue"),
        employment=[row.get("workLevelCode")],
    )


def _place(address: object) -> str:
    region = dig(address, "countrySubdivisionLevel1", "codeValue")
    return rows.joined(
        [dig(address, "cityName"), region, dig(address, "country", "longName")], ", "
    )
