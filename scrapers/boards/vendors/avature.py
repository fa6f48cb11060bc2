"""Avature: HTML pages in a size and template of the company's choice.

A slug is the address of the portal's search page, with its filters.
"""

import re
from urllib.parse import SplitResult, urlencode

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.markup import JobLink
from scrapers.boards.site import SiteBoard
from scrapers.boards.urls import LOCALE
from scrapers.posting import Posting

MOST_OFFSET = 2000  # past it comes an error page with status 200
_PORTAL = rf"((?:/{LOCALE})?/[\w-]{{1,100}})(?:/(?:SearchJobs|JobDetail|Home)\b|/?$)"
_JOB_ID = (
    r"[^?]*/(?:Job|Folder)Detail(?:/?\?(?:\w+=[^&]*&)*(?:job|folder)Id=|/(?:[^/?]*/)?)"
    r"(\d+)(?![^/?&])"
)
# Companies have portals for other purposes too, and link to them from their careers pages.
_OTHER_PORTAL = r"(?i)/(?:_|internal|event|referral|talent.?(?:community|network|pool))[^/]*$"
_LEGEND = ".list-controls__text__legend"


class Avature(SiteBoard):
    name = "avature"
    domains = ("avature.net",)
    markers = ("avature.portal.urlPath",)

    def recognise(self, url: SplitResult) -> str | None:
        portal = urls.first_group(rf"(?!/{LOCALE}/?$){_PORTAL}", url.path)
        if not portal or (re.search(_OTHER_PORTAL, portal) and "Job" not in url.path):
            return None
        return urls.subdomain(url, r"avature\.net") and _slug(url, portal)

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        name = source.attribute('meta[name="avature.portal.urlPath"]', "content")
        locale = urls.first_group(rf"(/{LOCALE})(?:/|$)", page.path) or ""
        return _slug(page, f"{locale}/{name}") if re.fullmatch(r"[\w-]+", name) else None

    def request(self, slug: str) -> Request:
        return Request(urls.slug_url(slug))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        page, offset = markup.tree(body), int(urls.query_value(request.url, "jobOffset") or 0)
        legend = page.css_first(_LEGEND)
        label = legend and (legend.attributes.get("aria-label") or markup.text_of(legend))
        total = markup.stated_total(label or "")
        links = markup.job_links(page, request.url, 'a[href*="Detail"]', _JOB_ID)
        if not (links or total == 0 or markup.says_no_jobs(page)):
            raise ValueError("it has neither jobs nor the notice that there are none")
        return rows.offset_page(
            list(map(_read, links)),
            total,
            offset,
            lambda start: Request(urls.with_query(request.url, jobOffset=start)),
            cap=MOST_OFFSET + 1,
        )


def _slug(url: SplitResult, portal: str) -> str:
    search = urls.first_group(r".*/SearchJobs(/(?!feed\b)[^/]*)?", url.path)  # with a keyword
    filters = urls.search_parameters(url) if "/SearchJobs" in url.path else []
    slug = f"{urls.origin_slug(url)}{portal}/SearchJobs{search or '/'}?{urlencode(filters)}"
    return slug.rstrip("?")


def _read(link: JobLink) -> Posting | None:
    return rows.posting(
        link.key,
        markup.text_of(link.anchor),
        link.url,
        location=markup.text(link.card, ".list-item-location"),
        department=markup.text(link.card, ".list-item-department"),
    )
