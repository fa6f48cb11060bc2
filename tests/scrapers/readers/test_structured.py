import json
from datetime import date

import pytest

from scrapers.pages.reader import read_page
from scrapers.posting import Posting
from tests.helpers import shared

URL = "https://acme.example/careers"
COOK = {"@type": "JobPosting", "title": "Cook", "url": "/jobs/1"}


def script(document):
    text = document if isinstance(document, str) else json.dumps(document)
    return f'<script type="application/LD+JSON">{text}</script>'


def found(html):
    return [
        (p.title, p.url.removeprefix("https://acme.example")) for p in read_page(html, URL).postings
    ]


@pytest.mark.parametrize(
    "document",
    [
        COOK,
        [None, 3, COOK, COOK],
        {"@graph": [{"@type": "WebPage", "mainEntity": {"itemListElement": [{"item": COOK}]}}]},
        {"@type": "ListItem", "url": "/jobs/1", "item": {"@type": "JobPosting", "name": "Cook"}},
        COOK | {"@type": ["Thing", "https://schema.org/JobPosting"], "title": [{"@value": "Cook"}]},
        COOK | {"title": "&lt;b&gt;Cook&lt;/b&gt;", "jobLocation": [1, {"address": [[]]}]},
        '//<![CDATA[\n{"@type": "JobPosting", "title": "Cook\n", "url": "/jobs/1",};\n//]]>',
    ],
)
def test_a_posting_is_found_wherever_it_is(document):
    assert found(script("{JobPosting") + script(document)) == [("Cook", "/jobs/1")]


def test_the_fields():
    place = {"addressLocality": "Oslo", "addressCountry": {"name": "NO"}}
    item = COOK | {
        "jobLocation": [{"address": place}, {"address": "Bergen"}],
        "jobLocationType": "TELECOMMUTE",
        "employmentUnit": {"name": "Kitchen"},
        "datePosted": "2026-03-01T23:00:00-05:00",
        "description": "<p>Soup &amp; bread</p><ul><li>Daily</li></ul>",
    }
    listing = read_page(script(item), URL)
    assert listing.how == "json-ld"
    assert listing.postings == [
        Posting(
            key="acme.example/jobs/1",
            title="Cook",
            url="https://acme.example/jobs/1",
            location="Oslo, NO; Bergen",
            remote=True,
            department="Kitchen",
            date="2026-03-01",
            description="Soup & bread\n- Daily",
            countries=("NO",),
        )
    ]


def test_links_give_the_addresses_and_jobs_that_the_data_lacks():
    bare = [{"@type": "JobPosting", "title": title} for title in ("Cook", "Former Baker")]
    links = '<p><a href="/jobs/1">Cook</a></p><p><a href="/jobs/2">Waiter</a></p>'
    assert found(script(bare) + links) == [("Cook", "/jobs/1"), ("Waiter", "/jobs/2")]


@pytest.mark.parametrize("url", [None, "/apply", "javascript:alert(1)"])
def test_jobs_with_one_address_stay_apart(url):
    items = [COOK | {"title": title, "url": url, "identifier": "acme"} for title in ("A", "B")]
    postings = read_page(script(items), URL).postings
    assert len({posting.key for posting in postings}) == 2
    assert all(posting.url.startswith("https://") for posting in postings)


def test_markup_and_a_card_that_word_a_title_differently_are_one_job():
    bare = {"@type": "JobPosting", "title": "Line Cook, Night Shift"}
    links = '<p><a href="/jobs/1">Line Cook</a></p><p><a href="/jobs/2">Head Cook</a></p>'
    assert found(script(bare) + links) == [(bare["title"], "/jobs/1"), ("Head Cook", "/jobs/2")]


def test_a_slogan_is_no_posting():
    assert found(script({"@type": "JobPosting", "title": "Join our team"})) == []


@pytest.mark.parametrize(
    ("last_day", "listed"),
    [("2019-05-01", False), ("2026-02-28T23:00", True), ("1970-01-01", True), ("soon", True)],
)
def test_an_expired_posting_is_left_out(last_day, listed):
    html = script(COOK | {"validThrough": last_day})
    assert bool(read_page(html, URL, today=date(2026, 3, 1)).postings) == listed


def test_a_job_that_the_page_still_shows_outlasts_its_stale_markup():
    html = script(COOK | {"validThrough": "2019-05-01"}) + '<a href="/jobs/1">Cook</a>'
    assert found(html) == [("Cook", "/jobs/1")]


@pytest.mark.parametrize("reference", [{"@id": "#hq"}, "#hq", [{"@type": "Place", "@id": "#hq"}]])
def test_a_place_may_be_referred_to(reference):
    place = {"@id": "#hq", "address": {"@id": "#street"}}
    others = script([place, {"@id": "#street", "addressLocality": "Oslo"}])
    (posting,) = read_page(script(COOK | {"jobLocation": reference}) + others, URL).postings
    assert posting.location == "Oslo"


def test_text_that_is_escaped_twice():
    folder = shared("faults")
    postings = read_page((folder / "escaped-twice.html").read_text(), URL).postings
    expected = json.loads((folder / "escaped-twice.expected.json").read_text())
    assert {posting.title: posting.description for posting in postings} == expected
