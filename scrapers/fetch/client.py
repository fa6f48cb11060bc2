"""One request at a time, with no redirect followed and no more of a body read than allowed."""

import codecs
import pickle
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import quote, urljoin

import requests
import urllib3
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar

from scrapers.fetch import addresses, transport
from scrapers.protocol import FetchFailure, PageRequest, ScrapeError, Validators
from supervisor import HostError

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
REFUSING_STATUSES = (403, 451)
CHUNK = 1 << 16
# The step's hard clock ends a request, with its name and stack. Socket timeouts come just after
# it and matter only outside a child.
SOCKET_MARGIN = 1.0

codecs.lookup("idna")  # imported on first use, which would be in every child


@dataclass
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    raw: requests.Response

    @property
    def location(self) -> str | None:
        """Where a redirect leads."""
        target = self.headers.get("location")
        if self.status not in REDIRECT_STATUSES or not target:
            return None
        try:
            # Headers are decoded as Latin-1, so this escapes the bytes that the server sent.
            return urljoin(self.url, quote(target, "%/:?#[]@!$&'()*+,;=", encoding="latin-1"))
        except ValueError:
            raise ScrapeError(f"redirects to an invalid address: {target[:100]}") from None

    def head(self, limit: int) -> bytes:
        """Up to `limit` bytes of the body, counted after decompression."""
        body = bytearray()
        with _blamed(self.url):
            for chunk in self.raw.iter_content(CHUNK):
                body += chunk
                if len(body) >= limit:
                    break
        return bytes(memoryview(body)[:limit])

    def body(self, limit: int) -> bytes:
        body = self.head(limit + 1)
        if len(body) > limit:
            raise ScrapeError(f"the body is larger than max_body ({limit:,} bytes)")
        return body

    def validators(self) -> Validators | None:
        etag, modified = self.headers.get("etag"), self.headers.get("last-modified")
        # A second change within the same second would keep the same date.
        if modified == self.headers.get("date"):
            modified = None
        etag, modified = (v if v and _HEADER_VALUE.fullmatch(v) else None for v in (etag, modified))
        return Validators(self.url, etag, modified) if etag or modified else None


_HEADER_VALUE = re.compile(r"[!-~][ -~]{0,500}")


class Client:
    """The requests of one order. No Session: it reads ~/.netrc, and a redirect's whole body."""

    def __init__(self, order: PageRequest) -> None:
        self._order = order
        self._adapter = transport.Adapter(order.named_host)
        self._jar = RequestsCookieJar()
        for cookie in pickle.loads(order.cookies) if order.cookies else ():
            self._jar.set_cookie(cookie)

    def cookies(self) -> bytes:
        return pickle.dumps(list(self._jar)) if len(self._jar) else b""

    def close(self) -> None:
        self._adapter.close()

    @contextmanager
    def open(self, url: str, accept: str, json: dict[str, Any] | None = None) -> Iterator[Response]:
        addresses.host_of(url)
        order = self._order
        headers = {
            "User-Agent": order.settings.user_agent,
            "Accept": accept,
            "Accept-Encoding": "gzip, deflate",
        }
        if json is None and order.validators and order.validators.url == url:
            conditions = {
                "If-None-Match": order.validators.etag,
                "If-Modified-Since": order.validators.modified,
            }
            headers |= {name: value for name, value in conditions.items() if value}
        with _blamed(url):
            method = "GET" if json is None else "POST"
            request = requests.Request(method, url, headers, json=json, cookies=self._jar).prepare()
            proxy = transport.proxy_for(url)
            raw = self._adapter.send(
                request,
                stream=True,
                timeout=order.settings.http + SOCKET_MARGIN,
                proxies={"all": proxy} if proxy else {},
            )
        with raw:
            extract_cookies_to_jar(self._jar, request, raw.raw)
            yield Response(url, raw.status_code, raw.headers, raw)


def status_failure(status: int, url: str, headers: Mapping[str, str]) -> FetchFailure:
    """What a status other than success means. Header names are looked up in lower case."""
    if status == 407:
        raise HostError("the proxy wants other credentials (HTTP 407)", retry=False)
    return FetchFailure(
        f"HTTP {status} from {url}",
        blocked=status in REFUSING_STATUSES,
        transient=status in PASSING_STATUSES,
        retry_after=retry_after(headers, time.time()),
        status=status,
    )


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that a server asks us to wait. A date is measured on the server's clock."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", value):
        return float(value)
    until = _instant(value)
    return None if until is None else max(0.0, until - (_instant(headers.get("date", "")) or now))


def _instant(date: str) -> float | None:
    try:
        parsed = parsedate_tz(date)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None


@contextmanager
def _blamed(url: str) -> Iterator[None]:
    """Turn the libraries' errors into the site's failure or this machine's."""
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, UnicodeError) as error:
        cause = _root_cause(error)
        if fault := transport.host_fault(cause):
            raise fault from None
        # A proxy that answers CONNECT with an error reports on the site.
        tunnel = re.match(r"Tunnel connection failed: (\d+)", str(cause))
        if tunnel:
            raise ScrapeError(status_failure(int(tunnel[1]), f"the proxy for {url}", {})) from None
        reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        if isinstance(error, requests.exceptions.ProxyError) and _before_request(error):
            raise HostError(f"can't reach the proxy: {reason}") from None
        passing = isinstance(cause, ConnectionError) or isinstance(
            error, requests.exceptions.ChunkedEncodingError
        )
        raise ScrapeError(
            FetchFailure(f"can't fetch {url}: {reason[:200]}", transient=passing)
        ) from None


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    return chain


def _root_cause(error: BaseException) -> BaseException:
    return _chain(error)[-1]


def _before_request(error: BaseException) -> bool:
    """A proxy that hangs up may be passing on what the site did; one that never answers is not."""
    return any(isinstance(e, urllib3.exceptions.ConnectTimeoutError) for e in _chain(error))
