"""Sends one request to a board's API, and has the board parse the answer."""

from dataclasses import replace
from urllib.parse import urlencode, urlsplit

from scrapers.boards import Board, Page, Request
from scrapers.boards.registry import boards
from scrapers.boards.site import SiteBoard
from scrapers.fetch.failures import challenge_failure
from scrapers.fetch.responses import (
    ERROR_PAGE_BYTES,
    conditional_headers,
    has_new_body,
    response_failure,
)
from scrapers.pages.listing import Listing
from scrapers.pages.reader import read_page
from scrapers.protocol import FetchFailure, PageRequest, PageResult, ScrapeError
from supervisor import step
from supervisor.shared import HttpClient, HttpError, HttpRequest, origin_of

API_TYPES = "application/json, application/xml;q=0.9, */*;q=0.5"


def fetch_board(client: HttpClient, request: PageRequest, result: PageResult) -> None:
    """Fill in `result` from the board's answer, or raise. A redirect is reported, not followed."""
    assert request.board and request.board_request
    board = boards()[request.board.board]
    if (body := download(client, board, request, result)) is None:
        return
    answered = request.board_request
    if isinstance(board, SiteBoard):  # Its links are relative to where a redirect has led.
        answered = replace(answered, url=request.url)
    with step("parse", request.settings.render):
        try:
            page = board.parse(request.board.slug, answered, body)
        except MemoryError:
            raise
        except Exception as error:
            raise ScrapeError(_unreadable(request.url, body, error)) from None
        if page.next and not page.postings and is_challenge(request.url, body):
            raise ScrapeError(challenge_failure(request.url))
    _record(page, board, result)


def download(
    client: HttpClient, board: Board, request: PageRequest, result: PageResult
) -> bytes | None:
    """The answer's body, or None if it is unchanged or has moved."""
    try:
        with step("fetch", request.settings.http):
            return _body(client, board, request, result)
    except HttpError as error:
        if error.url.startswith(request.url):
            error.url = request.url  # without the secret parameters
        raise


def _body(
    client: HttpClient, board: Board, request: PageRequest, result: PageResult
) -> bytes | None:
    assert request.board_request
    with client.open(_http_request(request, request.board_request)) as response:
        if response.status in board.passing_statuses:
            raise ScrapeError(replace(response_failure(response, request.url), transient=True))
        if location := response.location:
            if request.detail_of and not _same_path(request.url, location):
                raise ScrapeError(f"{request.url} redirects away from the job's record")
            result.moved_to = _redirect_target(board, request.url, request.board_request, location)
            return None
        if not has_new_body(response, request, result):
            return None
        return response.body(request.settings.max_body)


def _http_request(request: PageRequest, wanted: Request) -> HttpRequest:
    """The board's request at its present address. Its secrets go only to its own origin."""
    url, headers = request.url, {"Accept": API_TYPES}
    if wanted.json is None:
        headers |= conditional_headers(request)
    if origin_of(url) == origin_of(wanted.url):
        headers |= wanted.headers
        if wanted.params:
            url += ("&" if "?" in url else "?") + urlencode(wanted.params)
    return HttpRequest(url, headers=headers, json=wanted.json)


def _redirect_target(board: Board, url: str, wanted: Request, location: str) -> str:
    """Where a board has moved. Raises ScrapeError if the redirect leads away from the board.

    A renamed board keeps its path. A dead one leads to a login, or to the vendor's home page.
    """
    target = urlsplit(location)
    if wanted.params or wanted.headers:  # The redirect's query may repeat a token.
        target = target._replace(query=urlsplit(url).query)
    if board.follows(url, location) if isinstance(board, SiteBoard) else _same_path(url, location):
        return target.geturl()
    shown = target._replace(path=target.path.partition(";")[0], query="", fragment="").geturl()
    raise ScrapeError(f"the board is gone: {url} redirects to {shown}")


def _record(page: Page, board: Board, result: PageResult) -> None:
    postings = [posting for posting in page.postings if posting]
    has_no_more = page.next is None or page.total == 0
    has_rows = page.postings or page.skipped
    # An answer that an unknown name gets too is no proof that a company has no openings.
    says_empty = has_no_more and not (has_rows or page.incomplete or board.empty_when_unknown)
    words = "" if says_empty else None
    result.listing = Listing(postings, board.name, total=page.total, empty_words=words)
    result.next, result.skipped, result.incomplete_reason = page.next, page.skipped, page.incomplete
    if unread := len(page.postings) - len(postings):
        result.incomplete_reason = f"{unread} of the board's rows lack an id, a title or an address"


def _same_path(one: str, other: str) -> bool:
    return urlsplit(one).path.rstrip("/") == urlsplit(other).path.rstrip("/")


def is_challenge(url: str, body: bytes) -> bool:
    return read_page(body[:ERROR_PAGE_BYTES].decode("utf-8", "replace"), url).challenge


def _unreadable(url: str, body: bytes, error: Exception) -> FetchFailure:
    if is_challenge(url, body):
        return challenge_failure(url)
    reason = f"{type(error).__name__}: {error}"[:200]
    return FetchFailure(f"{url} did not answer with a list of postings ({reason})")
