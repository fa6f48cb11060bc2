"""In a child: read one page, or one answer of a board's API, over plain HTTP."""

import email
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from html import unescape
from urllib.parse import urljoin, urlsplit

import requests

from scrapers.boards import Request
from scrapers.boards.registry import boards, find_boards
from scrapers.fetch import robots
from scrapers.fetch.addresses import origin_of
from scrapers.fetch.client import Client, Response
from scrapers.fetch.documents import challenged, page_text, refusal
from scrapers.pages import read_page
from scrapers.pages.empty_page import is_cut_off
from scrapers.protocol import MAX_REDIRECTS, Failure, Order, Report, ScrapeError
from supervisor import ConfigError, step

PAGE_TYPES = "text/html, application/xhtml+xml, */*;q=0.5"
API_TYPES = "application/json, application/xml;q=0.9, */*;q=0.5"
# A refresh that takes longer is a session's timeout, not a redirect.
_REFRESH = re.compile(
    r"""<meta\s(?=[^<>]{0,300}refresh)[^<>]{0,300}?["']\s*[0-5]\s*;\s*url\s*=\s*'?([^"'<>]+)""",
    re.IGNORECASE,
)
_NOSCRIPT = re.compile(r"<noscript\b.*?(?:</noscript>|\Z)", re.IGNORECASE | re.DOTALL)


def read(order: Order) -> Report:
    with _reporting(order) as (client, report):
        if order.board:
            _read_board(client, order, report)
        else:
            rules = _fetch_robots(client, order, report) if order.robots is None else order.robots
            _read_page(client, order, report, rules)
    return report


def read_robots(order: Order) -> Report:
    with _reporting(order) as (client, report):
        _fetch_robots(client, order, report)
    return report


@contextmanager
def _reporting(order: Order) -> Iterator[tuple[Client, Report]]:
    report = Report(order.url)
    with closing(Client(order)) as client:
        try:
            yield client, report
        except ScrapeError as error:
            report.failure = error.failure
        report.cookies = client.cookies()


def _fetch_robots(client: Client, order: Order, report: Report) -> str:
    with step("robots", timeout=order.rules.http):
        report.robots = robots.fetch(client, order.url)
    return report.robots


def _read_page(client: Client, order: Order, report: Report, rules: str) -> None:
    with step("fetch", timeout=order.rules.http):
        html = _download_page(client, order, report, rules)
    if html is None:
        return
    with step("parse"):
        listing = read_page(html, report.url, order.selector)
        report.boards = find_boards(html, report.url)
    if listing.challenge:
        raise ScrapeError(challenged(report.url))
    report.postings, report.how = listing.postings, listing.how
    report.next = Request(listing.next_url) if listing.next_url else None
    report.says_empty, report.listing_url = listing.says_empty, listing.listing_url
    goes_on = listing.more or listing.may_scroll
    report.needs_browser = goes_on if listing.postings else listing.needs_scripts
    report.broken, report.only_invites = listing.broken, listing.only_invites
    if is_cut_off(html):
        report.short = "the page breaks off before its end"
    if listing.more and not listing.next_url:
        report.short = "the page has more postings that only its scripts can show"
    if not listing.postings and (refresh := _REFRESH.search(_NOSCRIPT.sub("", html))):
        with suppress(ValueError):  # A browser, too, stays on a page that names no valid address.
            target = urljoin(report.url, unescape(refresh[1]).strip())
            report.moved_to = target if target != report.url else None


def _download_page(client: Client, order: Order, report: Report, rules: str) -> str | None:
    """The page's text, or None if it is unchanged or has moved to another origin."""
    for _ in range(MAX_REDIRECTS + 1):
        robots.require_allowed(rules, report.url)
        with client.open(report.url, PAGE_TYPES) as response:
            if not (location := response.location):
                is_new = _is_new(response, order, report)
                return page_text(response, order.rules.max_body) if is_new else None
        if origin_of(location) != origin_of(order.url):
            report.moved_to = location
            return None
        report.url = location
    raise ScrapeError(f"more than {MAX_REDIRECTS} redirects from {order.url}")


def _is_new(response: Response, order: Order, report: Report) -> bool:
    if response.status == 304 and order.validators and order.validators.url == response.url:
        report.unchanged, report.validators = True, order.validators
        return False
    if response.status not in (200, 203, 204):
        raise ScrapeError(refusal(response))
    report.validators = response.validators()
    return True


def _read_board(client: Client, order: Order, report: Report) -> None:
    assert order.board and order.request
    board = boards()[order.board.board]
    with (
        step("fetch", timeout=order.rules.http),
        client.open(order.url, API_TYPES, order.request.json) as response,
    ):
        if response.status in board.passing_statuses:
            raise ScrapeError(replace(refusal(response), passing=True))
        if location := response.location:
            # A renamed board keeps its path. A dead one leads to a login or the vendor's home page.
            if _path(location) != _path(order.url):
                raise ScrapeError(f"the board is gone: {order.url} redirects to {location}")
            report.moved_to = location
            return
        if not _is_new(response, order, report):
            return
        body = response.body(order.rules.max_body)
    with step("parse"):
        try:
            page = board.parse(order.board.slug, order.request, body)
        except MemoryError:
            raise
        except Exception as error:
            raise ScrapeError(_unreadable(order, body, error)) from None
    report.postings = [posting for posting in page.postings if posting]
    report.how, report.next, report.total = board.name, page.next, page.total
    report.says_empty = not page.postings and not board.empty_when_unknown
    if unread := len(page.postings) - len(report.postings):
        report.short = f"{unread} of the board's rows lack an id, a title or an address"


def _path(url: str) -> str:
    return urlsplit(url).path.rstrip("/")


def _unreadable(order: Order, body: bytes, error: Exception) -> Failure:
    if read_page(body[: 1 << 18].decode("utf-8", "replace"), order.url).challenge:
        return challenged(order.url)
    reason = f"{type(error).__name__}: {error}"[:200]
    return Failure(f"{order.url} did not answer with a list of postings ({reason})")


def _rehearse() -> None:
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


_rehearse()
