"""One HTTP request, bounded as a whole in time and size.

It uses urllib, because a fresh child pays for each page of code that it touches, and the same
request through urllib3 touches more.
"""

import contextlib
import encodings.idna  # noqa: F401  (or every child would import it again)
import errno
import http.client
import os
import re
import signal
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any, NoReturn

from supervisor import ConfigError, HostError

MAX_RESPONSE_BYTES = 16 << 20
_PLAIN_PROXY = re.compile(r"http://.+|[^/]+", re.IGNORECASE)
_HOST_IS_SHORT = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)


class Expired(BaseException):
    """The attempt's time is up. Not an Exception, so that no library on the way can keep it."""


class Unreachable(Exception):
    """No whole response came."""


class _PlainProxy(urllib.request.ProxyHandler):
    def proxy_open(self, req: urllib.request.Request, proxy: str, type: str) -> Any:
        # urllib would speak plain HTTP to any kind of proxy, and quote a mistyped one's password.
        if not (_PLAIN_PROXY.fullmatch(proxy) or urllib.request.proxy_bypass(req.host)):
            raise Unreachable(f"{type.upper()}_PROXY must be an address such as http://HOST:PORT")
        return super().proxy_open(req, proxy, type)


# With no handler for redirects, the key goes only where the user pointed it.
_OPENER = urllib.request.OpenerDirector()
_OPENER.add_handler(_PlainProxy())
_OPENER.add_handler(urllib.request.HTTPHandler())
_OPENER.add_handler(urllib.request.UnknownHandler())


def allow_https() -> None:
    import certifi

    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or certifi.where()
    try:
        if os.path.isdir(bundle):
            trust = ssl.create_default_context(capath=bundle)
        else:
            trust = ssl.create_default_context(cafile=bundle)
    except OSError as error:
        raise ConfigError(f"cannot load the certificates in {bundle}: {error}") from None
    _OPENER.add_handler(urllib.request.HTTPSHandler(context=trust))


def post(
    url: str, headers: dict[str, str], body: bytes, timeout: float
) -> tuple[int, dict[str, str], bytes]:
    """Returns status, headers in lower case, and body. Must be called on the main thread."""
    request = urllib.request.Request(url, body, headers)
    try:
        with _alarm(timeout), _OPENER.open(request) as response:
            data = response.read(MAX_RESPONSE_BYTES + 1)
            if len(data) > MAX_RESPONSE_BYTES:
                raise Unreachable(f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB")
            response.read()  # raises if the server hung up short of its Content-Length
    except (OSError, http.client.HTTPException) as error:
        cause = error.args[0] if isinstance(error, urllib.error.URLError) else error
        if getattr(cause, "errno", None) in _HOST_IS_SHORT:
            raise HostError(f"cannot open a connection: {cause}") from None
        raise Unreachable(str(cause)) from None
    return response.status, {name.lower(): value for name, value in response.getheaders()}, data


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
