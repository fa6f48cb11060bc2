"""Jobvite: HTML pages of 50 jobs."""

from dataclasses import replace
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.markup import JobLink
from scrapers.boards.site import SiteBoard
from scrapers.boards.urls import SLUG
from scrapers.posting import Posting

PAGE_SIZE = 50
_ORIGIN = "https://jobs.jobvite.com"
_JOB_ID = r"(?:/careers)?/[^/?]+/job/(\w+)/?\?"
# Without these, Jobvite redirects to the company's own site, which frames the list.
_UNFRAMED = "fr=true&nl=1"


class Jobvite(SiteBoard):
    name = "jobvite"
    domains = ("jobs.jobvite.com",)
    markers = ("data-careersite",)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.first_group(rf"(?:/careers)?/(?!careers/?$)({SLUG})(?:/|$)", url.path)

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        slug = source.attribute(".jv-careersite, #jv-careersite", "data-careersite")
        return urls.first_group(rf"({SLUG})$", slug)

    def follows(self, url: str, location: str) -> bool:
        return super().follows(url, location) and "invalid=1" not in location

    def request(self, slug: str) -> Request:
        plain = Request(f"{_ORIGIN}/{slug}/search?{_UNFRAMED}")
        return replace(_page(slug, 0), fallback=plain)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        page, number = markup.tree(body), int(urls.query_value(request.url, "p") or 0)
        links = markup.job_links(page, request.url, 'a[href*="/job/"]', _JOB_ID)
        if not (links or markup.says_no_jobs(page)):
            raise ValueError("it has neither jobs nor the notice that there are none")
        total = markup.stated_total(markup.text(page, ".jv-pagination-text"))
        postings = list(map(_read, links))
        if total is None and len(links) < PAGE_SIZE and not page.css_first(".jv-pagination-next"):
            return Page(postings)
        return rows.numbered_page(postings, total, number + 1, _page(slug, number + 1))

    def job_page(self, url: str) -> str:
        return f"{url}?{_UNFRAMED}"


def _page(slug: str, number: int) -> Request:
    return Request(f"{_ORIGIN}/{slug}/search/?p={number}&{_UNFRAMED}")


def _read(link: JobLink) -> Posting | None:
    return rows.posting(
        link.key,
        markup.text(link.anchor, ".jv-job-list-name") or markup.text_of(link.anchor),
        link.url.partition("?")[0],
        location=markup.text(link.card, ".jv-job-list-location"),
    )
