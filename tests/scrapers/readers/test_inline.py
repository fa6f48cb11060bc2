"""Jobs that a page describes in place, and the people, values and tiles that resemble them."""

import pytest

from scrapers.pages.reader import read_page

URL = "https://acme.example/careers"
ROLES = ["Avionics Engineer", "Head of Growth", "Machinist II"]
PEOPLE = [("Ann Lee", "Software Engineer"), ("Bo Chan", "Product Manager")]
ADVERT = """<p><strong>Qualifications:</strong></p><ul><li>5+ years as Software Engineer</li></ul>
<p>To apply, write to us.</p>"""


def rows(template, values=ROLES):
    return "".join(template.format(*(v if isinstance(v, tuple) else [v])) for v in values)


LISTS = {
    "bold paragraphs": rows("<p><strong>{}</strong></p><p>Location: Oslo</p>" + ADVERT),
    "a main heading each": rows("<section><h1>{}</h1>" + ADVERT + "</section>"),
    "one numbered form": rows('<div><h3>{}</h3><a href="https://f.example/123456">Apply</a></div>'),
    "table of contents": "<h2>Open roles</h2>"
    + rows('<li><a href="#x">{}</a></li>')
    + rows("<section><h3>{}</h3><p>Austin, TX</p>" + ADVERT + "</section>"),
    "announced by a sentence": f"<p>We are hiring for:</p><ul>{rows('<li>{}</li>')}</ul>",
    "under a slogan with a role": "<h1>The Smart Agent</h1>"
    + rows("<section><h2>{}</h2><p>Remote · Full-time</p></section>"),
    "beside a call": rows('<div><h3>{0}</h3><p>Oslo</p><a href="/careers/{0}">Apply</a></div>')
    + '<div><h3>Nothing that fits</h3><p>Oslo</p><a href="/careers/contact">Write</a></div>',
}


@pytest.mark.parametrize("shape", LISTS)
def test_jobs_in_place(shape):
    listing = read_page(LISTS[shape], URL)
    assert [posting.title for posting in listing.postings] == ROLES
    assert listing.evidence.strong


def test_jobs_that_differ_only_after_a_bar_stay_apart():
    shifts = ["Cook | Days", "Cook | Nights"]
    html = "<h2>Open roles</h2>" + rows("<div><h3>{}</h3><p>Full-time</p></div>", shifts)
    assert [posting.title for posting in read_page(html, URL).postings] == shifts


def test_a_title_that_now_stays_whole_keeps_its_released_key():
    (posting,) = read_page("<h2>Open roles</h2><h3>Cook - Oslo</h3><p>Apply</p>", URL).postings
    assert (posting.title, posting.key) == ("Cook - Oslo", "acme.example/careers#cook|oslo")


@pytest.mark.parametrize(
    "html",
    [
        "<h2>Open roles</h2>"
        + rows("<div><p>“I love it here very much indeed.”</p><h4>{}, {}</h4></div>", PEOPLE),
        "<h1>Jobs at Acme</h1>" + rows("<div><img><h3>{}</h3><h4>{}</h4></div>", PEOPLE),
        "<h2>Open roles</h2>"
        + rows('<div class="jobs-contact"><h3>{}</h3><p>{}</p><b>Apply</b></div>', PEOPLE[:1]),
        "<h2>What we are looking for</h2>"
        + rows("<div><h3>{}</h3><p>Craft</p></div>", ["Builder Mindset", "Owner Mentality"]),
        rows('<div class="a"><h3>{}</h3><p>2025</p></div>', ["Top Employer", "Leader in Diversity"])
        + '<a href="/careers/apply">Apply now</a>',
        '<div><a href="/">Start</a><h1>Wir suchen einen Koch (m/w/d)</h1></div>',
    ],
    ids=["quotes", "portraits", "recruiter", "values", "awards", "link home"],
)
def test_what_only_names_a_role(html):
    assert read_page(html, URL).postings == []
