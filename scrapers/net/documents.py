"""From a response to a page's text, or to the reason that there is no page."""

import codecs
import re
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser

from scrapers.net.client import Response, status_failure
from scrapers.orders import Failure, ScrapeError
from scrapers.pages import read_page

ERROR_PAGE_BYTES = 256 << 10
_PAGE_TYPE = re.compile(r"text/|application/(?:xhtml\+)?xml|$")
_CHARSET = re.compile(r"""charset=["']?([\w.:-]+)""", re.IGNORECASE)
# On the web these names stand for larger character sets than Python's codecs of the same name.
_SUPERSETS = {
    "iso-8859-1": "cp1252",
    "us-ascii": "cp1252",
    "iso-8859-9": "cp1254",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "euc-kr": "cp949",
}


def page_text(response: Response, limit: int) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    attached = response.headers.get("content-disposition", "").lower().startswith("attachment")
    if attached or not _PAGE_TYPE.match(kind):
        raise ScrapeError(f"{response.url} is a download ({kind or 'no type'}), not a page")
    return _decode(response.body(limit), response)


def refusal(response: Response) -> Failure:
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


def challenged(url: str) -> Failure:
    return Failure(f"a bot challenge at {url}", blocked=True)


def _decode(body: bytes, response: Response) -> str:
    declared = _CHARSET.search(response.headers.get("content-type", ""))
    charset = declared or _CHARSET.search(body[:1024].decode("latin-1"))
    name = charset[1].lower() if charset else ""
    # The parser reads a byte order mark, which outranks the header, and any other <meta>.
    if (declared or name in _SUPERSETS) and not body.startswith(codecs.BOM_UTF8):
        with suppress(LookupError, UnicodeError):
            return body.decode(_SUPERSETS.get(name, name), "replace")
    return LexborHTMLParser(body, encoding=True).raw_html.decode("utf-8", "replace")
