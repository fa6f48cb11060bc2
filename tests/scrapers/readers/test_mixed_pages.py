"""Pages on which a wrong list would look whole: odd titles, stray links, counts and buttons."""

import json

import pytest

from scrapers.pages.listing import MoreSign
from scrapers.pages.reader import read_page

URL = "https://acme.example/careers"
JOBS = ["Data Engineer", "Product Designer", "Sales Manager"]
HEADING = "<h2>Open positions</h2>"
CARD = '<div class="c"><a href="/careers/{1}"><h3>{0}</h3><p>Oslo</p><p>Full-time</p></a></div>'
LINK = '<li><a href="/careers/{1}">{0}</a></li>'
ADVERT = (
    '<div class="a"><h3>{0}</h3><p>Oslo</p><p>Full-time</p><a href="mailto:a@b">Apply</a></div>'
)


def rows(template, names=JOBS):
    cards = (template.format(name, name.lower().replace(" ", "-")) for name in names)
    return f"<div>{''.join(cards)}</div>"


def titles(html, url=URL):
    return [posting.title for posting in read_page(html, url).postings]


LIST = HEADING + rows(CARD)


@pytest.mark.parametrize(
    ("template", "name"),
    [
        (LINK, "Privacy Counsel"),
        (LINK, "Datenschutzbeauftragter (m/w/d)"),
        (CARD, "Customer Success"),
        (ADVERT, "Customer Success"),
    ],
)
def test_a_job_may_be_named_like_a_section(template, name):
    assert titles(HEADING + rows(template, [*JOBS, name])) == [*JOBS, name]


def test_a_form_among_numbered_links_is_no_job():
    link = '<li><a href="/files/2026/{1}.pdf">{0}</a></li>'
    assert titles(HEADING + rows(link, [*JOBS, "Application Form"])) == JOBS


def test_a_link_of_another_class_in_the_same_list_is_a_job():
    other = '<li><a class="new" href="/careers/growth">Growth</a></li></div>'
    assert titles(f"{HEADING}<section>{rows(LINK).replace('</div>', other)}</section>") == [
        *JOBS,
        "Growth",
    ]


def test_a_note_on_genders_is_no_title():
    assert titles(HEADING + rows("<li>{0}</li>", [*JOBS, "(m/w/d)"])) == JOBS


@pytest.mark.parametrize(
    "card",
    [
        '<div><a href="/careers/{1}">{0}</a><p>The Technician I will repair machines.</p></div>',
        '<div><img src="x"><h3>Blue River</h3><a href="/careers/{1}">{0}</a><p>Oslo</p></div>',
    ],
    ids=["grade", "logo"],
)
def test_a_job_is_not_taken_for_a_person(card):
    assert titles(HEADING + rows(card)) == JOBS


def test_a_site_s_controls_beside_a_short_list_are_no_jobs():
    pager = '<p><a href="/jobs/find?at=0">First</a><a href="/jobs/find?at=7">Last</a></p>'
    assert titles(HEADING + rows(LINK, JOBS[:2]) + pager) == JOBS[:2]


def test_a_parameter_that_the_page_hands_on_is_no_id():
    html = '<h2>Jobs</h2><p><a href="/jobs/intro?embed=1">Start here</a></p>'
    assert titles(html, "https://acme.example/jobs/find?embed=1") == []


def test_jobs_are_found_though_their_buttons_have_the_site_s_style():
    button = '<div><div><div><a class="b" href="/{1}">Apply</a></div></div></div>'
    card = "<div><h3>{0}</h3><p>Oslo</p><p>Full-time</p>" + button + "</div>"
    contact = button.format("", "contact").replace("Apply", "Contact us")
    listing = read_page(contact + HEADING + rows(card, ["Wrangler", "Tinkerer"]), URL)
    assert [p.url for p in listing.postings] == [
        "https://acme.example/wrangler",
        "https://acme.example/tinkerer",
    ]


@pytest.mark.parametrize(
    "html",
    [
        rows(LINK, ["A day in the life of an engineer", "From intern to manager"]),
        rows(LINK, ["Ausbildung & Studium", "Praktikum & Abschlussarbeit", "Trainee"]),
        HEADING
        + "<h3>Hiring process</h3>"
        + rows("<div><h4>{0}</h4><p>30 min, on-site</p></div>", ["Recruiter Call", "CEO Chat"]),
        HEADING + f"<p>No open positions right now.</p><div hidden>{rows(ADVERT)}</div>",
    ],
    ids=["articles", "ways in", "steps", "hidden behind no openings"],
)
def test_what_is_worded_like_jobs_and_is_none(html):
    assert titles(html) == []


