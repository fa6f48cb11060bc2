"""Drafts a recipe from a page's JSON requests and the postings that it showed.

A draft is not yet believed: `crawl.recipes` replays it, and compares the postings.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl

import msgspec

from scrapers.boards.base import Request
from scrapers.pages.listing import Listing
from scrapers.posting import clean_text, url_key
from scrapers.recipes import paging, safety
from scrapers.recipes.answers import Answer, Record, flattened
from scrapers.recipes.fields import learn_fields
from scrapers.recipes.parameters import parameters
from scrapers.recipes.recipe import Path, Recipe, Turn, Unfit
from scrapers.recipes.traits import learn_traits

MIN_POSTINGS = 2  # One does not show which part of a link is the job's own.
MAX_RECIPE_BYTES = 32 << 10
_MAX_LISTS_TRIED = 4
_CACHE_BUSTER = re.compile(r"(?<=[?&])(?:_=\d+|(?:t|ts|cb|timestamp|nocache)=\d{13})(?:&|$)")


@dataclass(frozen=True)
class Exchange:
    """A request that the page's scripts made, and its answer. Header names are in lower case."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    answer: Answer
    names_a_list: bool = True


def draft_recipe(
    exchanges: Sequence[Exchange],
    listing: Listing,
    page_url: str,
    cookies: Collection[str],
    now: float,
) -> Recipe | None:
    """None if no answer holds the postings. Raises Unfit if one does, and can't be a recipe."""
    titles = "\n".join(posting.title for posting in listing.postings)
    lists = [exchange.answer.lists() for exchange in exchanges]
    candidates = dict.fromkeys(
        (paging.endpoint(exchange.url), path)
        for exchange, found in zip(exchanges, lists, strict=True)
        for path, items in found.items()
        if any(_has_title(flattened(item), titles) for item in items[:3])
    )
    refusal = None
    for endpoint, path in list(candidates)[:_MAX_LISTS_TRIED]:
        own, beside = [], []
        for exchange, found in zip(exchanges, lists, strict=True):
            if path in found and paging.endpoint(exchange.url) == endpoint:
                own.append(exchange)
            elif found.get(path) == [] and (path or exchange.names_a_list):
                beside.append(exchange)
        try:
            if beside:
                raise Unfit("the page asks for a second list, which is empty for now")
            return _draft(own, path, listing, page_url, cookies, now)
        except Unfit as error:
            refusal = refusal or error
    if refusal:
        raise refusal
    return None


def _has_title(record: Record, titles: str) -> bool:
    texts = (value for values in record.values() for value in values if isinstance(value, str))
    return any(len(text := clean_text(each[:400])) > 3 and text in titles for each in texts)


def _draft(
    exchanges: Sequence[Exchange],
    path: Path,
    listing: Listing,
    page_url: str,
    cookies: Collection[str],
    now: float,
) -> Recipe:
    pages: list[paging.ListPage] = []
    distinct: dict[str, Record] = {}
    for exchange in exchanges:
        request, found = _request_of(exchange), exchange.answer.records(path)
        if not pages or request != pages[-1].request:  # Some frameworks ask twice.
            pages.append(paging.ListPage(request, exchange.answer, len(found)))
            distinct |= {repr(record): record for record in found}
    records, first = list(distinct.values()), pages[0]
    turns = paging.learn_turns(pages) if pages[1:] else paging.guess_turns(first.request)
    safety.require_repeatable(first.request, exchanges[0].headers, cookies)
    if turns and turns[0].turn is not Turn.LINK:
        last = exchanges[-1]
        safety.require_repeatable(_request_of(last), last.headers, cookies, [t.slot for t in turns])
    fields = learn_fields(records, listing.postings)
    _require_open_ended(first.request, records)
    for url in (page_url, listing.postings[0].url):
        safety.require_no_credential(url)
        safety.require_no_session(url, cookies)
    stated = [page.answer.paging(path, page.count) for page in pages]
    flags = [has_more for _, has_more in stated]
    headers = exchanges[0].headers
    recipe = Recipe(
        page_url=page_url,
        how=listing.how,
        url=first.request.url,
        body=first.request.json,
        headers={name: headers[name] for name in safety.KEPT_HEADERS if name in headers},
        records=path,
        fields=fields,
        keyed_by_title=all(p.key != url_key(p.url) and "#" in p.key for p in listing.postings),
        traits=learn_traits(records, now),
        other_lists=tuple(sorted({other for p in pages for other in p.answer.other_lists(path)})),
        page_size=first.count,
        page_marks=first.answer.page_marks(),
        has_total=stated[0][0] is not None,
        turns=turns,
        is_guess=bool(turns) and not pages[1:],
        flags_more=bool(pages[1:]) and all(flags[:-1]) and not flags[-1],
    )
    if len(json.dumps(msgspec.to_builtins(recipe))) > MAX_RECIPE_BYTES:
        raise Unfit("the recipe would be too large to store")
    return recipe


def _request_of(exchange: Exchange) -> Request:
    request = Request(_CACHE_BUSTER.sub("", exchange.url).rstrip("?&"))
    if exchange.method == "GET":
        return request
    body: object = None
    try:
        text = (exchange.body or b"").decode()
        if not exchange.headers.get("content-type", "").startswith(safety.FORM):
            body = json.loads(text, parse_constant=int)  # NaN is refused.
        elif len(form := dict(pairs := parse_qsl(text, keep_blank_values=True))) == len(pairs):
            body = form
    except (ValueError, RecursionError):
        pass
    if exchange.method != "POST" or not isinstance(body, dict):
        raise Unfit("the request is neither a GET nor a POST of named values")
    return replace(request, json=body)


def _require_open_ended(request: Request, records: Sequence[Record]) -> None:
    """Raise Unfit if the request names its jobs one by one, as it would never bring a new one."""
    asked = {w for value in parameters(request).values() for w in re.split(r"[,;| ]", str(value))}
    for path in records[0]:
        values = {str(record.get(path, [""])[0]) for record in records}
        if len(values) == len(records) and values <= asked:
            raise Unfit("the request names each of its jobs, so it would miss later ones")
