"""One HTTP request, bounded as a whole in time and size."""

import contextlib
import encodings.idna  # noqa: F401  (or every child would import it again)
import os
import signal
import ssl
from collections.abc import Iterator, Mapping
from typing import NoReturn
from urllib.parse import unquote
from urllib.request import getproxies_environment, proxy_bypass

import certifi
import urllib3

MAX_RESPONSE_BYTES = 16 << 20


class Expired(BaseException):
    """The attempt's time is up. Not an Exception, so that no library on the way can keep it."""


class Unreachable(Exception):
    """No whole response came."""


def _load_trust() -> ssl.SSLContext | OSError:
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or certifi.where()
    try:
        if os.path.isdir(bundle):
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError as error:
        return error  # only an https endpoint has reason to care


# Read once in the keeper: the trust store alone costs more than the rest of a child's life.
_TRUST = _load_trust()
_PROXIES = getproxies_environment()


def post(
    url: str, headers: dict[str, str], body: bytes, timeout: float
) -> tuple[int, Mapping[str, str], bytes]:
    """Returns status, headers and body. Must be called on the main thread."""
    try:
        with _alarm(timeout), _manager(urllib3.util.parse_url(url)) as manager:
            # No redirects: the key goes only where the user pointed it.
            response = manager.urlopen(
                "POST",
                url,
                body=body,
                headers=headers,
                redirect=False,
                retries=False,
                preload_content=False,
            )
            with contextlib.closing(response):
                data = response.read(MAX_RESPONSE_BYTES + 1)
                if len(data) > MAX_RESPONSE_BYTES:
                    raise Unreachable(f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB")
                response.read(1)  # raises if the server hung up short of its Content-Length
    except urllib3.exceptions.HTTPError as error:
        raise Unreachable(str(error.__cause__ or error)) from error
    return response.status, response.headers, data


def _manager(url: urllib3.util.Url) -> urllib3.PoolManager:
    if isinstance(_TRUST, OSError) and url.scheme == "https":
        raise Unreachable(f"cannot load REQUESTS_CA_BUNDLE: {_TRUST}")
    trust = None if isinstance(_TRUST, OSError) else _TRUST
    address = _PROXIES.get(url.scheme or "") or _PROXIES.get("all")
    if not address or proxy_bypass(url.netloc or ""):
        return urllib3.PoolManager(ssl_context=trust)
    proxy = urllib3.util.parse_url(address if "://" in address else f"http://{address}")
    login = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth) if proxy.auth else None)
    return urllib3.ProxyManager(
        proxy._replace(auth=None).url,
        proxy_headers=login,
        ssl_context=trust,
        proxy_ssl_context=trust,
    )


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """A socket's timeout bounds each read, so a server that drips bytes would outlast it."""

    def expire(*_: object) -> NoReturn:
        raise Expired

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
