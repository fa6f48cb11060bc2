"""Recorded pages, and markup that no site should send."""

import json
import random

import pytest

from scrapers.pages import read_page
from scrapers.pages.markup import Document
from scrapers.pages.parsing import MAX_ATTRIBUTES, MAX_DEPTH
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
def test_depth_is_bounded_and_the_jobs_are_kept(opening):
    html = opening * 10_000 + JOB
    page = Document(html, URL)
    assert page.element(page.tree.css_first("a")).depth < 5 * MAX_DEPTH
    assert [posting.title for posting in read_page(html, URL).postings] == ["Data Engineer"]


def test_attributes_are_bounded():
    page = Document('<div x=">" ' + " ".join(f"a{n}" for n in range(30_000)) + ">" + JOB, URL)
    assert len(page.tree.css_first("div").attributes) <= MAX_ATTRIBUTES


def test_formatting_that_opens_again_is_bounded():
    html = "<p>" + "".join(f"<b id={n}>" for n in range(1500)) + "<p>x" * 1500
    assert len(Document(html, URL).tree.css("b")) < 20 * 1500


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
