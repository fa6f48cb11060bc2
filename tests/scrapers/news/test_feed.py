"""The feed of changes, on real databases and without scrapes."""

import random
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa

from scrapers.keep import Keep
from scrapers.posting import Posting, Salary, url_key
from scrapers.postings import queries, retention
from scrapers.postings.feed_reading import CursorError, read_page
from scrapers.postings.queries import PostingFilter, page_of_postings
from scrapers.postings.store import edit_posting
from scrapers.postings.tables import postings
from supervisor import Outcome
from tests.helpers import wait_until
from tests.scrapers.news.reader import content, replay, told

BACKEND = Keep(titles="backend")


def job(number, title=None, **fields):
    url = fields.pop("url", f"https://acme.example/jobs/{4100 + number}")
    return Posting(url_key(url), title or f"Backend {number}", url, **fields)


def prune(store, day, keep=BACKEND):
    with store.connect() as connection:
        retention.delete_closed(connection, "jobs", store.day(day), 0)
        return retention.delete_changes(connection, "jobs", keep, store.day(day))


def test_each_event_shows_the_posting_as_it_then_was(any_store):
    store, acme = any_store, any_store.add_company()
    store.save(store.add_company(job="other"), [job(9)])
    store.save(acme, [job(1), job(2)])
    store.save(acme, [job(1, "Backend Lead"), job(3)])
    store.save(acme, [job(1, "Backend Lead"), job(2), job(3)])
    with store.connect() as connection:
        for _ in range(2):
            edit_posting(connection, 4, job(3, salary=Salary(1, 2)), 5, store.day(5))
    changes = store.changes()
    assert [(c["run"], c["event"], c["cause"], c["posting"]["title"]) for c in changes] == [
        (2, "new", "first_read", "Backend 1"),
        (2, "new", "first_read", "Backend 2"),
        (3, "edited", "list", "Backend Lead"),
        (3, "new", "list", "Backend 3"),
        (3, "closed", "list", "Backend 2"),
        (4, "reopened", "list", "Backend 2"),
        (5, "edited", "details", "Backend 3"),
    ]
    assert [bool(c["posting"]["closed_at"]) for c in changes] == [0, 0, 0, 0, 1, 0, 0]
    assert replay(changes) == store.postings()
    for index, change in enumerate(changes, 1):
        assert store.changes(change["cursor"]) == changes[index:]


def test_events_are_rolled_back_with_their_postings(any_store):
    acme = any_store.add_company()
    with pytest.raises(KeyError), any_store.connect() as connection:
        any_store.save_in(connection, acme, [job(1)])
        raise KeyError
    assert any_store.changes() == []


def test_a_first_read_lasts_until_the_list_has_been_read_whole(store):
    acme, empty = store.add_company(), store.add_company("Empty")
    for count, outcome in enumerate([Outcome.INCOMPLETE] * 2 + [Outcome.OK] * 2, 1):
        store.save(acme, map(job, range(count)), outcome)
    store.save(empty, [])
    store.save(empty, [job(1)])
    causes = [change["cause"] for change in store.changes()]
    assert causes == ["first_read", "list", "first_read", "list", "list"]


def test_what_is_no_edit(store):
    def read(day, **fields):
        token = secrets.token_hex(8)
        links = [f"https://acme.example/{token}/jobs/{n}?t={token}" for n in (4101, 4102, 4103)]
        fields |= {"date": f"2026-03-0{day}", "description": "We" + " " * day + "build."}
        store.save(acme, [job(n, url=link, **fields) for n, link in enumerate(links)])

    acme = store.add_company()
    read(1, location="Berlin; Paris", countries=("DE", "FR"))
    read(2, location="Paris; Berlin", countries=("FR", "DE"))
    assert [event for event, _ in told(store.changes())] == ["new"] * 3
    assert replay(store.changes()) == store.postings()


