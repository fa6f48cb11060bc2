"""What a listing says for and against itself: its signs, its total, and what it is a part of."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from scrapers.pages.listing import JobSign, MoreSign
from scrapers.pages.reader import read_page

SITE = "https://acme.example"
URL = f"{SITE}/careers"
ROLES = ["Data Engineer", "Line Cook", "Sales Manager"]
LIST = "".join(f'<p><a href="/jobs/{4100 + n}">{t}</a></p>' for n, t in enumerate(ROLES))
TILES = '<p><a href="/jobs/kitchen">Kitchen</a></p><p><a href="/jobs/bar">Bar</a></p>'
ADVERT = "<h2>Requirements</h2><p>Knives</p><button>Apply</button><h2>Others</h2>"


def titles(listing):
    return [posting.title for posting in listing.postings]


def test_a_list_names_its_signs():
    evidence = read_page(f"<h2>Open positions</h2>{LIST}", URL).evidence
    assert evidence.strong
    assert evidence.signs == (JobSign.ROLE_TITLES, JobSign.JOB_ADDRESSES, JobSign.OPENINGS_HEADING)


def test_addresses_and_a_heading_alone_are_weak():
    listing = read_page(f"<h2>Open positions</h2>{TILES}", URL)
    assert listing.postings and not listing.evidence.strong


@pytest.mark.parametrize(
    "beside", ['<a href="/search">See open roles</a>', "<p>We have no open positions.</p>"]
)
def test_a_weak_list_yields_to_the_pages_own_word(beside):
    listing = read_page(f"<h2>Open positions</h2>{TILES}<hr><div>{beside}</div>", URL)
    assert not listing.postings and (listing.listing_url or listing.says_empty)


@pytest.mark.parametrize(
    "html",
    [
        "".join(f'<a href="/jobs/find?category={n}1">{t}</a>' for n, t in enumerate(ROLES)),
        "".join(f'<a href="/jobs/find?x[team][]={n}1&page=1">{t}</a>' for n, t in enumerate(ROLES)),
        "".join(f'<a href="/jobs/{t[:3]}">{t}</a><a href="/t/{t[:3]}">{t} jobs</a>' for t in ROLES),
        "<h2>We are hiring</h2>"
        + "".join(
            f"<article><h3>{step}</h3><p>30 minutes</p></article>"
            for step in ("Recruiter call", "Case study", "Final round")
        ),
        '<div class="job-list">' + '<a href="#">Data Engineer</a>' * 4 + "</div>",
        '<h1>Jobs</h1><div><a href="/jobs/intro">Welcome back</a></div>',
    ],
    ids=["filters", "nested filters", "searches", "steps", "placeholders", "lone link"],
)
def test_what_is_no_list_of_jobs(html):
    assert titles(read_page(html, URL)) == []


@pytest.mark.parametrize(
    "shown", [f"<h2>Featured jobs</h2>{LIST}", f'<div class="swiper">{LIST}</div>']
)
def test_featured_jobs_yield_to_the_full_list(shown):
    listing = read_page(f'{shown}<a href="https://jobs.acme.example/">Search jobs</a>', URL)
    assert (listing.postings, listing.listing_url) == ([], "https://jobs.acme.example/")


def test_featured_jobs_with_no_way_on_are_not_the_whole_list():
    listing = read_page(f"<h2>Featured jobs</h2>{LIST}", URL)
    assert titles(listing) == ROLES and listing.more_signs == (MoreSign.FEATURED,)


@pytest.mark.parametrize(
    ("query", "link", "target"),
    [
        ("", '<a href="/find">Weitere Stellen</a>', "/find"),
        ("", '<a href="/jobs">Zu den Stellenangeboten</a>', "/jobs"),
        ("", '<a href="https://sister.example/jobs">Jobs at Sister</a>', None),
        ("?location=Oslo", '<a href="/jobs">View all jobs</a>', None),
    ],
)
def test_a_few_jobs_beside_a_link_to_the_list(query, link, target):
    listing = read_page(f"{LIST}<hr><div>{link}</div>", URL + query)
    assert titles(listing) == ROLES and listing.listing_url == (target and SITE + target)


def test_career_paths_yield_to_the_link_to_the_list():
    paths = "".join(f"<div><h3>{role}</h3><p>Grow with us.</p></div>" for role in ROLES)
    html = f'<h2>Opportunities</h2>{paths}<hr><div><a href="/jobs">Search jobs</a></div>'
    listing = read_page(html, URL)
    assert (listing.postings, listing.listing_url) == ([], f"{SITE}/jobs")


def test_a_whole_list_is_not_doubted_for_a_link_in_the_menu():
    listing = read_page(f'<nav><a href="/jobs">All jobs</a></nav><h2>Latest jobs</h2>{LIST}', URL)
    assert titles(listing) == ROLES and not listing.more_signs


def test_jobs_on_a_home_page_lead_on_to_the_careers_page():
    listing = read_page(f'{LIST}<footer><a href="/careers">Careers</a></footer>', f"{SITE}/")
    assert listing.listing_url == URL


@pytest.mark.parametrize(
    ("said", "total", "more"),
    [
        ("<p>1 – 3 of 1,204</p>", 1204, True),
        ("<p>Showing <b>3</b> of <b>9</b> jobs</p>", 9, True),
        ("<p>3 of 3 results</p>", 3, False),
        ("<p>全 40 件中 3 件</p>", 40, True),
        ("<h2><b>17</b> open positions</h2>", 17, True),
        ("<h2>Open roles (17)</h2>", 17, True),
        ("<p>2 jobs</p><p>1 jobs</p>", 3, False),
        ("<p>999+ results</p>", None, False),
        ("<p>Step 3 of 5</p>", None, False),
        ("<p>We filled 200 positions last year</p>", None, False),
    ],
)
def test_a_stated_total(said, total, more):
    listing = read_page(said + LIST, URL)
    assert (listing.total, listing.more) == (total, more)


@pytest.mark.parametrize(
    ("html", "query", "more"),
    [
        (f'<div data-total-pages="3">{LIST}</div>', "", True),
        (f'<div data-total-pages="3">{LIST}</div>', "?page=3", False),
        (f'<div data-total-pages="1">{LIST}</div>', "", False),
        (f'{LIST}<div data-max-pages="2" data-current-page="2"></div>', "", False),
        (f'{LIST}<div class="news-slider" data-pages="4"></div>', "", False),
    ],
)
def test_a_count_of_pages(html, query, more):
    listing = read_page(html, URL + query)
    assert (MoreSign.PAGE_COUNT in listing.more_signs) == listing.more == more


def menu(values, name="page", selected=1):
    options = (
        f'<option value="{value}" {"selected" if n == selected else ""}>{n}</option>'
        for n, value in enumerate(values, 1)
    )
    return f'<select name="{name}">{"".join(options)}</select>'


@pytest.mark.parametrize(
    ("pager", "following", "more"),
    [
        (menu(["?page=1", "?page=2"], name=""), "?page=2", False),
        (f"<form>{menu([1, 2, 3], selected=2)}</form>", "?page=3", False),
        (menu([1, 2, 3]), None, True),
        (menu([1, 2, 3], selected=3), None, False),
        (menu([1, 2, 3], name="years"), None, False),
    ],
)
def test_a_drop_down_of_pages(pager, following, more):
    listing = read_page(LIST + pager, URL)
    assert (listing.next_url, listing.more) == (following and URL + following, more)


def test_a_drop_down_with_no_addresses_names_the_option_to_choose():
    html = LIST + menu([1, 2, 3], selected=2)
    assert LexborHTMLParser(html).css_first(read_page(html, URL).more_selector).text() == "3"


def declared(title):
    data = json.dumps({"@type": "JobPosting", "title": title})
    return f'<script type="application/ld+json">{data}</script>'


@pytest.mark.parametrize(
    ("path", "html", "own"),
    [
        ("/jobs/head-baker", f"<h1>Head Baker</h1>{ADVERT}", ["Head Baker"]),
        ("/jobs/7700", f"<title>Head Baker</title><h2>Head Baker</h2>{ADVERT}", ["Head Baker"]),
        ("/jobs/7700", f"<h1>Head Baker</h1>{ADVERT}", ["Head Baker"]),
        ("/x/matráður", declared("Matráður"), ["Matráður"]),
        ("/jobs/7700", "<h1>Matráður</h1>", []),
    ],
)
def test_a_jobs_own_page_is_not_a_list(path, html, own):
    listing = read_page(f'{html}{LIST}<a href="/jobs">Back to all jobs</a>', SITE + path)
    assert listing.single_job and titles(listing) == own
    assert listing.listing_url == f"{SITE}/jobs"


@pytest.mark.parametrize(
    ("path", "html"),
    [
        ("/careers", declared("Head Baker") + f"<h1>Head Baker</h1>{ADVERT}"),
        ("/jobs/engineer", f"<h1>Engineer jobs</h1>{LIST}<button>Apply</button>"),
        ("/jobs/2", f"<h1>Acme</h1>{LIST}"),
        ("/jobs?q=engineer", f"<title>Engineer</title><h1>Engineer</h1>{LIST}{ADVERT}"),
    ],
)
def test_a_list_is_not_a_jobs_own_page(path, html):
    listing = read_page(html, SITE + path)
    assert listing.postings and not listing.single_job


@pytest.mark.parametrize(
    ("path", "html", "words"),
    [
        ("/careers", "<p>Sorry, there are no open positions today.</p>", "no open positions"),
        ("/jobs?q=cook", "<p>No jobs match your search.</p>", "no jobs"),
        ("/jobs", "<p>No jobs match your search.</p>", None),
        ("/jobs", "<p>Tübingen Jobs</p>", None),
        ("/rooms", "<p>We have no vacancies.</p>", None),
    ],
)
def test_the_sites_own_words_for_no_openings(path, html, words):
    assert read_page(html, SITE + path).empty_words == words


def test_a_count_of_zero_waits_for_the_pages_scripts():
    html = "<p>Acme makes anvils.</p>" * 9 + '<p>0 jobs</p><script src="/a.js"></script>'
    assert read_page(html, URL).needs_scripts


@pytest.mark.parametrize(
    ("html", "target"),
    [
        ('<a href="/careers/vacancies">Take the leap</a>', "/careers/vacancies"),
        ("<button onclick=\"location.href='/find'\">Browse openings</button>", "/find"),
        (
            '<a href="https://sister.example/jobs">Jobs</a><a href="/open-roles">Open roles</a>',
            "/open-roles",
        ),
        ('<a href="/blog/how-we-fill-roles-fast">How we hire</a>', None),
    ],
)
def test_the_way_on_needs_no_usual_label(html, target):
    assert read_page(html, URL).listing_url == (target and SITE + target)
