"""Which stored posting a found one is, when keys, links or titles have changed."""

import base64
import itertools
import random
import uuid

import pytest

from scrapers.identity.fingerprint import Fingerprint
from scrapers.identity.repeats import repeated_keys
from scrapers.identity.tokens import differ_only_by_tokens
from scrapers.posting import Posting, url_key
from scrapers.postings.matching import match_postings

TITLES = ["Backend Engineer", "Cook", "Sales Manager", "Driver", "Driver", "Product Designer"]
JOBS = dict(enumerate(TITLES, 4100))
LINKS = {
    "query": "https://acme.example/career?company=acme&career_job_req_id={id}&_s.crb={token}",
    "bare query": "https://acme.example/jobs/{id}?{token}",
    "parameter name": "https://acme.example/jobs/{id}?{token}=1",
    "segment": "https://acme.example/s/{token}/jobs/{id}",
    "last segment": "https://acme.example/jobs/{id}/{slug}/{token}",
    "inside a segment": "https://acme.example/jobs/{id}-{token}.html",
    "path parameter": "https://acme.example/jobs/{id};t={token}",
    "fragment": "https://acme.example/jobs/{id}#t={token}",
    "route": "https://acme.example/#/{token}/job/{id}",
    "subdomain": "https://{token}.acme.example/jobs/{id}",
    "twice": "https://acme.example/{token}/jobs/{id}?sig={token}x",
}


def tokens(kind, seed=0):
    rng, count = random.Random(seed), itertools.count(1)
    return {
        "hex": lambda: rng.randbytes(12).hex(),
        "base64": lambda: base64.urlsafe_b64encode(rng.randbytes(18)).decode(),
        "uuid": lambda: str(uuid.UUID(bytes=rng.randbytes(16))),
        "timestamp": lambda: str(1_790_000_000_000 + next(count)),
        "number": lambda: str(rng.randrange(10**8, 10**9)),
        "short": lambda: rng.randbytes(3).hex(),
        "slashes": lambda: base64.b64encode(rng.randbytes(48)).decode(),
        "counter": lambda: f"t{next(count)}",
    }[kind]


def listed(link, jobs, token, per_link=False):
    """One request's postings, by job id."""
    shared = token()
    nodes = random.Random(shared)
    urls = {
        id: link.format(
            id=id,
            slug=title.replace(" ", "-"),
            token=token() if per_link else shared,
            position=position,
            node=nodes.randrange(3),
        )
        for position, (id, title) in enumerate(jobs.items())
    }
    return {id: Fingerprint(url_key(url), jobs[id], None, url) for id, url in urls.items()}


def matched(before, now, from_board=False, older_reader=False):
    """Which job of `before` each job of `now` was taken for."""
    keys = match_postings(
        list(before.values()), list(now.values()), from_board=from_board, older_reader=older_reader
    )
    job_of = {old.key: id for id, old in before.items()}
    return {id: job_of[keys[new.key]] for id, new in now.items() if new.key in keys}


def same(jobs):
    return {id: id for id in jobs}


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_a_token_anywhere_in_a_link_changes_no_identity(link):
    kinds = ["hex", "base64", "uuid", "timestamp", "counter"]
    for kind, per_link, seed in itertools.product(kinds, [False, True], range(3)):
        token, case = tokens(kind, seed), (kind, per_link, seed)
        before = listed(link, JOBS, token, per_link)
        assert matched(before, listed(link, JOBS, token, per_link)) == same(JOBS), case
        # Two jobs give way to others of the same title.
        kept = {id: title for id, title in JOBS.items() if id not in (4100, 4103)}
        now = listed(link, kept | {4200: JOBS[4100], 4201: JOBS[4103]}, token, per_link)
        assert matched(before, now) == same(kept), case
        # A short read, and a company with one job.
        one = listed(link, {4103: "Driver"}, token, per_link)
        assert matched(before, one) == {4103: 4103}, case
        assert matched(one, listed(link, {4103: "Driver"}, token)) == {4103: 4103}, case
        assert matched(one, listed(link, {4104: "Driver"}, token)) == {}, case


@pytest.mark.parametrize(
    ("link", "ids"),
    [
        ("https://acme.example/jobs/{id}", range(4100, 4112)),
        ("https://acme.example/co/777/jobs/{id}-{slug}", range(4100, 4112)),
        ("https://acme.example/co/777/{id}/{slug}", range(744_000_000_001, 744_000_000_013)),
        ("https://acme.example/2026/{slug}?ad={id}", range(1, 13)),
        ("https://acme.example/jobs/{id}/{slug}", [f"REQ{n}" for n in range(1000000, 1000012)]),
    ],
)
@pytest.mark.parametrize("count", [1, 2, 6])
def test_jobs_that_are_all_posted_again_under_new_ids_are_new(link, ids, count):
    before, now = (dict(zip(part, TITLES[:count], strict=False)) for part in (ids[:6], ids[6:]))
    assert matched(listed(link, before, str), listed(link, now, str)) == {}


