"""The ways an HTTP request fails. A fault of this host or of its proxy is a `HostError` instead."""

from supervisor.blame import connection_fault
from supervisor.errors import HostError, StepclockError

MAX_URL_SHOWN = 300
MAX_REASON_LENGTH = 200


class HttpError(StepclockError):
    """A request got no usable response.

    The message names the URL and `reason` does not, so callers whose URL is a secret show
    `reason`. `transient` says whether another attempt is likely to do better.
    """

    def __init__(self, url: str, reason: str, transient: bool = False) -> None:
        super().__init__(url, reason, transient)
        self.url = url
        self.reason = reason[:MAX_REASON_LENGTH]
        self.transient = transient

    def __str__(self) -> str:
        return f"can't fetch {self.url[:MAX_URL_SHOWN]}: {self.reason}"


class InvalidUrl(HttpError):
    """The URL is malformed, or its scheme is not http or https."""

    def __str__(self) -> str:
        return f"{self.reason}: {self.url[:100]}"


class PrivateAddress(HttpError):
    """The host has a private address, and the client may not connect to those."""

    def __str__(self) -> str:
        return f"refused to go to {self.url}: {self.reason}"


class ConnectionFailed(HttpError):
    """The name lookup, the connection or TLS failed, or the response broke off."""


class RequestTimeout(HttpError):
    """The socket timeout or the request's deadline passed."""


class BodyTooLarge(HttpError):
    """The response body is over the caller's limit."""


class TooManyRedirects(HttpError):
    """The redirects went on past the caller's limit."""


class TunnelRefused(HttpError):
    """The proxy answered CONNECT with an error `status`, which is its report on the site."""

    def __init__(self, url: str, status: int, transient: bool = False) -> None:
        super().__init__(url, f"HTTP {status} from the proxy", transient)
        self.args = (url, status, transient)
        self.status = status

    def __str__(self) -> str:
        return f"{self.reason} for {self.url[:MAX_URL_SHOWN]}"


def connection_failure(url: str, error: BaseException) -> HostError | HttpError:
    """The error to raise for a socket, TLS or protocol error on the way to `url`."""
    if fault := connection_fault(error):
        return fault
    if isinstance(error, TimeoutError):
        return RequestTimeout(url, "timed out")
    return ConnectionFailed(url, error_text(error), transient=isinstance(error, ConnectionError))


def error_text(error: BaseException) -> str:
    """A low-level error's own words, without its errno."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
