"""Sends one request of a recipe, with no cookie, and reads its answer."""

import time
from dataclasses import replace

from scrapers.boards import Request
from scrapers.fetch import robots
from scrapers.fetch.responses import client_for, response_failure
from scrapers.pages.listing import Listing
from scrapers.protocol import PageRequest, PageResult, ScrapeError
from scrapers.recipes.answers import Answer
from scrapers.recipes.reading import read_answer
from scrapers.recipes.recipe import Recipe, Unfit
from scrapers.recipes.safety import FORM
from supervisor import step
from supervisor.shared import HttpRequest, origin_of


def fetch_by_recipe(request: PageRequest, rules: str, result: PageResult) -> None:
    """Fill in `result`, or raise. `rules` is the origin's robots.txt. A redirect is a failure."""
    recipe, asked, settings = request.recipe, request.board_request, request.settings
    assert recipe and asked
    if origin_of(recipe.page_url) == origin_of(asked.url):
        robots.require_allowed(rules, recipe.page_url)
    with (
        # A client of its own, as even robots.txt may have set a cookie.
        client_for(replace(request, cookies=b"")) as client,
        step("fetch", settings.http),
        client.open(_http_request(recipe, asked)) as response,
    ):
        if response.status == 404 and asked != recipe.request and not recipe.flags_more:
            result.listing = Listing(how=recipe.how)  # That is how some lists end.
            return
        if response.status != 200:
            raise ScrapeError(response_failure(response, asked.url))
        body = response.body(settings.max_body)
    with step("parse", settings.render):
        try:
            answer = Answer.parse(body, response.headers)
            result.listing, result.next = read_answer(recipe, asked, answer, time.time())
        except Unfit as error:
            raise ScrapeError(str(error)) from None


def _http_request(recipe: Recipe, asked: Request) -> HttpRequest:
    if recipe.headers.get("content-type", "").startswith(FORM):
        return HttpRequest(asked.url, headers=recipe.headers, form=asked.json)
    return HttpRequest(asked.url, headers=recipe.headers, json=asked.json)
