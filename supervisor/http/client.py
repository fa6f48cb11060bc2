"""Sending HTTP requests, following redirects and reading bounded bodies."""

import codecs
import pickle
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import quote, urljoin

import requests
import urllib3
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar

from supervisor.http import proxies, retries
from supervisor.http.addresses import origin_of, with_ascii_host
from supervisor.http.connections import CheckedAdapter, Connect, connect_checked
from supervisor.http.deadline import SocketClock
from supervisor.http.errors import (
    BodyTooLarge,
    ConnectionFailed,
    HttpError,
    InvalidUrl,
    TooManyRedirects,
    connection_failure,
)

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
CHUNK = 1 << 16

_KEEPS_METHOD = (307, 308)
_CREDENTIAL_HEADERS = ("authorization", "cookie")
_TUNNEL_STATUS = re.compile(r"Tunnel connection failed: (\d+)")  # http.client gives only this text

codecs.lookup("idna")  # Sockets import it at first use, which would be in every child.


@dataclass(frozen=True)
class HttpRequest:
    """One request, with at most one of `json`, `form` and `body`. With any, it is a POST."""

    url: str
    method: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    json: Any = None
    form: Mapping[str, str] | None = None
    body: bytes | None = None


class HttpResponse:
    """A response whose body is still unread. Header names are looked up in any case."""

    def __init__(self, url: str, raw: requests.Response) -> None:
        self.url = url
        self.status: int = raw.status_code
        self.headers: Mapping[str, str] = raw.headers
        self._raw = raw

    @property
    def location(self) -> str | None:
        """The absolute URL that a redirect leads to, or None if this is no redirect."""
        target = self.headers.get("location")
        if self.status not in REDIRECT_STATUSES or not target:
            return None
        try:
            # Headers are decoded as Latin-1, so this escapes the bytes that the server sent.
            return urljoin(self.url, quote(target, "%/:?#[]@!$&'()*+,;=", encoding="latin-1"))
        except ValueError:
            raise InvalidUrl(target, "redirects to an invalid address") from None

    @property
    def retry_after(self) -> float | None:
        return retries.retry_after(self.headers, time.time())

    def head(self, limit: int) -> bytes:
        """The first `limit` bytes of the body, counted after decompression."""
        body = bytearray()
        with _translated_errors(self.url):
            for chunk in self._raw.iter_content(CHUNK):
                body += chunk
                if len(body) >= limit:
                    break
        return bytes(memoryview(body)[:limit])

    def body(self, limit: int) -> bytes:
        """The whole body. Raises BodyTooLarge past `limit` bytes."""
        body = self.head(limit + 1)
        if len(body) > limit:
            raise BodyTooLarge(self.url, f"the body is larger than {limit:,} bytes")
        return body


RedirectHook = Callable[[HttpRequest], HttpRequest | None]


