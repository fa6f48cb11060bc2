"""Sets up a page's or a board's HTTP request, and sorts the response: new, unchanged or failed."""

import re
from contextlib import suppress

from w3lib.encoding import html_to_unicode

from scrapers.fetch.failures import challenge_failure, status_failure
from scrapers.pages.reader import read_page
from scrapers.protocol import FetchFailure, PageRequest, PageResult, ScrapeError, Validators
from supervisor.shared import HttpClient, HttpError, HttpResponse

ERROR_PAGE_BYTES = 256 << 10
# The step's clock ends a request, with its name and stack. Socket timeouts come just after it, and
# matter only outside a child.
SOCKET_MARGIN = 1.0
_PAGE_TYPE = re.compile(r"text/|application/(?:(?:xhtml|rss|atom)\+)?xml|$")
_HEADER_VALUE = re.compile(r"[!-~][ -~]{0,500}")


def client_for(request: PageRequest) -> HttpClient:
    return HttpClient(
        request.settings.http + SOCKET_MARGIN,
        user_agent=request.settings.user_agent,
        private_hosts=[request.named_host],
        cookies=request.cookies,
    )


def conditional_headers(request: PageRequest) -> dict[str, str]:
    """The headers that let the server answer 304, if this address was read before."""
    known = request.validators
    if not known or known.url != request.url:
        return {}
    headers = {"If-None-Match": known.etag, "If-Modified-Since": known.modified}
    return {name: value for name, value in headers.items() if value}


def has_new_body(response: HttpResponse, request: PageRequest, result: PageResult) -> bool:
    """False for a 304. Notes the validators in `result`, and raises ScrapeError for a failure."""
    if response.status == 304 and conditional_headers(request):
        result.unchanged, result.validators = True, request.validators
        return False
    if response.status not in (200, 203, 204):
        raise ScrapeError(response_failure(response, request.url))
    result.validators = _validators(response, request.url)
    return True


def page_text(response: HttpResponse, limit: int) -> str:
    """The body, decoded as a browser would. Raises ScrapeError if it is not a page or a feed."""
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    attached = response.headers.get("content-disposition", "").lower().startswith("attachment")
    if attached or not _PAGE_TYPE.match(kind):
        raise ScrapeError(f"{response.url} is a download ({kind or 'no type'}), not a page")
    return _decode(response.body(limit), response)


def response_failure(response: HttpResponse, url: str) -> FetchFailure:
    """Why a response is a failure: a bot challenge in its body, or else its status.

    `url` is the address to show. The one that was requested may hold a board's token.
    """
    if "html" in response.headers.get("content-type", "html"):
        with suppress(HttpError):
            if read_page(_decode(response.head(ERROR_PAGE_BYTES), response), url).challenge:
                return challenge_failure(url)
    return status_failure(response.status, url, response.headers)


def _validators(response: HttpResponse, url: str) -> Validators | None:
    etag, modified = response.headers.get("etag"), response.headers.get("last-modified")
    # A second change within the same second would keep the same date.
    if modified == response.headers.get("date"):
        modified = None
    etag, modified = (v if v and _HEADER_VALUE.fullmatch(v) else None for v in (etag, modified))
    return Validators(url, etag, modified) if etag or modified else None


def _decode(body: bytes, response: HttpResponse) -> str:
    return html_to_unicode(response.headers.get("content-type"), body)[1]