@pytest.mark.parametrize(
    "fields",
    [
        {"location": "Paris"},
        {"description": "We build."},
        {"remote": False},
        {"salary": Salary(1)},
        {"url": "https://acme.example/careers/4101"},
        {"url": "https://boards.example/jobs/4101"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_what_is_an_edit(store, fields):
    acme = store.add_company()
    for posting in (job(1), replace(job(1), **fields), replace(job(1), **fields)):
        store.save(acme, [posting])
    assert told(store.changes()) == [("new", "Backend 1"), ("edited", "Backend 1")]


def test_a_row_of_the_first_release_is_filled_in_silence(store):
    acme = store.add_company()
    store.save(acme, [job(1, "Backend"), job(2, "Cook")])
    cursor = store.changes()[-1]["cursor"]
    with store.connect() as connection:
        connection.execute(postings.update().values(countries=None, locations=None))
    filled = {"countries": ("DE",), "location": "Berlin", "description": "We build."}
    store.save(acme, [job(1, "Backend Engineer", **filled), job(2, "Baker", **filled)])
    assert told(store.changes(cursor)) == [("edited", "Baker")]


@pytest.mark.slow
def test_readers_hold_the_stored_postings_through_random_reads_and_pruning(store):
    chance, acme = random.Random(15), store.add_company()
    keep = Keep(titles="backend", countries="DE")
    copy, cursor, seen = {}, 0, set()
    for day in range(1, 41):
        titles, places = ("Backend", "Backend Lead", "Cook"), ((), ("DE",), ("US",))
        listed = chance.sample(range(8), chance.randrange(4, 8))
        store.save(
            acme, [job(n, chance.choice(titles), countries=chance.choice(places)) for n in listed]
        )
        prune(store, day - 2, keep)
        changes = store.changes(cursor, keep)
        for change in changes:
            was_held = change["posting"]["id"] in copy
            assert was_held == (change["event"] in ("edited", "closed"))
            seen.add((change["event"], change["cause"]))
        copy, cursor = replay(changes, copy), changes[-1]["cursor"] if changes else cursor
        assert content(copy) == content(store.postings(keep))
        assert replay(store.changes(keep=keep)) == store.postings(keep)
        assert replay(store.changes()) == store.postings()
    assert {("new", "keep"), ("closed", "keep"), ("reopened", "list"), ("edited", "list")} <= seen


def test_a_cursor_is_too_old_only_if_its_reader_would_miss_something(any_store, monkeypatch):
    store, acme = any_store, any_store.add_company()
    store.save(acme, [job(1), job(2)])
    early = store.changes()[-1]["cursor"]
    for title in ("Cook", "Baker", "Chef"):
        store.save(acme, [job(1), job(2), job(3, title)])
    monkeypatch.setattr(retention, "DELETED_PER_STEP", 1)
    assert [prune(store, 9) for _ in range(3)] == [1, 1, 0]
    assert store.changes(early, BACKEND) == []
    with store.connect() as connection, pytest.raises(CursorError, match="too old"):
        read_page(connection, "jobs", BACKEND, early, wanted_only=False)

    store.save(acme, [job(1), job(2), job(4)])
    store.save(acme, [job(1), job(2), job(5, "Cook")])
    while prune(store, 9):
        pass
    with pytest.raises(CursorError, match="too old"):
        store.changes(early, BACKEND)
    # A new reader gets past the pruned part, in one call or in pages, and can then go on.
    changes = store.changes(keep=BACKEND)
    assert told(changes) == [("new", "Backend 1"), ("new", "Backend 2")]
    assert store.changes(changes[-1]["cursor"], BACKEND) == []
    with store.connect() as connection:
        first = read_page(connection, "jobs", BACKEND, limit=1)
        second = read_page(connection, "jobs", BACKEND, first.after, horizon=first.horizon, limit=1)
    assert [page.changes[0].posting.id for page in (first, second)] == [1, 2]


def test_a_cursor_from_before_a_restore_is_refused_even_once_the_feed_has_passed_it(store, project):
    acme, file = store.add_company(), project.path / "state/stepclock.db"
    store.save(acme, [job(1)])
    shutil.copy(file, project.path / "backup")
    store.save(acme, [job(1), job(2)])
    kept, lost = (change["cursor"] for change in store.changes())
    shutil.copy(project.path / "backup", file)
    for cursor in (lost, -1, 2**70):
        with pytest.raises(CursorError, match="no cursor"):
            store.changes(cursor)
    store.save(acme, map(job, range(1, 9)))
    with pytest.raises(CursorError, match="restored"):
        store.changes(lost)
    assert len(store.changes(kept)) == 7


def test_a_later_writer_cannot_commit_its_events_before_an_earlier_one(pg_store):
    store, waiting = pg_store, "SELECT count(*) FROM pg_locks WHERE NOT granted"
    slow, quick = store.add_company("Slow"), store.add_company("Quick")
    store.save(slow, [job(0)])
    seen = store.changes()

    def is_waiting():
        with store.connect(write=False) as watching:
            return watching.scalar(sa.text(waiting))

    with ThreadPoolExecutor(1) as pool:
        with store.connect() as connection:
            store.save_in(connection, slow, [job(0), job(1)])
            second = pool.submit(store.save, quick, [job(2)])
            wait_until(lambda: second.done() or is_waiting())
            seen += store.changes(seen[-1]["cursor"])
        second.result()
    seen += store.changes(seen[-1]["cursor"])
    assert [title for _, title in told(seen)] == ["Backend 0", "Backend 1", "Backend 2"]


def test_a_reader_beside_four_writers_sees_each_event_once(pg_store):
    store = pg_store

    def write(company_id):
        for number in range(1, 9):
            with store.connect() as connection:
                store.save_in(connection, company_id, map(job, range(number)))
                connection.exec_driver_sql(f"SELECT pg_sleep({company_id * 0.005})")

    seen, is_last = [], False
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, id) for id in [store.add_company(name) for name in "ABCD"]]
        while not is_last:
            is_last = all(writer.done() and not writer.result() for writer in writers)
            seen += store.changes(seen[-1]["cursor"] if seen else 0)
    assert sorted(change["posting"]["id"] for change in seen) == list(range(1, 33))


def test_pages_of_postings_cross_other_jobs_rows(store, monkeypatch):
    monkeypatch.setattr(queries, "WINDOWS_PER_PAGE", 2)
    monkeypatch.setattr(queries, "ROWS_PER_PAGE", 4)
    for name, job_name in (("A", "jobs"), ("B", "other"), ("C", "jobs")):
        listed = [job(n, "Cook" if n % 3 == 0 else None) for n in range(11)]
        store.save(store.add_company(name, job_name), listed)
    for limit in (1, 2, 9):
        found, after = [], 0
        with store.connect() as connection:
            while after is not None:
                page, after = page_of_postings(
                    connection, "jobs", BACKEND, PostingFilter(), after, limit
                )
                assert len(page) <= limit
                found += [posting.id for posting in page]
        assert found == list(store.postings(BACKEND)) and len(found) == 14
