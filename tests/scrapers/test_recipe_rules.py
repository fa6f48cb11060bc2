"""The plain functions behind recipes: what may be repeated, learnt, and believed."""

import random
import re
from dataclasses import replace

import pytest

from scrapers.boards import Request
from scrapers.crawl import recipe_checks as checks
from scrapers.history import RecipeHistory
from scrapers.pages.listing import Listing
from scrapers.posting import Posting, url_key
from scrapers.recipes.answers import Answer
from scrapers.recipes.learning import Exchange, draft_recipe
from scrapers.recipes.reading import read_answer
from scrapers.recipes.recipe import Unfit
from scrapers.recipes.safety import require_repeatable
from tests.scrapers.json_sites import job, jobs

SITE = "https://acme.example"
API = f"{SITE}/api/jobs"
NOW = 1_800_000_000.0  # 2027-01-15


@pytest.mark.parametrize(
    ("url", "body", "why"),
    [
        (f"{API}?api_key=abc", None, "key or a token"),
        (f"{API}?k=9f8a7b6c5d4e3f21", None, "key or a token"),
        (f"{API}/eyJhbGciOiJIUzI1NiJ9xYz12/list", None, "key or a token"),
        ("https://me:pw@acme.example/api/jobs", None, "key or a token"),
        (API, {"auth": {"user": "a"}}, "key or a token"),
        (API, {"query": '{ jobs(token: "abc") { id } }'}, "key or a token"),
        (f"{API}?v=the-cookie", None, "key or a token"),
        (f"{API}?before=2027-01-15", None, "names a time"),
        (f"{SITE}/api/jobs/apply", {"page": 1}, "more than read"),
        (f"{SITE}/graphql", {"query": "mutation { view { jobs { id } } }"}, "more than read"),
        (API, {"email": "a@b.example"}, "more than read"),
        (f"{SITE}/api/thing", {"page": 1}, "more than read"),
        (f"{SITE}/ajax?action=subscribe", None, "more than read"),
    ],
)
def test_a_request_that_may_not_be_repeated(url, body, why):
    with pytest.raises(Unfit, match=why):
        require_repeatable(Request(url, body), {}, ["the-cookie"])


def posting(record):
    url = f"{SITE}/jobs/{record['id']}"
    return Posting(
        key=url_key(url), title=record["title"], url=url, location=record["place"]["city"]
    )


def draft(answers, shown=None):
    """`answers` has the data for each address. The page shows all their jobs, or those `shown`."""
    exchanges = [Exchange("GET", url, {}, None, Answer(data)) for url, data in answers.items()]
    shown = shown or [record for data in answers.values() for record in data["jobs"]]
    listing = Listing([*map(posting, shown)], "cards")
    return draft_recipe(exchanges, listing, f"{SITE}/careers", [], NOW)


def read(recipe, data, now=NOW):
    return read_answer(recipe, recipe.request, Answer(data), now)


@pytest.mark.parametrize(
    ("answers", "shown", "why"),
    [
        ({API: {"jobs": jobs(range(5))}}, jobs(range(4)), "does not show every record"),
        ({API: {"jobs": jobs(range(4))}}, jobs(range(5)), "postings that its request lacks"),
        ({f"{API}?ids=100,101,102": {"jobs": jobs(range(3))}}, None, "names each of its jobs"),
        ({API: {"jobs": jobs(range(3))}, f"{SITE}/interns": {"jobs": []}}, None, "a second list"),
        (
            {f"{API}?city=a": {"jobs": jobs(range(3))}, f"{API}?city=b": {"jobs": jobs([7, 8])}},
            None,
            "was not recognised",
        ),
        (
            {API: {"jobs": jobs(range(3))}},
            [job(n, id=n * n + 7000) for n in range(3)],
            "url does not follow",
        ),
    ],
)
def test_a_list_that_gives_no_recipe(answers, shown, why):
    with pytest.raises(Unfit, match=why):
        draft(answers, shown)


def test_a_recipe_gives_the_pages_postings_for_records_that_it_never_saw():
    chance = random.Random(1)
    for _ in range(30):
        numbers = chance.sample(range(900), 30)
        recipe = draft({API: {"jobs": (first := jobs(numbers[:15]))}}, chance.sample(first, 15))
        listing, following = read(recipe, {"jobs": (later := jobs(numbers[15:]))})
        assert (listing.postings, following) == ([*map(posting, later)], None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"draft": True}),
        ({"status": "open"}, {"status": "filled"}),
        ({"lang": "de"}, {"lang": "en"}),
        ({"starts": "2026-01-01"}, {"starts": "2028-01-01"}),
        ({"expires": "2028-01-01"}, {"expires": "2026-01-01"}),
    ],
)
def test_a_record_that_the_page_might_hide_is_left_to_the_browser(before, after):
    recipe = draft({API: {"jobs": (known := [job(n, **before) for n in range(5)])}})
    assert len(read(recipe, {"jobs": [*known, job(9, **before)]})[0].postings) == 6
    with pytest.raises(Unfit, match="a new kind of"):
        read(recipe, {"jobs": [*known, job(9, **after)]})


