"""SuccessFactors career sites, on a company's own host. A slug is the search page's address.

A site lists its jobs in a table, in tiles, or only through a JSON search. They are tried in turn.
"""

from functools import partial
from urllib.parse import SplitResult, urlencode

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.markup import JobLink
from scrapers.boards.site import SiteBoard
from scrapers.boards.vendors import successfactors_search as search
from scrapers.posting import Posting

_TILES = "/tile-search-results/"
_JOB_LINKS = "tr.data-row a.jobTitle-link, li.job-tile a.jobTitle-link, li.job-tile a[href]"
_SEARCH_ACTION = r"((?:/[\w-]{1,100})?)/search/?$"
_JOB_ID = r"[^?]*/(\d+)/?\?"


class SuccessFactors(SiteBoard):
    name = "successfactors"
    markers = ("rmkcdn.successfactors.com", "j2w.init")

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        if "/go/" in page.path:
            return None  # A category's page lists only its own jobs, so it is read as a page.
        actions = (form.attributes["action"] or "" for form in source.tree.css("form[action]"))
        brands = (urls.first_group(_SEARCH_ACTION, action) for action in actions)
        brand = urls.first_group(r"(/[\w-]+)/(?:search|job)\b", page.path)
        brand = brand or next((found for found in brands if found is not None), None)
        filters = urls.search_parameters(page) if page.path.rstrip("/").endswith("/search") else []
        return f"{urls.origin_slug(page)}{brand or ''}/search/?{urlencode(filters)}".rstrip("?")

    def request(self, slug: str) -> Request:
        url = urls.slug_url(slug)
        return _from_row(urls.with_query(url, q=urls.query_value(url, "q")), 0)

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        if isinstance(request, search.LocaleSearch):
            return search.parse(request, body)
        page, url = markup.tree(body), request.url
        start = int(urls.query_value(url, "startrow") or 0)
        # Below this notice, a site may list recent jobs that the search did not find.
        if page.css_first("#noresults") or (start and _TILES in url and not body.strip()):
            return Page([])
        tiles = url.replace("/search/", _TILES)
        links = markup.job_links(page, url, _JOB_LINKS, _JOB_ID)
        if links:
            total = markup.stated_total(
                markup.text(page, ".paginationLabel, #tile-search-results-label")
            )
            following = partial(_from_row, tiles if page.css_first("li.job-tile") else url)
            return rows.offset_page(list(map(_read, links)), total, start, following)
        if start or _TILES in url:
            raise ValueError("it has neither jobs nor the notice that there are none")
        fallback = search.first_request(urls.slug_url(slug), markup.decode(body))
        return Page([], next=Request(tiles, fallback=fallback))


def _from_row(url: str, start: int) -> Request:
    return Request(urls.with_query(url, startrow=start))


def _read(link: JobLink) -> Posting | None:
    return rows.posting(
        link.key,
        markup.text_of(link.anchor),
        link.url,
        location=markup.text(link.card, '.jobLocation, .location [id$="-value"]'),
        department=markup.text(link.card, '.jobDepartment, .department [id$="-value"]'),
        date=markup.text(link.card, '.jobDate, .date [id$="-value"]'),
    )
