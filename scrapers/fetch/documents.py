"""From a response to a page's text, or to the reason that there is no page."""

import re
from contextlib import suppress

from w3lib.encoding import html_to_unicode

from scrapers.fetch.client import Response, status_failure
from scrapers.pages.reader import read_page
from scrapers.protocol import FetchFailure, PageRequest, PageResult, ScrapeError

ERROR_PAGE_BYTES = 256 << 10
_PAGE_TYPE = re.compile(r"text/|application/(?:xhtml\+)?xml|$")


def is_new(response: Response, request: PageRequest, result: PageResult) -> bool:
    """Whether the response has a body to read. Notes a 304 or the validators; raises otherwise."""
    if response.status == 304 and request.validators and request.validators.url == response.url:
        result.unchanged, result.validators = True, request.validators
        return False
    if response.status not in (200, 203, 204):
        raise ScrapeError(refusal(response))
    result.validators = response.validators()
    return True


def page_text(response: Response, limit: int) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    attached = response.headers.get("content-disposition", "").lower().startswith("attachment")
    if attached or not _PAGE_TYPE.match(kind):
        raise ScrapeError(f"{response.url} is a download ({kind or 'no type'}), not a page")
    return _decode(response.body(limit), response)


def refusal(response: Response) -> FetchFailure:
    """Why a response that is no success failed. A challenge is never retried."""
    failure = status_failure(response.status, response.url, response.headers)
    if response.headers.get("cf-mitigated") == "challenge":
        return challenged(response.url)
    if "html" in response.headers.get("content-type", "html"):
        with suppress(ScrapeError):
            if read_page(
                _decode(response.head(ERROR_PAGE_BYTES), response), response.url
            ).challenge:
                return challenged(response.url)
    return failure


def challenged(url: str) -> FetchFailure:
    return FetchFailure(f"a bot challenge at {url}", blocked=True)


def _decode(body: bytes, response: Response) -> str:
    return html_to_unicode(response.headers.get("content-type"), body)[1]
