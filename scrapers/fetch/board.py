"""Sends one request to a board's API, and has the board parse the answer."""

from dataclasses import replace
from urllib.parse import urlsplit

from scrapers.boards.registry import boards
from scrapers.fetch.client import Client
from scrapers.fetch.documents import challenged, is_new, refusal
from scrapers.pages.listing import Listing
from scrapers.pages.reader import read_page
from scrapers.protocol import FetchFailure, PageRequest, PageResult, ScrapeError
from supervisor import step

API_TYPES = "application/json, application/xml;q=0.9, */*;q=0.5"


def read_board(client: Client, request: PageRequest, result: PageResult) -> None:
    """Fill in `result` from the board's answer, or raise ScrapeError."""
    assert request.board and request.board_request
    board = boards()[request.board.board]
    with (
        step("fetch", timeout=request.settings.http),
        client.open(request.url, API_TYPES, request.board_request.json) as response,
    ):
        if response.status in board.passing_statuses:
            raise ScrapeError(replace(refusal(response), transient=True))
        if location := response.location:
            # A renamed board keeps its path. A dead one leads to a login or the vendor's home page.
            if _path(location) != _path(request.url):
                raise ScrapeError(f"the board is gone: {request.url} redirects to {location}")
            result.moved_to = location
            return
        if not is_new(response, request, result):
            return
        body = response.body(request.settings.max_body)
    with step("parse"):
        try:
            page = board.parse(request.board.slug, request.board_request, body)
        except MemoryError:
            raise
        except Exception as error:
            raise ScrapeError(_unreadable(request.url, body, error)) from None
    postings = [posting for posting in page.postings if posting]
    words = None if page.postings or board.empty_when_unknown else ""
    result.listing = Listing(postings, board.name, total=page.total, empty_words=words)
    result.next = page.next
    if unread := len(page.postings) - len(postings):
        result.incomplete_reason = f"{unread} of the board's rows lack an id, a title or an address"


def _path(url: str) -> str:
    return urlsplit(url).path.rstrip("/")


def _unreadable(url: str, body: bytes, error: Exception) -> FetchFailure:
    if read_page(body[: 1 << 18].decode("utf-8", "replace"), url).challenge:
        return challenged(url)
    reason = f"{type(error).__name__}: {error}"[:200]
    return FetchFailure(f"{url} did not answer with a list of postings ({reason})")
