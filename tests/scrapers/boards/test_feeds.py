"""RSS and Atom feeds, which close postings only where they say that they are whole."""

import pytest

from tests.scrapers.boards.mocks import RECRUITER, each
from tests.scrapers.here import scrape
from tests.scrapers.sites import Reply, listing, page

FEED = "https://acme.example/jobs.xml"
ITEM = f"""<item><title>{{title}}</title><link>/jobs/{{n}}</link><author>{RECRUITER}</author>
<pubDate>Sun, 01 Mar 2026 10:00:00 +0000</pubDate><category>Yard</category></item>"""
ENTRY = """<entry><id>urn:{n}</id><title>{title}</title><link rel="edit" href="/edit"/>
<link href="/jobs/{n}"/><category term="Yard"/>
<published>2026-03-01T10:00:00Z</published></entry>"""


def rss(jobs, head=""):
    text = f'<?xml version="1.0"?><rss><channel>{head}{each(ITEM, jobs)}</channel></rss>'
    return Reply(text, headers={"Content-Type": "application/rss+xml"})


def atom(jobs, head=""):
    text = f'<feed xmlns="http://www.w3.org/2005/Atom">{head}{each(ENTRY, jobs)}</feed>'
    return Reply(text, headers={"Content-Type": "application/atom+xml"})


@pytest.mark.parametrize(
    ("feed", "outcome"),
    [
        (rss([1, 2]), "incomplete"),
        (atom([1, 2]), "incomplete"),
        (rss([1, 2], '<totalResults xmlns="urn:opensearch">2</totalResults>'), "ok"),
        (rss([1, 2], '<totalResults xmlns="urn:opensearch">3</totalResults>'), "incomplete"),
        (atom([1, 2], '<complete xmlns="http://purl.org/syndication/history/1.0"/>'), "ok"),
        (atom([1], '<link rel="next" href="/second"/>'), "ok"),
    ],
)
def test_a_feed_is_whole_only_on_its_own_word(site, proxied, feed, outcome):
    site.routes |= {FEED: feed, "https://acme.example/second": atom([2])}
    found = scrape(FEED)
    assert (found.outcome, found.source) == (outcome, "feed:acme.example/jobs.xml"), found.detail
    assert [(p.title, p.url, p.date, p.department) for p in found.postings] == [
        (f"Welder {n}", f"https://acme.example/jobs/{n}", "2026-03-01", "Yard") for n in (1, 2)
    ]
    assert RECRUITER not in repr(found)


@pytest.mark.parametrize(
    ("title", "folder", "outcome"),
    [("Acme", "blog", "incomplete"), ("Acme", "jobs", "ok"), ("Jobs at Acme", "blog", "ok")],
)
def test_a_whole_feed_is_ok_only_with_a_sign_of_jobs(site, proxied, title, folder, outcome):
    def feed(head):
        item = f"<entry><title>Party</title><link href='/{folder}/{len(head)}'/></entry>"
        return atom([], f"<title>{title}</title>{head}{item}")

    url = "https://jobs.acme.example/feed"
    site.routes |= {url: feed('<link rel="next" href="/feed/2"/>'), f"{url}/2": feed("")}
    found = scrape(url)
    assert found.outcome == outcome
    assert ("nothing shows that this feed lists jobs" in str(found.detail)) is (outcome != "ok")


def test_items_that_leave_a_feed_stay_open(scraping, site):
    scraping.behind_proxy()
    scraping.prepare({"Acme": FEED})
    for jobs in ([1, 2], [2, 3], [2, 3]):
        site.routes[FEED] = rss(jobs)
        run = scraping.project.cli("run", "jobs")
        assert "incomplete" in run.stdout + run.stderr
    assert len(scraping.postings()["Acme"]) == 3


def test_a_feed_that_is_gone_fails_and_an_empty_one_proves_nothing(site, proxied):
    assert scrape(FEED).outcome == "failed"
    site.routes[FEED] = rss([])
    found = scrape(FEED)
    assert (found.outcome, found.how) == ("incomplete", "feed")


def test_an_advertised_feed_is_read_only_if_the_page_has_no_list(site, proxied):
    link = f'<link rel="alternate" type="application/rss+xml" href="{FEED}">'
    site.routes |= {FEED: rss([1, 2]), "https://acme.example/": page(f"{link}<h1>Careers</h1>")}
    site.routes["https://acme.example/list"] = listing([1, 2, 3], link)
    assert scrape("https://acme.example/").source == "feed:acme.example/jobs.xml"
    assert scrape("https://acme.example/list").source == "page"
