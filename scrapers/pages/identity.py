"""Removes session and paging parameters from the keys of a page's postings."""

import re
from collections import Counter
from dataclasses import replace

from scrapers.pages import words
from scrapers.pages.links import PAGING
from scrapers.posting import Posting, url_key

# Some sites number their jobs by these very names, so the whole list decides which to drop.
_TRANSIENT = PAGING | {"s", "sid", "token", "searchid", "search_id", "queryid", "ts", "timestamp"}
_PAGE_FOLDER = re.compile(r"/page/\d+$")


def with_steady_keys(postings: list[Posting], page_url: str) -> list[Posting]:
    here = url_key(page_url)
    linked = [posting for posting in postings if not posting.key.startswith(f"{here}#")]
    transient = _transient_names(linked)
    # A job with no link of its own is the same job on whichever page of the list it stands.
    whole_list = _PAGE_FOLDER.sub("", _without(here, _TRANSIENT))
    if not transient and whole_list == here:
        return postings
    return [
        replace(posting, key=whole_list + posting.key.removeprefix(here))
        if posting.key.startswith(f"{here}#")
        else replace(posting, key=_without(posting.key, transient))
        for posting in postings
    ]


def _transient_names(postings: list[Posting]) -> frozenset[str]:
    """The parameters that several jobs share a value of, and that none needs to be told apart."""
    keys = [posting.key for posting in postings]
    uses = Counter(pair for key in keys if "?" in key for pair in _split(key)[1])
    shared = {pair.partition("=")[0].lower() for pair, n in uses.items() if n > 1 or len(keys) == 1}
    transient: frozenset[str] = frozenset()
    for name in sorted(shared & _TRANSIENT):
        rest = {_without(key, transient | {name}) for key in keys}
        if len(rest) == len(keys) and (len(keys) > 1 or _names_job(min(rest), postings[0])):
            transient |= {name}
    return transient


def _names_job(key: str, lone: Posting) -> bool:
    """Whether a lone job's key still names it, by an id or a word of its title."""
    address = key.partition("/")[2].lower()
    title = set(words.WORD.findall(lone.title.lower()))
    return any(map(str.isdigit, address)) or not title.isdisjoint(words.WORD.findall(address))


def _without(key: str, names: frozenset[str]) -> str:
    path, pairs, fragment = _split(key)
    kept = [pair for pair in pairs if pair.partition("=")[0].lower() not in names]
    return path + (f"?{'&'.join(kept)}" if kept else "") + fragment


def _split(key: str) -> tuple[str, list[str], str]:
    address, mark, fragment = key.partition("#")
    path, _, query = address.partition("?")
    return path, query.split("&") if query else [], mark + fragment
