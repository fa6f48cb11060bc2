"""Postings in the data that a page carries for its scripts, and in microdata."""

import html
import json

import pytest

from scrapers.pages.listing import JobSign, MoreSign
from scrapers.pages.reader import read_page

URL = "https://acme.example/careers"
JOBS = [
    {"id": 71, "title": "Line Cook | Nights", "location": "Oslo", "url": "/jobs/71"},
    {"id": 72, "title": "Pâtissier", "location": "Lyon", "url": "/jobs/72"},
]
EXPECTED = [(job["title"], job["location"], f"https://acme.example{job['url']}") for job in JOBS]


def next_data(props):
    text = json.dumps({"props": {"pageProps": props}})
    return f'<script id="__NEXT_DATA__" type="application/json">{text}</script>'


def flight(props):
    """Next.js cuts its stream anywhere, and counts the length of a text row in bytes."""
    stream = f'1:I[5,[],""]\n2:T6,é\n3:[8:{json.dumps(["$", "$L1", None, props])}\n'
    chunks = (json.dumps([1, part], separators=(",", ":")) for part in (stream[:70], stream[70:]))
    return "".join(f"<script>self.__next_f.push({chunk})</script>" for chunk in chunks)


def flattened(value, indexed_keys):
    table = []

    def add(item):
        table.append(item)
        at = len(table) - 1
        if isinstance(item, list):
            table[at] = [add(inner) for inner in item]
        elif isinstance(item, dict):
            table[at] = {f"_{add(k)}" if indexed_keys else k: add(v) for k, v in item.items()}
        return at

    add(value)
    return json.dumps(table)


def remix(props):
    stream = json.dumps(flattened({"loaderData": props}, indexed_keys=True) + "\n")
    return f"<script>window.__remixContext.streamController.enqueue({stream});</script>"


LITERAL = """[{id: 71, title: 'Line Cook | Nights', location: %s, url: '/jobs/71', open: !0},
    {id: 72, title: "Pâtissier", location: 'Lyon', url: '/jobs/72',},]"""
PAGES = {
    "Next.js pages": next_data({"jobs": JOBS}),
    "Next.js flight": flight({"openings": JOBS}),
    "Nuxt 3": '<script type="application/json" id="__NUXT_DATA__">'
    f"{flattened({'data': {'vacancies': JOBS}}, indexed_keys=False)}</script>",
    "Nuxt 2": "<script>window.__NUXT__=(function(a,b){return {data:[{jobs:"
    + LITERAL % "b"
    + '}]}}(null,"Oslo"));</script>',
    "Remix stream": remix({"routes/careers": {"jobs": JOBS}}),
    "assigned JSON": f"<script>window.state = {json.dumps({'jobs': JOBS})}; go()</script>",
    "literal in a function": "<script>$(function () { if (a) { b({c: 1}) } const jobs = "
    + LITERAL % "'Oslo'"
    + "; draw(jobs) })</script>",
    "parsed string": f"<script>var jobs = JSON.parse({json.dumps(json.dumps(JOBS))})</script>",
    "single quotes": f"<script>var jobs = JSON.parse('{json.dumps(JOBS)}')</script>",
    "attribute": f'<div data-props="{html.escape(json.dumps({"jobs": JOBS}))}"></div>',
    "hidden input": f'<input type="hidden" id="jobs" value="{html.escape(json.dumps(JOBS))}">',
    "edges": next_data({"allJob": {"edges": [{"node": job} for job in JOBS]}}),
    "cache": next_data({"cache": {f"JobPosting:{job['id']}": job for job in JOBS}}),
    "by team": next_data({"teams": [{"name": "Team", "jobs": [job]} for job in JOBS]}),
    "unnamed": next_data({"items": [job | {"employmentType": "FULL_TIME"} for job in JOBS]}),
}


@pytest.mark.parametrize("form", PAGES)
def test_jobs_are_found_by_their_shape(form):
    listing = read_page(PAGES[form], URL)
    assert [(p.title, p.location, p.url) for p in listing.postings] == EXPECTED
    assert listing.how == "json" and listing.evidence.strong and not listing.more_signs


@pytest.mark.parametrize(
    "props",
    [
        {"team": [{"name": "A. B.", "title": "Engineer", "location": "Oslo", "department": "R"}]},
        {"careers": [{"id": 1, "title": "Staff Engineer", "quote": "I like it", "city": "Oslo"}]},
        {"jobFilters": [{"id": 1, "title": "Engineer", "url": "/jobs?c=1"}]},
        {"positions": [{"id": 1, "name": "Engineer"}, {"id": 2, "name": "Designer"}]},
        {"careers": [{"id": 1, "title": "Benefits", "url": "/careers/benefits"}]},
        {"posts": [{"id": 1, "title": "Engineer tips", "url": "/blog/1", "location": "Oslo"}]},
        {"relatedJobs": JOBS},
        {"jobs": []},
    ],
)
def test_what_only_resembles_job_records(props):
    listing = read_page(next_data(props), URL)
    assert not (listing.postings or listing.says_empty)


