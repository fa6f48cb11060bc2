"""Reads a posting's detail, which is its own page or its record at a board, in a child."""

import importlib
from dataclasses import replace

from scrapers.boards.records import RecordBoard
from scrapers.boards.registry import boards
from scrapers.fetch.board import download, is_challenge
from scrapers.fetch.failures import challenge_failure
from scrapers.fetch.page import download_page, refresh_target
from scrapers.pages import job_page
from scrapers.pages.contacts import without_contacts
from scrapers.places.locating import located
from scrapers.posting import Posting
from scrapers.protocol import PageRequest, PageResult, ScrapeError
from supervisor import step
from supervisor.shared import HttpClient

LONGEST_DESCRIPTION = 100_000  # characters


def fetch_detail(client: HttpClient, request: PageRequest, result: PageResult) -> None:
    """Fill in `result.detail`, or raise. A redirect is reported, and not followed."""
    if request.board:
        return _fetch_record(client, request, result)
    if downloaded := download_page(client, request, result):
        html, refresh = downloaded
        try:
            read_job_page(html, request, result)
        except ScrapeError:
            result.moved_to = refresh_target(refresh, html, request.url)
            if not result.moved_to:
                raise
    return None


def read_job_page(html: str, request: PageRequest, result: PageResult) -> None:
    """Fill in `result.detail` from the page at `result.url`, or raise ScrapeError."""
    entry, url, clock = request.detail_of, result.url, request.settings.render
    assert entry
    try:
        with step("parse", clock):
            job = job_page.declared_job(html, url, entry)
        if not (job and job.description):
            # Loading it is the host's work, and so is kept off the page's clock.
            importlib.import_module("trafilatura")
            with step("parse", clock):
                job = job_page.with_main_text(html, url, job or Posting("", entry.title, url))
    except job_page.Challenge:
        raise ScrapeError(challenge_failure(url)) from None
    except job_page.NoJobPage as error:
        needs_scripts = isinstance(error, job_page.NoText)
        result.listing = replace(result.listing, needs_scripts=needs_scripts)
        raise ScrapeError(f"{url} {error}") from None
    result.detail = _finished(job, request)


def _fetch_record(client: HttpClient, request: PageRequest, result: PageResult) -> None:
    assert request.board and request.detail_of
    board = boards()[request.board.board]
    assert isinstance(board, RecordBoard)
    if (body := download(client, board, request, result)) is None:
        return
    with step("parse", request.settings.render):
        try:
            job = board.parse_record(request.board.slug, request.detail_of, body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            job = None
        if job is None and is_challenge(request.url, body):
            raise ScrapeError(challenge_failure(request.url))
    if job is None:
        raise ScrapeError(f"{request.url} did not answer with the job's record")
    result.detail = _finished(job, request)


def _finished(job: Posting, request: PageRequest) -> Posting:
    """The job with its contacts removed and its places resolved. Raises ScrapeError.

    A board's record may have no description, and still give the places and the pay.
    """
    text = without_contacts((job.description or "")[:LONGEST_DESCRIPTION], job.title)
    if job_page.says_gone(text):
        raise ScrapeError(f"{request.url} says that the job is gone")
    if not (text or request.board):
        raise ScrapeError(f"{request.url} has no description")
    return located(replace(job, description=text or None), request.settings.gazetteer)
