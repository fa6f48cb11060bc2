"""What a digest says, and which channel is owed what."""

import pytest

from scrapers.keep import Keep
from scrapers.news import summary
from scrapers.news.sending import mark_reported, move_cursor, open_channels
from scrapers.postings.feed_reading import read_changes
from scrapers.postings.store import edit_posting
from supervisor.runs.news import Digest, DigestLine
from supervisor.service.notifications.messages import NotifyEvent
from supervisor.service.notifications.news import NewsMessage, bare_link
from tests.scrapers.news.test_feed import job

KEEP = Keep(titles="backend", countries="DE")


def digest_of(store, after=0):
    news = summary.NewsSummary()
    with store.connect() as connection:
        news.add(read_changes(connection, "jobs", KEEP, after, wanted_only=True))
    return news.digest("footer")


def detail(store, posting_id, **fields):
    with store.connect() as connection:
        edit_posting(connection, posting_id, job(posting_id, **fields), 0, store.day(0))


def test_a_first_read_is_counted_and_later_news_is_netted(store, monkeypatch):
    acme = store.add_company()
    store.save(acme, [*map(job, range(1, 7)), job(7, "Cook")])
    detail(store, 6, countries=("US",))
    assert digest_of(store)[:3] == (
        "5 in the first read of 1 company",
        (DigestLine("First read of Acme: 5 wanted"),),
        0,
    )
    start, lasting = store.changes()[-1]["cursor"], [job(1), job(6, countries=("US",))]
    store.save(acme, [*lasting, job(2), job(5), job(8), job(9), job(10), job(11, "Cook")])
    store.save(acme, [*lasting, job(2, "Backend Lead"), job(3), job(5), job(8), job(10)])
    detail(store, 1, description="We build.")
    detail(store, 5, countries=("US",))
    detail(store, 8, location="Berlin", countries=("DE",))
    detail(store, 10, countries=("US",))
    digest = digest_of(store, start)
    assert digest.headline == "1 new, 1 edited, 1 closed"
    assert digest.lines == (
        ("New: Backend 8, Acme, Berlin", "https://acme.example/jobs/4108"),
        ("Edited: Backend Lead, Acme", "https://acme.example/jobs/4102"),
        ("Closed: Backend 4, Acme", None),
    )
    monkeypatch.setattr(summary, "MOST_LINES", 1)
    assert digest_of(store, start)[1:3] == (digest.lines[:1], 2)
    assert digest_of(store, store.changes()[-1]["cursor"]) is None


def test_a_corrected_address_gets_what_the_old_one_was_owed(store):
    acme = store.add_company()
    store.save(acme, [job(1)])
    with store.connect() as connection:
        start = open_channels(connection, "jobs", ["good", "typo"])[0]["good"]
        store.save_in(connection, acme, [job(1), job(2)])
    end = store.changes(start)[0]["cursor"]
    with store.connect() as connection:
        move_cursor(connection, "jobs", "good", end)
        cursors = {"good": end, "mended": start}
        assert open_channels(connection, "jobs", list(cursors)) == (cursors, 1)
        mark_reported(connection, "jobs")
        cursors["added"] = end
        assert open_channels(connection, "jobs", list(cursors)) == (cursors, 0)


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://a.example/j/a_b-1?id=2&x=%20#c", "https://a.example/j/a_b-1?id=2&x=%20#c"),
        ("https://a.example/@here/*b*/_c_", "https://a.example/%40here/%2Ab%2A/%5Fc%5F"),
        ("https://a.example/[x](y)<z|~ `", "https://a.example/%5Bx%5D%28y%29%3Cz%7C%7E%20%60"),
        ("https://bücher.example/?a&lt;", "https://xn--bcher-kva.example/?a&lt%3B"),
        ("https://bank.example@evil.example/", None),
        ("javascript:alert(1)", None),
        ("https://[/", None),
        ("https://a.example/" + "x" * 500, None),
    ],
)
def test_a_link_holds_no_markup(url, link):
    assert bare_link(url) == link


def test_lines_that_do_not_fit_are_counted():
    lines = tuple(DigestLine("新" * 30, f"https://a.example/{n}") for n in range(100))
    message = NewsMessage(event=NotifyEvent.NEWS, digest=Digest("h", lines, 7, "footer"))
    body = message.body_within(1000)
    assert 800 < len(body.encode()) <= 1000
    assert body.endswith(f"and {107 - body.count('https')} more\nfooter")
