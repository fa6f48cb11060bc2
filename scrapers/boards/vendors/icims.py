"""iCIMS: HTML pages of 20 or 50 jobs. A slug is a host name, with the search's filters."""

import re
from urllib.parse import SplitResult, urlencode

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.markup import JobLink
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting

SMALLEST_PAGE = 20
_FILTER = r"search(?!Relation)"
_CARD = "li.iCIMS_JobCardItem"
_JOB_ID = r"/jobs/(\d+)/[^?]*job/?\?"


class ICIMS(SiteBoard):
    name = "icims"
    domains = ("icims.com",)
    markers = ("iCIMS_JobsTable", "iCIMS_JobCardItem", "icims_content_iframe")

    def recognise(self, url: SplitResult) -> str | None:
        is_portal = re.match(r"/?$|/jobs(?:/|$)", url.path)
        return _slug(url) if is_portal and urls.subdomain(url, r"icims\.com", "/jobs") else None

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        # A frame from icims.com is recognised by its address.
        return None if ".icims.com/jobs" in source.html else _slug(page)

    def request(self, slug: str, number: int = 0) -> Request:
        origin, _, filters = urls.slug_url(slug).partition("?")
        url = f"{origin}/jobs/search?{filters}"
        return Request(urls.with_query(url, ss=1, pr=number, in_iframe=1))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        page, number = markup.tree(body), int(urls.query_value(request.url, "pr") or 0)
        links = markup.job_links(page, request.url, 'a[href*="/jobs/"]', _JOB_ID)
        # An internal portal answers 200 with a login page, which has neither jobs nor these words.
        if not links and not (number == 0 and markup.says_no_jobs(page)):
            raise ValueError("it has neither jobs nor the notice that there are none")
        postings = [*map(_read, links), *markup.unreadable_rows(page, request.url, _CARD, _JOB_ID)]
        headers = (markup.numbers(markup.text_of(h)) for h in page.css(".iCIMS_SubHeader_Jobs"))
        # "Page 1 of 3", in any language.
        shown, page_count = next((sorted(h) for h in headers if len(h) == 2), [number + 1, 0])
        if links and shown != number + 1:
            raise ValueError(f"it is page {shown}, and not page {number + 1}")
        if links and (page.css_first("link[rel=next]") or number + 1 < page_count):
            return Page(postings, next=self.request(slug, number + 1))
        if not page_count and len(links) >= SMALLEST_PAGE:
            return Page(postings, incomplete="the board does not say whether this page is its last")
        return Page(postings)

    def job_page(self, url: str) -> str:
        return urls.with_query(url, in_iframe=1)


def _slug(url: SplitResult) -> str:
    filters = [pair for pair in urls.search_parameters(url) if re.match(_FILTER, pair[0])]
    return f"{urls.origin_slug(url)}?{urlencode(filters)}".rstrip("?")


def _read(link: JobLink) -> Posting | None:
    fields = {}
    for field in link.card.css(".header, .iCIMS_JobHeaderTag"):
        label = markup.text(field, ".field-label, dt")
        fields[label.lower()] = markup.text_of(field).removeprefix(label).strip()
    return rows.posting(
        link.key,
        markup.text(link.anchor, "h2, h3") or markup.text_of(link.anchor),
        link.url.partition("?")[0],
        location=rows.joined(value for label, value in fields.items() if "location" in label),
        remote={"Yes": True, "No": False}.get(fields.get("remote", "")),
        department=fields.get("category") or fields.get("department"),
        employment=[
            fields.get("position type") or fields.get("employment type") or fields.get("type")
        ],
    )
