"""robots.txt, as RFC 9309 has it."""

from functools import lru_cache

from protego import Protego

from scrapers.fetch.addresses import origin_of
from scrapers.fetch.client import Client
from scrapers.fetch.documents import refusal
from scrapers.protocol import ROBOT_NAME, FetchFailure, ScrapeError

MAX_BYTES = 500 << 10
MAX_REDIRECTS = 5


def fetch(client: Client, page_url: str) -> str:
    """The rules of the page's origin. A missing file allows all; a failing server allows none."""
    url = f"{origin_of(page_url)}/robots.txt"
    for _ in range(MAX_REDIRECTS + 1):
        with client.open(url, "text/plain, */*") as response:
            if location := response.location:
                url = location
            elif response.status >= 500 or response.status == 429:
                raise ScrapeError(refusal(response))
            else:
                text = response.head(MAX_BYTES).decode("utf-8-sig", "replace")
                # Many sites answer every address with their home page, which is not worth keeping.
                return text if response.status == 200 and "disallow" in text.lower() else ""
    return ""


def require_allowed(robots: str, url: str) -> None:
    if robots and not _parsed(robots).can_fetch(url, ROBOT_NAME):
        raise ScrapeError(FetchFailure(f"robots.txt disallows {url}", blocked=True))


@lru_cache(maxsize=1)
def _parsed(robots: str) -> Protego:
    return Protego.parse(robots)