def test_random_ids_are_no_tokens_while_others_stay():
    link, new_id = "https://acme.example/jobs/{id}/{slug}", tokens("uuid")
    jobs = {new_id(): title for title in TITLES}
    first, *rest = jobs
    now = {id: jobs[id] for id in rest} | {new_id(): jobs[first]}
    assert matched(listed(link, jobs, str), listed(link, now, str)) == same(rest)
    assert not matched(listed(link, {first: "Cook"}, str), listed(link, {new_id(): "Cook"}, str))


@pytest.mark.parametrize("link", ["/jobs/{slug}?t={token}", "/job?x={token}"])
def test_links_with_a_token_and_no_id(link):
    link, token = f"https://acme.example{link}", tokens("hex")
    jobs = dict(enumerate(TITLES[:4]))
    before, now = (listed(link, jobs, token, per_link=True) for _ in range(2))
    assert matched(before, now) == same(jobs)


def test_a_title_may_be_edited_while_the_token_changes():
    link, token = LINKS["segment"], tokens("hex")
    now = listed(link, JOBS | {4101: "Chef de partie"}, token)
    assert matched(listed(link, JOBS, token), now) == same(JOBS)


def test_a_closed_posting_reopens_under_a_new_token():
    link, token = LINKS["query"], tokens("hex")
    before = listed(link, JOBS, token)
    before[4101].closed = True
    assert matched(before, listed(link, JOBS, token)) == same(JOBS)


def row(key, title, url, location=None):
    return Fingerprint(key, title, location, f"https://{url}")


WORKDAY = "acme.wd1.myworkdayjobs.com/External/job/Berlin/Cook_R123"


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        (row("a", "Cook", WORKDAY), row("b", "Cook", f"{WORKDAY}-1"), True),
        (row("a", "Cook", f"{WORKDAY}-1"), row("b", "Cook", f"{WORKDAY}-2"), True),
        (row("a", "Cook", WORKDAY), row("b", "Cook", f"{WORKDAY}4"), False),
        (row("1", "Cook", "b.example/j/1"), row("2", "Cook", "b.example/j/2"), False),
        # A page gives way to its board.
        (row("a", "Cook", "b.example/j/1"), row("1", "Cook (m/f/d)", "b.example/j/1/"), True),
        (row("a", "Cook", "a.example/4100"), row("b", "Cook, Bar", "b.example/j/4100/x"), True),
        (row("a", "Cook", "a.example/cook"), row("7", "Cook", "b.example/j/7", "Bonn"), True),
        (row("a", "Cook", "a.example/c", "Kiel"), row("7", "Cook", "b.example/7", "Bonn"), False),
        (row("a", "Cook", "a.example/cook"), row("7", "Baker", "b.example/j/7"), False),
    ],
)
def test_a_new_key_from_a_board(old, new, is_same):
    assert bool(matched({1: old}, {1: new}, from_board=True)) == is_same


@pytest.mark.parametrize("url", ["a.example/careers", "a.example/careers?job=7"])
@pytest.mark.parametrize("older_reader", [True, False])
def test_a_longer_title_is_the_same_job_only_after_an_older_reader(url, older_reader):
    def on_page(title, url="a.example/careers", location=None):
        return row(f"{url}#{title}" if "?" not in url else url, title, url, location)

    before = {1: on_page("Cook", location="Night shift"), 2: on_page("Baker"), 3: on_page("Driver")}
    now = {1: on_page("Cook - Night shift", url), 2: on_page("Baker"), 3: on_page("Driver, C1")}
    expected = same([1, 2, 3] if older_reader else [2])
    assert matched(before, now, older_reader=older_reader) == expected


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
@pytest.mark.parametrize(("kind", "per_link"), [("counter", False), ("hex", False), ("hex", True)])
def test_a_job_that_a_later_page_repeats_under_another_token(link, kind, per_link):
    token = tokens(kind)
    first, second = (
        {
            id: Posting(p.key, p.title, p.url)
            for id, p in listed(link, {id: JOBS[id] for id in ids}, token, per_link).items()
        }
        for ids in ([4100, 4101, 4103], [4101, 4104, 4105])
    )
    assert repeated_keys(first.values(), list(second.values())) == {second[4101].key}


