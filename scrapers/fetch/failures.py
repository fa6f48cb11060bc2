"""Turns statuses, bot challenges and the HTTP client's errors into a `FetchFailure`."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from scrapers.pages.listing import Listing
from scrapers.protocol import FetchFailure, PageRequest, PageResult, ScrapeError
from supervisor.shared import (
    TRANSIENT_STATUSES,
    BodyTooLarge,
    HttpError,
    TunnelRefused,
    retry_after,
)

BLOCKING_STATUSES = (403, 451)


@contextmanager
def recording_failure(request: PageRequest, result: PageResult) -> Iterator[None]:
    """Put a site's failure in `result`, so that the child returns normally and can be reused."""
    try:
        yield
    except ScrapeError as error:
        result.failure = error.failure
    except BodyTooLarge:
        limit = request.settings.max_body
        result.failure = FetchFailure(f"the body is larger than max_body ({limit:,} bytes)")
    except TunnelRefused as error:
        result.failure = status_failure(error.status, f"the proxy for {error.url}", {})
    except HttpError as error:
        result.failure = FetchFailure(str(error), transient=error.transient)


def status_failure(status: int, url: str, headers: Mapping[str, str]) -> FetchFailure:
    """What a status other than success means. Header names are looked up in lower case."""
    if headers.get("cf-mitigated") == "challenge":
        return challenge_failure(url)
    return FetchFailure(
        f"HTTP {status} from {url}",
        blocked=status in BLOCKING_STATUSES,
        transient=status in TRANSIENT_STATUSES,
        retry_after=retry_after(headers, time.time()),
        status=status,
    )


def challenge_failure(url: str) -> FetchFailure:
    return FetchFailure(f"a bot challenge at {url}", blocked=True)


def require_readable(listing: Listing, url: str) -> None:
    """Raise ScrapeError if the reader met a bot challenge, or refused to parse the page."""
    if listing.challenge:
        raise ScrapeError(challenge_failure(url))
    if listing.unreadable:
        raise ScrapeError(f"can't read {url}: {listing.unreadable}")
