"""Fetches and applies robots.txt, as RFC 9309 has it."""

import re
from functools import lru_cache

from protego import Protego

from scrapers.fetch.responses import response_failure
from scrapers.protocol import ROBOT_NAME, FetchFailure, ScrapeError
from supervisor.shared import HttpClient, HttpRequest, TooManyRedirects, origin_of

MAX_BYTES = 500 << 10
MAX_REDIRECTS = 5
_AGENT_LINE = re.compile(r"\s*user[- ]?agent\s*[:\s]\s*(\*(?![^\s#])|[a-z_-]*)", re.IGNORECASE)


def fetch(client: HttpClient, page_url: str) -> str:
    """The rules of the page's origin. A missing file allows all; a failing server allows none."""
    request = HttpRequest(
        f"{origin_of(page_url)}/robots.txt", headers={"Accept": "text/plain, */*"}
    )
    try:
        with client.open(request, redirects=MAX_REDIRECTS) as response:
            if response.status >= 500 or response.status == 429:
                raise ScrapeError(response_failure(response, response.url))
            if not 200 <= response.status < 300:
                return ""
            text = response.head(MAX_BYTES).decode("utf-8-sig", "replace")
    except TooManyRedirects:
        return ""
    # Many sites answer every address with their home page, which is not worth keeping.
    return text if "disallow" in text.lower() else ""


def require_allowed(robots: str, url: str) -> None:
    if robots and not _parsed(robots).can_fetch(url, ROBOT_NAME):
        raise ScrapeError(
            FetchFailure(f"robots.txt disallows {url}", blocked=True, disallowed=True)
        )


@lru_cache(maxsize=1)
def _parsed(robots: str) -> Protego:
    return Protego.parse("\n".join(map(_with_exact_agent, robots.splitlines())))


def _with_exact_agent(line: str) -> str:
    """Reduce a User-agent line to our product token, `*`, or a name that matches nothing.

    The RFC compares whole tokens. Protego would apply a group for "step", and none for
    "StepClock/1.0".
    """
    if not (match := _AGENT_LINE.match(line)):
        return line
    token = match[1].lower()
    return f"User-agent: {token if token in (ROBOT_NAME, '*') else 'another'}"
