"""Recorded pages, and markup that no site should send."""

import json
import random

import pytest

from scrapers.html_parsing import MAX_DEPTH
from scrapers.pages.reader import read_page
from tests.helpers import shared

URL = "https://acme.example/careers"
JOB = '<a href="/jobs/100">Data Engineer</a>'


def test_the_recorded_pages():
    folder = shared("scrapers/samples")
    manifest = json.loads((folder / "manifest.json").read_text())
    samples = [s for s in manifest if s["kind"] == "html"]
    assert samples
    for sample in samples:
        listing = read_page((folder / sample["file"]).read_text(), sample["original_url"] or URL)
        expected, name = sample["expected"], sample["file"]
        assert len(listing.postings) == expected.get("count", 0), name
        assert {p.title for p in listing.postings} >= set(expected.get("titles", ())), name
        assert listing.challenge == (expected.get("outcome") == "blocked"), name
        assert listing.needs_scripts or expected.get("outcome") != "needs-browser", name
        assert not (listing.more or listing.says_empty), name
        assert not (listing.postings and listing.listing_url), name


@pytest.mark.parametrize(
    "opening",
    [
        "<div>",
        "<ul><li>",
        "<table><tr><td>",
        "<b><p>",
        "<li><dd>",
        "<span><div></span>",
        "<div><x></x ></y>",
    ],
)
def test_deep_nesting_keeps_its_jobs(opening):
    html = opening * 3000 + JOB
    assert [posting.title for posting in read_page(html, URL).postings] == ["Data Engineer"]


@pytest.mark.parametrize(
    ("opening", "closing"), [("<div>", ""), ("<DIV >", "</div>"), ("<ul><li>", ""), ("<x-y>", "")]
)
def test_nesting_past_the_limit_is_refused(opening, closing):
    listing = read_page(opening * (MAX_DEPTH + 1) + JOB + closing * (MAX_DEPTH + 1), URL)
    assert "nested more than 20,000 deep" in listing.unreadable


@pytest.mark.parametrize("flat", ["<br>", "<p>x", "<div></div>", "<svg><path d=''/></svg>"])
def test_many_tags_are_not_deep_nesting(flat):
    assert not read_page(flat * (MAX_DEPTH + 1), URL).unreadable


def test_a_long_list_is_read_whole():
    rows = "".join(f'<li><div><a href="/jobs/{n}">Cook {n}</a><p>Oslo</div>' for n in range(2000))
    postings = read_page(f"<ul>{rows}</ul>", URL).postings
    assert [(p.title, p.location) for p in postings] == [(f"Cook {n}", "Oslo") for n in range(2000)]


def test_any_soup_of_tags_gives_sound_postings():
    parts = [
        *("<div class=job>", "</div>", "<li>", "<table>", "<tr>", "<td>", "<h1>", "<h3>", "</h3>"),
        *(
            "<a href=/jobs/1>",
            "<a href=/jobs/22>",
            "<a href>",
            "<a href='http://[x'>",
            "</a>",
            "<br>",
        ),
        *(
            "Cook",
            "Apply",
            "Next",
            "2",
            "²",
            "Berlin",
            " | ",
            ":",
            "Location:",
            "\x00",
            "\ud800",
            "\x1b",
        ),
        *(
            "<time datetime>",
            "<base href=//>",
            "<nav>",
            "<header>",
            "<button>",
            "<frameset>",
            "<!--x-->",
        ),
        *(
            "<body data-href=/jobs/3>",
            "<html class=load-more>",
            "<b>",
            "<svg>",
            "📍",
            "No jobs",
            "-",
        ),
        *('<script type="application/ld+json">' + "[" * 2000 + '"JobPosting"</script>', "<x:y>"),
    ]
    dice = random.Random(1)
    seen = 0
    for _ in range(1500):
        html = "".join(dice.choices(parts, k=dice.randrange(40)))
        postings = read_page(html, URL, dice.choice([None, None, "a", "*"])).postings
        seen += len(postings)
        assert len({posting.key for posting in postings}) == len(postings), html
        for posting in postings:
            assert posting.title.strip() and posting.title.isprintable(), html
            assert posting.url.startswith("https://"), html
    assert seen > 100
