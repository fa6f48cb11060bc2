"""A catalog's `board_url`: used, left when it gives no list, and doubted when it looks stale."""

import asyncio
from dataclasses import replace

import pytest

from scrapers.catalog.company import Company
from scrapers.crawl.board_url import selector_for
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import InlineRunner
from scrapers.postings.closing import judge
from scrapers.postings.memory import decode_history, encode_history
from tests.scrapers.here import SETTINGS
from tests.scrapers.sites import Reply, listing, page

CAREERS = "https://acme.example/careers"
API = "https://api.lever.co/v0/postings/{}"


def jobs(*numbers):
    return [
        {"id": f"j{n}", "text": f"Engineer {n}", "hostedUrl": f"https://jobs.lever.co/acme/j{n}"}
        for n in numbers
    ]


@pytest.fixture
def reads(proxied):
    """Successive reads of one company, whose history goes through its stored form."""

    def reads(board_url="https://jobs.lever.co/acme"):
        company = Company("Acme", CAREERS, board_url=board_url)
        history = decode_history(None, company, None, 0, 0)
        while True:
            limits = RunLimits(HostPacing(), children=1, browsers=1)
            dispatcher = Dispatcher(InlineRunner(300), limits)
            selector = selector_for(company, history, replace(SETTINGS, retries=0), dispatcher)
            judged = judge(asyncio.run(selector.run(now=1000)), selector.history)
            yield f"{judged.outcome.value}: {judged.detail}"
            kept = judged.history
            memory = encode_history(kept, company)
            history = decode_history(memory, company, kept.source, 0, kept.streak)

    return reads


def test_the_board_is_read_and_a_page_that_shows_none_is_no_doubt(reads, site):
    site.routes |= {API.format("acme"): jobs(1, 2), CAREERS: Reply(status=403)}
    read = reads()
    assert {next(read) for _ in range(5)} == {"ok: 2 postings via lever:acme"}
    assert not site.asked("acme.example")
    assert next(read) == "ok: 2 postings via lever:acme"
    assert len(site.asked(CAREERS)) == 1


def test_a_board_that_was_left_behind_is_doubted_until_the_page_agrees(reads, site):
    embed = '<iframe src="https://jobs.lever.co/{}"></iframe>'
    site.routes |= {API.format("acme"): jobs(1), API.format("new"): jobs(7, 8)}
    site.routes[CAREERS] = page(embed.format("new"))
    read = reads()
    *_, doubted, again = (next(read) for _ in range(7))
    assert doubted == again and again.startswith("incomplete: 1 posting via lever:acme")
    assert "now leads to lever:new; correct board_url" in again
    site.routes[CAREERS] = page(embed.format("acme"))
    assert next(read) == "ok: 1 posting via lever:acme"


@pytest.mark.parametrize("answer", [Reply(status=404), [], Reply(status=503)])
def test_a_board_with_no_list_gives_way_to_the_page_while_that_lasts(reads, site, answer):
    site.routes |= {API.format("acme"): answer, CAREERS: listing([1, 2, 3])}
    read = reads()
    for _ in range(2):
        assert next(read).startswith("ok: 3 postings via page; board_url gave no list")
    site.routes[API.format("acme")] = jobs(1)
    assert next(read) == "ok: 1 posting via lever:acme"


def test_a_short_outage_is_not_taken_for_a_move(reads, site):
    site.routes |= {API.format("acme"): jobs(1), CAREERS: listing([1, 2, 3])}
    read = reads()
    next(read)
    site.routes[API.format("acme")] = Reply(status=503)
    assert [next(read).split(":")[0] for _ in range(3)] == ["failed", "failed", "ok"]


def test_an_address_that_is_no_known_board_is_read_as_a_page(reads, site):
    site.routes |= {"https://ats.example/acme": listing([1, 2, 3, 4])}
    read = reads("https://ats.example/acme")
    assert next(read) == "ok: 4 postings via page"
    site.routes.clear()
    assert next(read) == "failed: HTTP 404 from https://ats.example/acme"
