"""In a child: read one page, or one answer of a board's API, over plain HTTP."""

import email
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from html import unescape
from urllib.parse import urljoin

import requests

from scrapers.boards import Request
from scrapers.boards.registry import find_boards
from scrapers.fetch import robots
from scrapers.fetch.addresses import origin_of
from scrapers.fetch.board import read_board
from scrapers.fetch.client import Client
from scrapers.fetch.documents import challenged, is_new, page_text
from scrapers.pages.empty_page import is_cut_off
from scrapers.pages.reader import read_page
from scrapers.protocol import MAX_REDIRECTS, PageRequest, PageResult, ScrapeError
from supervisor import ConfigError, step

PAGE_TYPES = "text/html, application/xhtml+xml, */*;q=0.5"
# A refresh that takes longer is a session's timeout, not a redirect.
_REFRESH = re.compile(
    r"""<meta\s(?=[^<>]{0,300}refresh)[^<>]{0,300}?["']\s*[0-5]\s*;\s*url\s*=\s*'?([^"'<>]+)""",
    re.IGNORECASE,
)
_NOSCRIPT = re.compile(r"<noscript\b.*?(?:</noscript>|\Z)", re.IGNORECASE | re.DOTALL)


def read(order: PageRequest) -> PageResult:
    with _reporting(order) as (client, report):
        if order.board:
            read_board(client, order, report)
        else:
            rules = _fetch_robots(client, order, report) if order.robots is None else order.robots
            _read_page(client, order, report, rules)
    return report


def read_robots(order: PageRequest) -> PageResult:
    with _reporting(order) as (client, report):
        _fetch_robots(client, order, report)
    return report


@contextmanager
def _reporting(order: PageRequest) -> Iterator[tuple[Client, PageResult]]:
    report = PageResult(order.url)
    with closing(Client(order)) as client:
        try:
            yield client, report
        except ScrapeError as error:
            report.failure = error.failure
        report.cookies = client.cookies()


def _fetch_robots(client: Client, order: PageRequest, report: PageResult) -> str:
    with step("robots", timeout=order.settings.http):
        report.robots = robots.fetch(client, order.url)
    return report.robots


def _read_page(client: Client, order: PageRequest, report: PageResult, rules: str) -> None:
    with step("fetch", timeout=order.settings.http):
        html = _download_page(client, order, report, rules)
    if html is None:
        return
    with step("parse"):
        listing = read_page(html, report.url, order.selector)
        report.boards = find_boards(html, report.url)
    if listing.challenge:
        raise ScrapeError(challenged(report.url))
    report.listing = listing
    report.next = Request(listing.next_url) if listing.next_url else None
    if is_cut_off(html):
        report.incomplete_reason = "the page breaks off before its end"
    if listing.more and not listing.next_url:
        report.incomplete_reason = "the page has more postings that only its scripts can show"
    if not listing.postings and (refresh := _REFRESH.search(_NOSCRIPT.sub("", html))):
        with suppress(ValueError):  # A browser, too, stays on a page that names no valid address.
            target = urljoin(report.url, unescape(refresh[1]).strip())
            report.moved_to = target if target != report.url else None


def _download_page(
    client: Client, order: PageRequest, report: PageResult, rules: str
) -> str | None:
    """The page's text, or None if it is unchanged or has moved to another origin."""
    for _ in range(MAX_REDIRECTS + 1):
        robots.require_allowed(rules, report.url)
        with client.open(report.url, PAGE_TYPES) as response:
            if not (location := response.location):
                changed = is_new(response, order, report)
                return page_text(response, order.settings.max_body) if changed else None
        if origin_of(location) != origin_of(order.url):
            report.moved_to = location
            return None
        report.url = location
    raise ScrapeError(f"more than {MAX_REDIRECTS} redirects from {order.url}")


def _warm_up() -> None:
    """Before the fork, do what each child would otherwise do first: load, compile, cache."""
    rows = "".join(f'<li><a href="/jobs/{n}">Engineer {n}</a> <i>Oslo</i></li>' for n in range(9))
    html = f"<html><body><h1>Jobs</h1><ul>{rows}</ul></body></html>"
    url = "https://example.com/careers"
    for _ in range(10):  # Python specialises a function's code after its first few calls.
        read_page(html, url)
    with suppress(ConfigError):  # The job has reported a board that can't be loaded.
        find_boards(html, url)
    robots.require_allowed("User-agent: *\nDisallow: /private*$", url)
    requests.Request("GET", url, {"Accept": PAGE_TYPES}).prepare()
    email.message_from_string("Content-Type: text/html\n\n")


_warm_up()