def test_data_on_a_page_about_something_else_is_no_list():
    assert not read_page(PAGES["Next.js pages"], "https://acme.example/pricing").postings


def test_the_cards_that_a_page_shows_beat_its_data():
    cards = '<p><a href="/jobs/71">Line Cook</a></p><p><a href="/jobs/73">Waiter</a></p>'
    postings = read_page(cards + PAGES["Next.js pages"], URL).postings
    assert [posting.title for posting in postings] == ["Line Cook", "Waiter"]


@pytest.mark.parametrize("closed", [{"status": "Closed"}, {"isActive": False}, {"draft": True}])
def test_a_closed_record_is_left_out_and_not_missed(closed):
    listing = read_page(next_data({"jobs": [JOBS[0], JOBS[1] | closed], "total": 2}), URL)
    assert (len(listing.postings), listing.total, listing.more) == (1, 1, False)


@pytest.mark.parametrize(
    ("beside", "sign"),
    [
        ({"totalCount": 40}, MoreSign.STATED_TOTAL),
        ({"count": 2, "maxCount": 40}, MoreSign.STATED_TOTAL),
        ({"meta": {"pagination": {"page": 1, "pageCount": 3}}}, MoreSign.PAGE_COUNT),
        ({"pageInfo": {"hasNextPage": True}}, MoreSign.PAGE_COUNT),
    ],
)
def test_data_that_is_only_a_first_page_says_so(beside, sign):
    listing = read_page(next_data({"jobs": JOBS, **beside}), URL)
    assert listing.more and listing.more_signs == (sign,)


@pytest.mark.parametrize(("total", "more"), [(10, False), (35, True)])
def test_the_data_behind_ten_cards_may_count_more(total, more):
    jobs = [{"id": n, "title": f"Cook {n}", "location": "Oslo"} for n in range(10)]
    cards = "".join('<p><a href="/jobs/{id}">{title}</a></p>'.format(**job) for job in jobs)
    assert read_page(cards + next_data({"jobs": jobs, "total": total}), URL).more == more


def test_featured_records_are_not_the_whole_list():
    assert MoreSign.FEATURED in read_page(next_data({"featuredJobs": JOBS}), URL).more_signs


def test_records_with_no_address_are_known_by_their_ids():
    jobs = [{"jobId": n, "jobTitle": "Cook", "city": "Oslo"} for n in (1, 2)]
    both, one = (read_page(next_data({"rows": rows}), URL).postings for rows in (jobs, jobs[1:]))
    assert len(both) == 2 and both[1] == one[0] and one[0].url == URL


@pytest.mark.parametrize(
    "script",
    [
        "jobs = " + "[{a:" * 50_000,
        "jobs = " + '{"a":' * 50_000,
        "jobs;" + "a={b:'" * 50_000,
        "jobs = {a: '\ud800\x00'}",
        'self.__next_f.push([1,"1:Tffffffff,jobs"])',
        'streamController.enqueue("[{\\"_1\\":0,\\"_9\\":[]},\\"jobs\\",[0,2,-5,true]]")',
        "__NUXT__=(function(a){return jobs}(",
    ],
    ids=lambda script: ascii(script[:20]),
)
def test_malformed_or_cyclic_data_gives_nothing(script):
    assert not read_page(f"<script>{script}</script>", URL).postings


MICRODATA = """<div itemscope itemtype="https://schema.org/JobPosting">
<div itemprop="hiringOrganization" itemscope><span itemprop="name">Acme</span></div>
<a href="/x/{0}"><b itemprop="title">{0}</b></a><meta itemprop="validThrough" content="{1}">
<p itemprop="jobLocation" itemscope><span itemprop="address" itemscope>
<meta itemprop="addressLocality" content="Akureyri"></span></p>
<div itemprop="description"><p>Gott <i>starf</i></p></div></div>"""


def test_microdata_needs_no_known_words():
    rows = [("Bókari", ""), ("Matráður", "2999-01-01")]
    listing = read_page("".join(MICRODATA.format(*row) for row in rows), "https://acme.example/x")
    assert [(p.title, p.location, p.url, p.description) for p in listing.postings] == [
        (title, "Akureyri", f"https://acme.example/x/{title}", "Gott starf") for title, _ in rows
    ]
    assert listing.evidence.signs == (JobSign.JOB_POSTING,)