def test_two_passes_with_the_same_titles_may_have_different_jobs():
    token = tokens("hex")
    one, again, other = (
        [Posting(p.key, p.title, p.url) for p in listed(LINKS["segment"], jobs, token).values()]
        for jobs in (JOBS, JOBS, dict(zip([4200, *range(4101, 4106)], TITLES, strict=True)))
    )
    assert differ_only_by_tokens(one, again)
    assert not differ_only_by_tokens(one, other)


SLUG_LINKS = [
    *(("/jobs/{slug}?t={token}", kind) for kind in ["timestamp", "number", "short", "uuid"]),
    ("/jobs/{slug}?node={node}&sig={token}", "hex"),
    ("/jobs/{slug}?pos={position}&search={token}", "hex"),
    ("/jobs/{slug}/{token}", "slashes"),
    ("/jobs/{slug}-{token}", "hex"),
]
ID_LINKS = [
    ("/jobs/{id}?position={position}&refId={token}", "hex"),
    ("/jobs/{id}?position={position}", "hex"),
    ("/jobs/{id}/{slug}?node={node}&sig={token}", "short"),
    ("/jobs/{id}/{slug}/{token}", "slashes"),
    ("/{token}/jobs/{id}", "slashes"),
]


@pytest.mark.parametrize(("link", "kind"), SLUG_LINKS + ID_LINKS)
@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_jobs_keep_their_identity_while_others_come_and_go(link, kind, count):
    link = f"https://acme.example{link}"
    jobs = dict(enumerate([*TITLES[:4], "Welder", "Baker"][:count], 4100))
    for seed, per_link in itertools.product(range(8), [False, True]):
        token = tokens(kind, seed)
        rest = {id: title for id, title in jobs.items() if id != 4100 + seed}
        before = listed(link, jobs, token, per_link)
        for now in (rest, {4200: "Nurse"} | rest):
            assert matched(before, listed(link, now, token, per_link)) == same(rest), seed


@pytest.mark.parametrize(("link", "kind"), ID_LINKS)
@pytest.mark.parametrize("gone", JOBS)
def test_a_job_that_takes_the_title_and_position_of_another_is_new(link, kind, gone):
    link, token = f"https://acme.example{link}", tokens(kind, gone)
    before, rest = listed(link, JOBS, token, True), {id: JOBS[id] for id in JOBS if id != gone}
    replaced = {4200 if id == gone else id: title for id, title in JOBS.items()}
    for now in (rest, replaced):
        assert matched(before, listed(link, now, token, True)) == same(rest)


def test_two_jobs_that_differ_only_by_their_tokens_both_stay():
    link, token = "https://acme.example/jobs/{slug}?t={token}", tokens("hex")
    assert matched(*(listed(link, JOBS, token, True) for _ in range(2))) == same(JOBS)


def at_stores(link, rows, new_id):
    """A posting with a random id for each title and store."""
    urls = [f"https://acme.example{link.format(id=new_id(), store=store)}" for _, store in rows]
    return [Posting(url, title, url) for (title, _), url in zip(rows, urls, strict=True)]


STORE_LINKS = ["/jobs/{id}?store={store}", "/jobs/x-{store}-berlin-{id}", "/{store}/jobs/{id}"]
STORES = [(title, store) for store, title in enumerate(TITLES[:4], 10115)]


@pytest.mark.parametrize("link", STORE_LINKS)
@pytest.mark.parametrize("kind", ["hex", "uuid", "short"])
def test_a_number_that_two_jobs_of_one_title_share_does_not_make_them_one(link, kind):
    new_id = tokens(kind)
    first = at_stores(link, STORES, new_id)
    second = at_stores(link, [STORES[0], ("Baker", 20095), ("Nurse", 20097)], new_id)
    assert repeated_keys(first, second) == repeated_keys(first, second[:1]) == set()
    assert not differ_only_by_tokens(first, [second[0], *first[1:]])


def test_a_page_that_comes_again_under_other_tokens_is_all_repeats():
    token = tokens("short")
    first, again = (at_stores("/stellen/{store}?h={id}", STORES, token) for _ in range(2))
    assert repeated_keys(first, again) == {posting.key for posting in again}


def test_a_token_that_comes_back_by_chance_in_a_long_list_is_still_a_token():
    link, token = "https://acme.example/jobs/{slug}?t={token}", tokens("short")
    jobs = {number: f"Cook {number}" for number in range(150)}
    before, now = (listed(link, jobs, token, True) for _ in range(2))
    now[0] = Fingerprint(before[0].key, jobs[0], None, before[0].url)
    assert matched(before, now) == same(jobs)
