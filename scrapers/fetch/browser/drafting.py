"""Takes a page's JSON answers from the browser, and drafts a recipe from them."""

import time
from collections.abc import Iterator

from playwright.sync_api import Error, Request

from scrapers.fetch.browser.navigation import is_crash
from scrapers.fetch.browser.network import names_a_list
from scrapers.fetch.browser.tab import Tab
from scrapers.protocol import PageRequest, PageResult
from scrapers.recipes.answers import Answer
from scrapers.recipes.learning import MIN_POSTINGS, Exchange, draft_recipe
from scrapers.recipes.recipe import Unfit
from supervisor import step

# Learning must not cost a read that has worked, so it stops far short of its step's clock.
MAX_BYTES = 8 << 20
MAX_POSTINGS = 5000
CLOCK_SHARE = 0.2


def add_draft(tab: Tab, request: PageRequest, result: PageResult) -> None:
    """Put a draft in `result`, or why there is none. A page with no JSON costs nothing."""
    listing, sent = result.listing, [each for each in tab.network.finished if _gave_json(each)]
    is_list = listing.evidence.strong and MIN_POSTINGS <= len(listing.postings) <= MAX_POSTINGS
    if not (request.drafts_recipe and sent and is_list) or result.incomplete_reason:
        return
    with step("learn", request.settings.render):
        until = time.monotonic() + CLOCK_SHARE * request.settings.render
        try:
            exchanges = list(_exchanges(sent, until))
            cookies = [cookie["value"] for cookie in tab.page.context.cookies()]
            result.draft = draft_recipe(exchanges, listing, result.url, cookies, time.time())
            result.draft_refusal = None if result.draft else ""
        except Unfit as error:
            result.draft_refusal = str(error)


def _gave_json(request: Request) -> bool:
    response = request.existing_response
    if not response or response.status != 200 or request.redirected_from:
        return False
    kind = response.headers.get("content-type", "")
    return "json" in kind or (kind.startswith("text/") and names_a_list(request.url))


def _exchanges(requests: list[Request], until: float) -> Iterator[Exchange]:
    size = 0
    for request in requests:
        response = request.existing_response
        assert response
        try:
            body = response.body()
        except Error as error:  # The browser has let go of it, as after a navigation.
            if is_crash(error):
                raise
            continue
        size += len(body)
        if size > MAX_BYTES or time.monotonic() > until:
            raise Unfit("the page loads too much data to learn from")
        try:
            answer = Answer.parse(body, response.headers)
        except Unfit:
            continue
        url, sent = request.url, request.post_data_buffer
        yield Exchange(request.method, url, request.headers, sent, answer, names_a_list(url))
