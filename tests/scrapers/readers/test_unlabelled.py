"""Lists and controls whose markup says little about them."""

import pytest

from scrapers.pages.reader import read_page

URL = "https://acme.example/careers"
JOBS = [("Data Engineer", "Berlin"), ("Product Designer", "Oslo"), ("Sales Manager", "Paris")]


def rows(template, jobs=JOBS):
    return "".join(template.format(title, place, 100 + n) for n, (title, place) in enumerate(jobs))


LIST = "<ul>" + rows('<li><a href="/jobs/{2}">{0}</a></li>', JOBS * 2) + "</ul>"


@pytest.mark.parametrize(
    "template",
    [
        '<li><a href="/jobs/{2}">{0} <em>{1}</em></a></li>',
        '<li><a href="/jobs/{2}">NEW: {0}</a> ({1})</li>',
        '<h2>{1}</h2><ul><li><a href="/jobs/{2}">{0}</a></li></ul>',
    ],
)
def test_a_title_is_clean_and_has_its_place(template):
    assert [(p.title, p.location) for p in read_page(rows(template), URL).postings] == JOBS


@pytest.mark.parametrize("form", ["{0} - {1} - Full-time", "{0} in {1}", "{0} / {1}", "{1}: {0}"])
def test_a_title_that_names_its_place_stays_whole(form):
    postings = read_page(rows(f'<li><a href="/jobs/{{2}}">{form}</a></li>'), URL).postings
    assert [(p.title, p.location) for p in postings] == [(form.format(*j), j[1]) for j in JOBS]


@pytest.mark.parametrize(
    ("heading", "action", "facts", "found"),
    [
        ("Oferty pracy", "Więcej", ["Łódź", "Poznań", "Gdańsk"], 3),
        ("Kariera", "Zobacz ofertę", ["w biurze"] * 3, 3),
        ("Kariera", "Więcej", ["Łódź", "Poznań", "Gdańsk"], 0),
        ("Oferty pracy", "Więcej", ["w biurze"] * 3, 0),
        ("Kariera", "Explore role", ["w biurze"] * 3, 0),
    ],
)
def test_jobs_whose_names_are_unknown_words(heading, action, facts, found):
    cards = "".join(
        f'<div><h3>{title}</h3><p>{fact}</p><a href="/careers/{title}">{action}</a></div>'
        for title, fact in zip(["Magazynier", "Spawacz", "Kucharz"], facts, strict=True)
    )
    assert len(read_page(f"<h1>{heading}</h1>{cards}", URL).postings) == found


@pytest.mark.parametrize(
    ("link", "follows"),
    [
        ('<a href="?page=2">Επόμενη</a>', True),
        ('<a href="/careers/page/2"><img src="n.gif"></a>', True),
        ('<a href="?page=9">Τελευταία</a>', False),
        ('<a href="?page=2&lang=el">Ελληνικά</a>', False),
        ('<a href="/press?page=2">Επόμενη</a>', False),
    ],
)
def test_a_link_is_next_by_its_address(link, follows):
    assert bool(read_page(LIST + link, URL).next_url) == follows


@pytest.mark.parametrize(
    ("html", "more"),
    [
        (LIST + '<div class="btn">Load more</div>', True),
        (LIST + "<p><button>View all jobs</button></p>", True),
        ("<button>View all jobs</button>" + LIST, False),
        (LIST + "<p>Page 1 of 3</p>", True),
        (LIST + "<p>Page 3 of 3</p>", False),
    ],
)
def test_a_list_that_goes_on(html, more):
    assert read_page(html, URL).more == more


@pytest.mark.parametrize(("does", "scrolls"), [("fetch('/more')", True), ("shrinkMenu()", False)])
def test_a_scroll_that_asks_the_server_may_bring_more(does, scrolls):
    script = f"<script>addEventListener('scroll', () => {does})</script>"
    assert read_page(LIST + script, URL).may_scroll == scrolls


def test_an_element_named_for_endless_scroll_may_bring_more():
    html = LIST + '<div class="scroll-sentinel"></div><script src="/app.js"></script>'
    assert read_page(html, URL).may_scroll


def test_a_picture_names_its_job():
    html = rows('<div><a href="/jobs/{2}"><img alt="{0}"></a></div>')
    assert [p.title for p in read_page(html, URL).postings] == [title for title, _ in JOBS]


@pytest.mark.parametrize(
    ("heading", "note"), [("Closed positions", "Oslo"), ("", "Position filled")]
)
def test_a_filled_job_is_no_posting(heading, note):
    old = f'<h2>{heading}</h2><ul><li><a href="/jobs/900">Chef</a> <span>{note}</span></li></ul>'
    assert {p.title for p in read_page(LIST + old, URL).postings} == {title for title, _ in JOBS}


def test_an_invitation_does_not_hide_a_framed_list():
    html = '<a href="/jobs/900">General application</a> Full-time<iframe src="/job-list"></iframe>'
    assert read_page(html, URL).listing_url == "https://acme.example/job-list"


def test_a_hidden_note_fills_no_job():
    html = rows('<li><a href="/jobs/{2}">{0}</a><p class="w-condition-invisible">Closed</p></li>')
    assert len(read_page(html, URL).postings) == len(JOBS)