def test_a_new_country_is_left_to_the_browser():
    known = [job(n, country=("DE", "NO")[n % 2]) for n in range(5)]
    with pytest.raises(Unfit, match='a new kind of "country"'):
        read(draft({API: {"jobs": known}}), {"jobs": [*known, job(9, country="US")]})


@pytest.mark.parametrize(
    ("before", "after"),
    [({"pages": 1}, {"pages": 2}), ({"last": True}, {"last": False}), ({}, {"_cursor": "x"})],
)
def test_any_new_word_of_pages_is_left_to_the_browser(before, after):
    recipe = draft({API: {"jobs": jobs(range(8)), "lastUpdate": "Monday", **before}})
    assert read(recipe, {"jobs": jobs(range(9)), "lastUpdate": "Tuesday", **before})[0].postings
    with pytest.raises(Unfit, match="something new of its pages"):
        read(recipe, {"jobs": jobs(range(9)), "lastUpdate": "Monday", **after})


def shown_as(records, link, location=lambda record: None, cookies=()):
    urls = [SITE + link(record) for record in records]
    postings = [
        Posting(key=url_key(url), title=record["title"], url=url, location=location(record))
        for record, url in zip(records, urls, strict=True)
    ]
    exchange = Exchange("GET", f"{API}?t=1800000000000", {}, None, Answer({"jobs": records}))
    return draft_recipe([exchange], Listing(postings, "cards"), SITE, cookies, NOW)


@pytest.mark.parametrize("title", ["Sales & Marketing Lead", "Senior <em>Buyer</em>"])
def test_a_title_that_the_page_might_treat_in_its_own_way_is_left_to_the_browser(title):
    known = [*jobs(range(4)), job(5, title="Engineer, UI/UX (m/f/d)")]
    recipe = shown_as(known, lambda r: "/" + "-".join(re.findall(r"\w+", r["title"].lower())))
    [posting] = read(recipe, {"jobs": [job(9, title="Buyer (m/f)")]})[0].postings
    assert (recipe.url, posting.url) == (API, f"{SITE}/buyer-m-f")
    with pytest.raises(Unfit, match=r"new symbol|two ways"):
        read(recipe, {"jobs": [job(9, title=title)]})


def test_a_place_may_have_a_state_or_none():
    places = [{"city": "Austin", "state": "TX"}, {"city": "Oslo"}, {"city": "Reno", "state": "NV"}]
    known = [job(n, place=place) for n, place in enumerate(places)]
    recipe = shown_as(known, lambda r: f"/{r['id']}", lambda r: ", ".join(r["place"].values()))
    listing, _ = read(recipe, {"jobs": [*known[:1], job(9, place={"city": "Lima"})]})
    assert [posting.location for posting in listing.postings] == ["Austin, TX", "Lima"]


def test_links_that_carry_a_session_give_no_recipe():
    session = "b7x2k9m4q8w1z5c3"
    with pytest.raises(Unfit, match="session"):
        shown_as(jobs(range(4)), lambda r: f"/{r['id']}?s={session}", cookies=[session])


def test_a_link_to_the_next_page_is_followed_only_within_the_list():
    first = {"jobs": jobs(range(3)), "next": "/api/jobs?c=x"}
    recipe = draft({API: first, f"{API}?c=x": {"jobs": jobs([5, 6]), "next": None}})
    assert read(recipe, first | {"next": "/api/jobs?c=y"})[1] == Request(f"{API}?c=y")
    for link in ("/api/jobs/delete?c=y", "https://other.example/api/jobs?c=y"):
        with pytest.raises(Unfit, match="leads away"):
            read(recipe, first | {"next": link})


def test_a_check_is_due_after_two_days_and_when_the_clock_has_gone_back():
    state = RecipeHistory(checked_at=NOW)
    hours = (-1, 0, 47, 48)
    assert [checks.is_check_due(state, NOW + 3600 * h) for h in hours] == [True, False, False, True]
    assert checks.is_check_due(replace(state, reads=checks.READS_BETWEEN_CHECKS), NOW)


def test_tries_to_learn_grow_rarer():
    state, waits = RecipeHistory(), []
    for _ in range(7):
        waits.append((state := checks.after_failure(state)).wait)
    assert waits == [0, 8, 16, 32, 32, 32, 32]
