"""Oracle Recruiting Cloud: 200 jobs a page. A slug is the career site's address.

The first request reads the site's page, for the site number. It can differ from the name in the
address, and the API answers a wrong number with an empty list.
"""

import json
import re
from functools import partial
from urllib.parse import SplitResult, urljoin

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting, clean_text, each

PAGE_SIZE = 200
MOST_POSTINGS = 10_000  # past this offset, the API reports an empty board
_API = "/hcmRestApi/resources/latest/recruitingCEJobRequisitions"
_RECORDS = "/hcmRestApi/resources/latest/recruitingCEJobRequisitionDetails"
# Only a job's own record has these.
_DESCRIPTION = (
    "ExternalDescriptionStr",
    "ExternalResponsibilitiesStr",
    "ExternalQualificationsStr",
)
_SITE = r"((?:/hcmUI/CandidateExperience)?/[a-z]{2}(?:-\w{2,4})?/sites/[\w.-]{1,100})(?:/|$)"


class Oracle(SiteBoard, RecordBoard):
    name = "oracle"
    domains = ("oraclecloud.com",)
    markers = ("data-sitenumber",)

    def recognise(self, url: SplitResult) -> str | None:
        site = urls.first_group(_SITE, url.path)
        return site and f"{url.hostname}{site}"

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        base = source.attribute("[data-sitenumber]", "href")
        site = urls.first_group(rf"(?:https?://[^/]+)?{_SITE}", base)
        site = site or urls.first_group(_SITE, page.path)
        return site and f"{urls.origin_slug(page)}{site}"

    def follows(self, url: str, location: str) -> bool:
        # A company's own host name serves the site without the /hcmUI prefix.
        return super().follows(re.sub(r"/hcmUI/.*/sites/", "/sites/", url), location)

    def request(self, slug: str) -> Request:
        return Request(urls.slug_url(slug))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        finder = re.search(r"siteNumber=(\w+),limit=\d+,offset=(\d+)", request.url)
        if not finder:
            return Page([], next=_first_search(slug, request.url, markup.decode(body)))
        found = json.loads(body)["items"][0]
        total = rows.count(found.get("TotalJobsCount"))
        listed = found.get("requisitionList", [] if total == 0 else None)
        postings = rows.read_rows(listed, partial(_read, urls.slug_url(slug)))
        following = partial(_search, slug, request.url, finder[1])
        return rows.offset_page(postings, total, int(finder[2]), following, cap=MOST_POSTINGS)

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        site_number = urls.first_group(r".*siteNumber=(\w+)", listed_by.url)
        finder = f"ById;Id=%22{urls.segment(entry.key)}%22,siteNumber={site_number}"
        url = f"{urljoin(listed_by.url, _RECORDS)}?onlyData=true&expand=all&finder={finder}"
        return Request(url, headers=listed_by.headers)

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        return _read(urls.slug_url(slug), json.loads(body)["items"][0])


def _first_search(slug: str, url: str, html: str) -> Request:
    source = markup.LazyPage(html)
    number, api = (
        source.attribute("[data-sitenumber]", name)
        for name in ("data-sitenumber", "data-apibaseurl")
    )
    if not re.fullmatch(r"\w+", number):
        raise ValueError("the page has no site number")
    return _search(slug, api.removesuffix(":443") or url, number, 0)


def _search(slug: str, host_url: str, site_number: str, offset: int) -> Request:
    limit = min(PAGE_SIZE, MOST_POSTINGS - offset)
    return Request(
        f"{urljoin(host_url, _API)}?onlyData=true&expand=requisitionList.secondaryLocations"
        f"&finder=findReqs;siteNumber={site_number},limit={limit},offset={offset}",
        headers={"Ora-Irc-Language": slug.split("/")[-3]},
    )


def _read(site: str, row: Row) -> Posting | None:
    elsewhere = (dig(place, "Name") for place in each(row.get("secondaryLocations")))
    return rows.posting(
        row.get("Id"),
        row.get("Title"),
        f"{site}/job/{clean_text(row.get('Id'))}",
        location=rows.joined([row.get("PrimaryLocation"), *elsewhere]),
        remote=rows.is_remote(clean_text(row.get("WorkplaceTypeCode")).removeprefix("ORA_")),
        department=row.get("Department") or row.get("JobFunction"),
        date=row.get("PostedDate"),
        countries=[
            row.get("PrimaryLocationCountry"),
            *rows.values(row.get("secondaryLocations"), "CountryCode"),
        ],
        employment=[row.get("JobSchedule")],
        description=rows.fields(row, *_DESCRIPTION),
    )