class HttpClient:
    """Sends one request at a time, keeping cookies and connections between them.

    Any status is returned as a response, and nothing is retried. A failure is an `HttpError`, or a
    `HostError` if this host or its proxy is at fault. `timeout` bounds each socket operation.
    With `private_hosts`, only those hosts may have private addresses. `cookies` is what an earlier
    client's `cookies()` returned.

    It is no requests.Session, which reads ~/.netrc and the whole body of each redirect.
    """

    def __init__(
        self,
        timeout: float,
        *,
        user_agent: str = "stepclock",
        private_hosts: Collection[str] | None = None,
        cookies: bytes = b"",
        connect: Connect = connect_checked,
    ) -> None:
        self._headers = {"User-Agent": user_agent, "Accept-Encoding": "gzip, deflate"}
        self._clock = SocketClock(timeout)
        self._adapter = CheckedAdapter(private_hosts, self._clock, connect)
        self._jar = RequestsCookieJar()
        if cookies:
            for cookie in pickle.loads(cookies):
                self._jar.set_cookie(cookie)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._adapter.close()

    def cookies(self) -> bytes:
        """The cookie jar in a form that can be handed to a client in another child."""
        return pickle.dumps(list(self._jar)) if len(self._jar) else b""

    @contextmanager
    def open(
        self,
        request: HttpRequest,
        *,
        deadline: float | None = None,
        redirects: int = 0,
        on_redirect: RedirectHook | None = None,
    ) -> Iterator[HttpResponse]:
        """Send the request, and yield the response.

        `deadline` is the seconds allowed for all of it, redirects and reading the body included.
        Up to `redirects` redirects are followed; with 0, a redirect is the response. `on_redirect`
        gets each next request, and returns the one to send, or None to stop at the redirect.
        """
        self._clock.start(deadline)
        first_url = request.url
        for _ in range(redirects + 1):
            with self._send(request) as raw:
                response = HttpResponse(request.url, raw)
                following = _redirected(request, response) if redirects else None
                if following and on_redirect:
                    following = on_redirect(following)
                if following is None:
                    yield response
                    return
            request = following
        raise TooManyRedirects(first_url, f"more than {redirects} redirects")

    def _send(self, request: HttpRequest) -> requests.Response:
        url = with_ascii_host(request.url)
        proxy = proxies.proxy_for(url)
        with _translated_errors(request.url):
            raw = self._adapter.send(
                self._prepare(url, request),
                stream=True,
                timeout=self._clock.next_timeout(),
                proxies={"all": proxy} if proxy else {},
            )
        if proxy and raw.status_code == proxies.PROXY_LOGIN_REQUIRED:
            raw.close()
            raise proxies.proxy_login_refused()
        if "set-cookie" in raw.headers:
            extract_cookies_to_jar(self._jar, raw.request, raw.raw)
        return raw

    def _prepare(self, url: str, request: HttpRequest) -> requests.PreparedRequest:
        data = request.form if request.body is None else request.body
        has_body = data is not None or request.json is not None
        prepared = requests.PreparedRequest()
        prepared.prepare_method(request.method or ("POST" if has_body else "GET"))
        prepared.prepare_url(url, None)
        prepared.prepare_headers({**self._headers, **request.headers})
        if len(self._jar):
            prepared.prepare_cookies(self._jar)
        prepared.prepare_body(data, None, request.json)
        if "@" in url:
            prepared.prepare_auth(None)
        return prepared


def _redirected(request: HttpRequest, response: HttpResponse) -> HttpRequest | None:
    """The request that a browser would send next. Credentials stay with their origin."""
    if (location := response.location) is None:
        return None
    dropped: tuple[str, ...] = ()
    if origin_of(location) != origin_of(request.url):
        dropped += _CREDENTIAL_HEADERS
    if response.status not in _KEEPS_METHOD:
        request = HttpRequest(location, headers=request.headers)
        dropped += ("content-type",)
    headers = {name: text for name, text in request.headers.items() if name.lower() not in dropped}
    return replace(request, url=location, headers=headers)


@contextmanager
def _translated_errors(url: str) -> Iterator[None]:
    """Turn the libraries' errors into ours. Theirs quote URLs and headers, which may be secret."""
    try:
        yield
    except requests.exceptions.InvalidHeader:
        raise HttpError(url, "a header is not valid") from None
    except requests.exceptions.InvalidURL:
        raise InvalidUrl(url, "not a valid address") from None
    except requests.exceptions.ChunkedEncodingError:
        raise ConnectionFailed(url, "the response broke off", transient=True) from None
    except (OSError, urllib3.exceptions.HTTPError, UnicodeError) as error:
        cause = _root_cause(error)
        if tunnel := _TUNNEL_STATUS.match(str(cause)):
            raise proxies.tunnel_refusal(int(tunnel[1]), url) from None
        raise connection_failure(url, cause) from None


def _root_cause(error: BaseException) -> BaseException:
    """The socket, TLS or protocol error that requests and urllib3 have wrapped."""
    wrappers = (requests.RequestException, urllib3.exceptions.HTTPError)
    while isinstance(error, wrappers) and (inner := error.__cause__ or error.__context__):
        error = inner
    return error