def test_adverts_need_no_known_role():
    assert titles(HEADING + rows(ADVERT, ["Wrangler", "Tinkerer"])) == ["Wrangler", "Tinkerer"]
    assert titles(HEADING + rows(ADVERT) + rows(ADVERT, ["Wrangler"])) == [*JOBS, "Wrangler"]


def test_adverts_beside_linked_jobs_count_but_a_leftover_template_does_not():
    assert titles(LIST + rows(ADVERT, ["Design Intern"])) == [*JOBS, "Design Intern"]
    assert titles(LIST + rows(ADVERT.replace("mailto:a@b", "#"), ["Design Intern"])) == JOBS


@pytest.mark.parametrize(
    "count", ["40 jobs in Norway", "Results (40)", "Total jobs: 40", "1 - 3 / 40", "全40件"]
)
def test_a_count_in_other_words(count):
    assert read_page(f"<p>{count}</p>{LIST}", URL).total == 40


@pytest.mark.parametrize("text", ["40 new jobs for the region", "2027 graduate jobs in Oslo"])
def test_a_number_that_is_no_count(text):
    assert read_page(f"<p>{text}</p>{LIST}", URL).total is None


@pytest.mark.parametrize(
    "control",
    [
        "<button>More</button>",
        "<button>Load more jobs (37)</button>",
        '<span class="show-more">Show more</span>',
        '<ul class="pagination"><li class="active">1</li><li>2</li></ul>',
        '<div class="pager"><button aria-label="Go to page 2"></button></div>',
    ],
)
def test_a_control_after_the_list(control):
    assert read_page(LIST + control, URL).more_selector


def test_a_bare_link_to_all_counts_only_right_after_the_list():
    link = '<a href="/search">View all</a>'
    assert read_page(LIST + link, URL).listing_url == "https://acme.example/search"
    assert not read_page(f"{LIST}<div><h2>Awards</h2>{link}</div>", URL).listing_url


def test_a_partner_s_jobs_are_not_the_full_list():
    link = '<a href="https://globex.example/careers">More jobs at Globex</a>'
    assert not read_page(LIST + link, URL).listing_url


@pytest.mark.parametrize(("heading", "is_part"), [("Other jobs", True), ("Staff spotlight", False)])
def test_a_heading_that_calls_the_list_a_part(heading, is_part):
    listing = read_page(f"<h2>{heading}</h2>{rows(CARD)}", URL)
    assert (MoreSign.FEATURED in listing.more_signs) == is_part


def test_a_job_s_page_with_no_heading_is_no_list():
    listing = read_page(f"<title>Line Cook | Acme</title>{LIST}", f"{URL}/line-cook")
    assert listing.single_job and not listing.postings


def data(value):
    return f'<script type="application/json">{json.dumps(value)}</script>'


def records(names, **fields):
    return [{"id": n, "title": n, "location": "Oslo", "team": "A", **fields} for n in names]


def test_a_total_in_the_data_counts_for_a_list_of_any_length():
    assert read_page(LIST + data({"jobs": records(JOBS), "total": 40}), URL).more


def test_groups_of_records_may_differ_in_a_key():
    groups = {"office": records(JOBS), "kitchen": records(["Cook"], salary="1")}
    assert titles(data({"jobs": groups})) == [*JOBS, "Cook"]


@pytest.mark.parametrize(
    ("text", "is_empty"),
    [
        ("There are no job listings.", True),
        ("We do not currently have open positions.", True),
        ("We are not hiring through agencies.", False),
        ("No jobs are outsourced.", False),
    ],
)
def test_words_for_no_openings(text, is_empty):
    assert read_page(f"<p>{text}</p>", URL).says_empty == is_empty


def test_a_call_to_apply_below_the_list_is_no_job():
    button = '<a href="https://chat.example/4700?text={1}">Apply via chat</a>'
    card = '<div class="c"><h3>{0}</h3><p>Oslo</p><p>Full-time</p>' + button + "</div>"
    call = '<div class="c"><p>A short message is all that it takes.</p>' + button + "</div>"
    cards = [card.format(name, at) for at, name in enumerate(JOBS)]
    assert titles(HEADING + "".join(cards) + call.format("", "hello")) == JOBS


def test_a_minor_heading_for_openings_waits_for_scripts():
    about = "<p>" + "We build bridges. " * 20 + "</p>"
    assert read_page(f'{about}<h4>Open roles</h4><script src="/a.js"></script>', URL).needs_scripts
