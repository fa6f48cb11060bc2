"""What a page says besides its jobs: where the list goes on, or why there is none."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from scrapers.pages.reader import read_page

URL = "https://acme.example/jobs"
LIST = (
    "<ul>" + "".join(f'<li><a href="/jobs/{n}00">Cook {n}</a></li>' for n in range(1, 6)) + "</ul>"
)
PROSE = "<h1>Acme</h1><p>" + "We make anvils and have done so for a long time. " * 8 + "</p>"
TRACKER = """<script src="https://www.googletagmanager.com/gtag/js"></script>
<script>window.dataLayer = []; document.head.appendChild(tag)</script>"""


@pytest.mark.parametrize(
    ("here", "pager", "following"),
    [
        ("", '<link rel="next" href="/jobs/page/2/">', "/page/2/"),
        ("", '<nav><a href="?page=2">Next ›</a></nav>', "?page=2"),
        ("", '<a href="?cursor=abc" aria-label="Nächste Seite"><svg></svg></a>', "?cursor=abc"),
        ("", '<a href="?p=2">次へ</a>', "?p=2"),
        ("", '<a href="?p=2">Load more</a>', "?p=2"),
        ("", '<a href="?s=5"><img alt="Next" src="n.gif"></a>', "?s=5"),
        ("", '<b>1-5</b><a href="?start=5">6-10</a><a href="?start=10">11-15</a>', "?start=5"),
        ("?skip=5", '<a href="?skip=0">Előző</a><a href="?skip=10">Következő</a>', "?skip=10"),
        ("", '<p>Lead</p><a href="/jobs/more?page=2">Show 20 more</a>', "/more?page=2"),
        ("", '<li class="next"><a href="?p=2">Xyz</a></li>', "?p=2"),
        ("", '<a href="?p=9">»</a><a href="?p=2">›</a>', "?p=2"),
        ("", '<b>1</b><a href="?s=5">2</a><a href="?s=10">3</a><a href="?s=90">»</a>', "?s=5"),
        ("?s=5", '<a href="?s=0">1</a><b>2</b><a href="?s=10">3</a>', "?s=10"),
        ("?s=5", '<a href="?s=0">1</a><a href="?s=5">2</a><a href="?s=10">3</a>', "?s=10"),
        ("?page=2", '<a href="?page=1">1</a><a href="?page=3">3</a>', "?page=3"),
        ("?page=1", '<a href="?page=0">1</a><b>2</b><a href="?page=2">3</a>', "?page=2"),
        ("?page=3", '<a href="?page=1">1</a><a href="?page=2">2</a><b>3</b>', None),
        ("?s=10", '<a href="?s=0">1</a><a href="?s=5">2</a><b>3</b>', None),
        ("/3", '<a href="/jobs">1</a><a href="/jobs/2">2</a><b>3</b>', None),
        ("?page=2", '<a href="?page=1">1</a><b>2</b><a href="?page=2">Next</a>', None),
        ("?page=3", '<li class="disabled"><a href="#">Next</a></li>', None),
        ("", '<link rel="next" href="/our-history">', None),
        ("", '<a href="/blog/page/2">Next</a>', None),
        ("", '<a href="https://other.example/jobs?page=2">Next</a>', None),
        ("", '<div class="carousel"><button>Next</button></div>', None),
        ("", "<button disabled>Load more</button><button hidden>Show more</button>", None),
        ("", '<div class="filters"><button>Show more</button></div>', None),
        ("", "<p>Showing 1–5 of 5</p><p>5 jobs</p>", None),
        ("?page=2", "<p>Showing 6–10 of 10</p>", None),
    ],
)
def test_the_next_page(here, pager, following):
    listing = read_page(LIST + pager, URL + here)
    assert listing.next_url == (following and URL + following)
    assert len(listing.postings) == 5
    assert not listing.more


@pytest.mark.parametrize(
    "control",
    [
        '<button id="it">Load more jobs</button>',
        '<div><script></script><a href="#">x</a><a id="it" href="#">Mehr laden</a></div>',
        '<div id="it" class="js-load-more">Xyz</div>',
        '<a id="it" href="javascript:go(2)">Next</a>',
        '<p class="pager"><button class="active">1</button><button id="it">2</button></p>',
    ],
)
def test_a_control_that_only_a_script_can_work(control):
    listing = read_page(LIST + control, URL)
    assert listing.more and not listing.next_url
    assert LexborHTMLParser(LIST + control).css_first(listing.more_selector).id == "it"


def test_a_pager_far_above_the_cards_of_a_grouped_list():
    pager = '<p class="pagination"><button aria-label="Next page"></button></p>'
    html = "<div>" * 12 + LIST + "</div>" * 8 + pager + "</div>" * 4
    assert read_page(html, URL).more_selector


@pytest.mark.parametrize("count", ["<p>Showing <b>1</b>-<b>5</b> of 1,200</p>", "<h2>40 jobs</h2>"])
def test_a_page_that_counts_more_jobs_than_it_shows(count):
    listing = read_page(count + LIST, URL)
    assert listing.more and not listing.more_selector


@pytest.mark.parametrize(
    "html",
    [
        '<div id="root"></div><script src="/main.js"></script>',
        '<div id="root"></div><script src="/static/app.cookie-free.js"></script>',
        PROSE + '<div id="x"></div><script src="/bundle.js"></script>',
        PROSE + '<ul class="job-list"></ul><script src="https://widget.example/w.js"></script>',
        '<a href="/jobs/100">Open application</a><ul id="jobs"></ul><script src="/a.js"></script>',
        PROSE + "<p>Loading…</p><script>fetch('/api').then(show)</script>",
        PROSE + '<acme-list></acme-list><script type="module" src="/m.js"></script>',
        PROSE + '<div id="l"></div><script>l.textContent = atob("eA==")</script>',
        PROSE + '<div id="jobs">No open positions</div><script>fetch("/jobs.json")</script>',
        PROSE
        + '<div id="jobs"></div><a href="/jobs/all">All jobs</a><script src="/a.js"></script>',
    ],
)
def test_a_list_that_a_script_fills_in_needs_the_browser(html):
    assert read_page(html + TRACKER, URL).needs_scripts


@pytest.mark.parametrize(
    "html",
    [
        "",
        PROSE,
        PROSE + '<div id="jobs"></div>',
        '<div class="no-jobs-icon"></div><p>No open roles.</p><script src="/a.js"></script>',
        PROSE + '<div class="clear"></div><script src="/menu.js"></script>',
        PROSE + '<script type="application/ld+json">{"@type": "Organization"}</script>',
        PROSE + '<p>We have no open positions.</p><div id="m"></div><script src="/a.js"></script>',
        LIST + '<div id="root"></div><script src="/main.js"></script>',
    ],
)
def test_a_plain_page_needs_no_browser(html):
    assert not read_page(html + TRACKER, URL).needs_scripts


@pytest.mark.parametrize(
    ("html", "empty"),
    [
        ("<p>There are currently no open positions.</p>", True),
        ("<p>We don’t have any vacancies right now.</p>", True),
        ("<p>Zurzeit haben wir keine offenen Stellen.</p>", True),
        ("<p>Aucune offre pour le moment.</p>", True),
        ("<p>現在募集は行っておりません</p>", True),
        ("<p hidden>No jobs found</p>", False),
        ('<div style="display: none"><p>No jobs found</p></div>', False),
        ('<p v-if="none">No jobs found</p>', False),
        ("<p>Loading...</p><p>0 jobs</p><script src='/a.js'></script>", False),
        ("<p>If there are no open positions, write to us.</p>", False),
        ("<p>No roles that suit you? Write to us.</p>", False),
        ("<p>Keine passenden Stellen dabei?</p>", False),
        ("<p>10 jobs</p>", False),
        ("<p>Down for maintenance</p>", False),
    ],
)
def test_a_page_says_that_nothing_is_open(html, empty):
    assert read_page(PROSE + html, URL).says_empty is empty


@pytest.mark.parametrize(
    ("html", "challenge"),
    [
        ("<title>Just a moment...</title><script>window._cf_chl_opt = {}</script>", True),
        ('<iframe src="https://geo.captcha-delivery.com/c"></iframe>', True),
        ("<h1>Please verify you are a human</h1>", True),
        (PROSE + '<form><div class="g-recaptcha"></div></form>', False),
        (PROSE + '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>', False),
        (LIST + "<label>Verify you are human</label>", False),
    ],
)
def test_a_challenge(html, challenge):
    assert read_page(html, URL).challenge is challenge


@pytest.mark.parametrize(
    ("path", "html", "target"),
    [
        (
            "/",
            '<footer><a href="/about">About</a><a href="/karriere">Karriere</a></footer>',
            "/karriere",
        ),
        ("/careers", '<a href="/careers">Careers</a><a href="/o">See open roles</a>', "/o"),
        ("/careers", '<iframe src="/embed/list"></iframe>', "/embed/list"),
        ("/careers", LIST + '<a href="/jobs">View all jobs</a>', "/jobs"),
        ("/jobs/kitchen", LIST + '<a href="/jobs">View all jobs</a>', None),
        ("/careers", '<a href="/de/karriere">Karriere</a><a href="/s">Saved jobs</a>', None),
        ("/careers", '<iframe src="https://www.youtube.com/embed/x"></iframe>', None),
    ],
)
def test_the_list_is_elsewhere(path, html, target):
    site = "https://acme.example"
    assert read_page(PROSE + html, site + path).listing_url == (target and site + target)
