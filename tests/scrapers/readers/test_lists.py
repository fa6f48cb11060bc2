"""Lists of jobs in the shapes that sites give them, each inside a site's usual furniture."""

import pytest

from scrapers.pages.reader import read_page

URL = "https://acme.example/careers"
JOBS = [("Data Engineer", "Berlin"), ("Sommelier", "Ulm"), ("Head of Sales", "Austin, TX")]
FURNITURE = """<title>Careers at Acme</title>
<header><nav><a href="/">Home</a><a href="/careers">Careers</a>
<a href="/careers/engineer-life">Engineer life</a></nav></header>
<main><h1>Build with Acme</h1>
<div class="tiles"><a href="/careers/benefits">Benefits</a><a href="/careers/culture">Culture</a>
<a href="/careers/teams/sales">Sales</a></div>
<section>{}</section>
<section><h2>From the blog</h2>
<article><h3><a href="/blog/2026/01/day">A day as a Data Engineer</a></h3></article>
<article><h3><a href="/blog/2026/02/lead">Product Manager on stage</a></h3></article></section>
<section><h2>Voices</h2><div class="p"><h3>A. B.</h3><p class="role">Senior Designer</p></div>
<div class="p"><h3>C. D.</h3><p class="role">Staff Engineer</p></div></section></main>
<footer><a href="/jobs/100-privacy">Applicant privacy</a><a href="/jobs/101">Fraud</a></footer>"""

# What goes around the rows, and a row. t: title, p: place, n: number, s: slug.
LINKED = {
    "list": ("<ul>{}</ul>", '<li><a href="/jobs/{s}">{t}</a> <span>{p}</span></li>'),
    "dash after link": ("<ul>{}</ul>", '<li><a href="/jobs/{s}">{t}</a> – {p}</li>'),
    "card is a link": (
        "{}",
        '<a class="c" href="/jobs/{n}"><span>New</span><h3>{t}</h3><p>You will do great work '
        "with a team that cares.</p><span>{p}</span><span>Apply now →</span></a>",
    ),
    "spans only": ("{}", '<a href="/jobs/{n}"><span>{t}</span><span>{p}</span><b>View</b></a>'),
    "place first": ("{}", '<a href="/jobs/{n}"><div>{p}</div><div>{t}</div></a>'),
    "apply button": (
        "{}",
        '<div class="x"><div><h4>{t}</h4><p>Full-time · {p}</p></div>'
        '<div><a href="https://ats.example/acme/{n}">Apply</a></div></div>',
    ),
    "details and apply": (
        "{}",
        '<div class="x"><h4>{t}</h4><p>Location: {p}</p><ul><li><a href="/jobs/{n}">Details</a>'
        '</li><li><a href="/jobs/{n}/apply">Apply</a></li></ul></div>',
    ),
    "title and apply": (
        "{}",
        '<div><h4><a href="/careers/{s}">{t}</a></h4><p><b>Location:</b> {p}</p>'
        '<a href="https://ats.example/jobs/{n}/apply">Apply</a></div>',
    ),
    "table": (
        "<table><tr><th>Location</th><th>Position</th><th></th></tr>{}</table>",
        '<tr><td>{p}</td><td>{t}</td><td><a href="/view.php?id={n}">More</a></td></tr>',
    ),
    "row with a handler": (
        "<table>{}</table>",
        "<tr onclick=\"location.href='/jobs/{n}'\"><td>{t}</td><td>{p}</td></tr>",
    ),
    "flat, link last": ("{}", '<h3>{t}</h3><p>{p}</p><p><a href="/jobs/{n}">Read more</a></p>'),
    "flat, link first": ("{}", '<a href="/jobs/{n}">{t}</a><span class="city">{p}</span><br>'),
    "empty overlay": (
        "{}",
        '<div class="job"><a href="/o/{s}"></a><i class="fa-map-marker"></i> {p}<h3>{t}</h3></div>',
    ),
    "card's own header": (
        "{}",
        '<article><header><h2><a href="/jobs/{n}">{t}</a></h2></header>'
        '<footer><a href="/jobs/location/{p}">{p}</a></footer></article>',
    ),
    "captions for screen readers": (
        "{}",
        '<div class="row"><span class="sr-only">Job Locations</span><span>{p}</span>'
        '<a href="/jobs/{n}/job"><span class="sr-only">Title</span><h3>{t}</h3></a></div>',
    ),
    "wide and narrow copies": (
        "{}",
        '<div><div class="wide"><a href="/job/{n}">{t}</a><span>{p}</span></div>'
        '<div class="narrow"><p><a href="/job/{n}?utm_source=m">{t}</a></p></div></div>',
    ),
    "one to a department": (
        "{}",
        '<div><h3>Group {n}</h3><ul><li><a href="/jobs/{s}">{t}</a><p>{p}</p></li></ul></div>',
    ),
    "address in data": ("{}", '<div role="button" data-job-url="/jobs/{n}"><p>{t}</p>{p}</div>'),
    "routes": ("{}", '<div><a href="#/jobs/{n}">{t}</a><p>{p}</p></div>'),
    "unclosed": ("{}", '<div class="job"><a href="/jobs/{n}">{t}</a><p class="city">{p}</p>'),
    "documents": (
        "<h2>Vacancies</h2><ul>{}</ul>",
        '<li><a href="/uploads/2026/{s}.pdf">{t} (PDF, 80 kB)</a>, {p}</li>',
    ),
}
INLINE = {
    "accordion": (
        "<h2>Open positions</h2>{}",
        "<details><summary>{t}</summary><p>Location: {p}</p><h4>Requirements</h4>"
        "<ul><li>Senior Level</li></ul></details>",
    ),
    "mail": (
        "{}",
        '<div class="c"><h3>{t}</h3><p>{p}</p><a href="mailto:a@acme.example">Apply</a></div>',
    ),
    "one form": (
        "{}",
        '<div><span>{p}</span><span>{t}</span><span><a href="/contact">Apply</a></span></div>',
    ),
    "buttons": ("{}", "<div><div>{t}</div><div>{p}</div><button>Apply now</button></div>"),
    "flat headings": ("<h2>We are hiring</h2>{}", "<h3>{t}</h3><p>{p}</p><p>Full-time</p>"),
    "plain list": ("<h2>Vacancies</h2><ul>{}</ul>", "<li>{t} – {p}</li>"),
    "plain table": (
        "<h2>Vacancies</h2><table><tr><th>Title</th><th>Location</th></tr>{}</table>",
        "<tr><td>{t}</td><td>{p}</td></tr>",
    ),
}
SHAPES = LINKED | INLINE


def page(shape, jobs):
    around, row = SHAPES[shape]
    rows = (
        row.format(t=title, p=place, n=4100 + at, s=title.lower().replace(" ", "-"))
        for at, (title, place) in enumerate(jobs)
    )
    return FURNITURE.format(around.format("".join(rows)))


def titles(html, url=URL, selector=None):
    return [posting.title for posting in read_page(html, url, selector).postings]


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_list_gives_its_jobs_and_nothing_else(shape, count):
    listing = read_page(page(shape, JOBS[:count]), URL)
    assert [(posting.title, posting.location) for posting in listing.postings] == JOBS[:count]
    assert not (listing.more or listing.next_url or listing.listing_url or listing.needs_scripts)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_key_stays_when_the_other_jobs_go(shape):
    keys = [read_page(page(shape, jobs), URL).postings[0].key for jobs in (JOBS, JOBS[:1])]
    assert keys[0] == keys[1]


@pytest.mark.parametrize("shape", [name for name, (_, row) in SHAPES.items() if "{s}" not in row])
def test_one_title_in_two_places_is_two_jobs(shape):
    jobs = [("Data Engineer", "Berlin"), ("Data Engineer", "Paris")]
    assert [(p.title, p.location) for p in read_page(page(shape, jobs), URL).postings] == jobs


def test_the_furniture_alone_has_no_jobs():
    assert titles(FURNITURE.format("")) == []


@pytest.mark.parametrize(
    ("folder", "names"),
    [
        ("storf", ["Bókari", "Verkstjóri á lager", "Matráður"]),
        ("kazi", ["Mhasibu", "Dereva wa lori", "Mpishi"]),
        ("งาน", ["นักบัญชี", "พนักงานขับรถ", "พ่อครัว"]),
    ],
)
def test_structure_is_enough_in_a_language_with_no_words_here(folder, names):
    rows = "".join(
        f'<div><h3>{name}</h3><p>{town}</p><a href="/{folder}/{700 + at}">Xyz abc</a></div>'
        for at, (name, town) in enumerate(zip(names, ["Aa", "Bb", "Aa"], strict=True))
    )
    assert titles(rows, f"https://acme.example/{folder}") == names


@pytest.mark.parametrize(
    "html",
    [
        '<a href="/jobs/berlin">Berlin</a><a href="/jobs/paris">Paris</a>',
        '<a href="/jobs/bots"><h3>Bots</h3>4 open roles</a><a href="/jobs/ai"><h3>AI</h3>1 job</a>',
        '<a href="/jobs?team=Robots">Robots</a><a href="/jobs?team=Legal">Legal</a>',
        '<a href="/team/a"><h3>A. B.</h3>Chief Engineer</a><a href="/team/c"><h3>C. D.</h3>CFO</a>',
        '<a href="/products/pm">Password Manager</a><a href="/products/tm">Tag Manager</a>',
        '<a href="/careers/stories/101">Lead abroad</a><a href="/careers/stories/102">Intern</a>',
        '<div id="menu"><a href="/jobs/kitchen">Kitchen</a><a href="/jobs/bar">Bar</a></div>',
        '<div class="footer"><a href="/jobs/kitchen">Kitchen</a><a href="/jobs/bar">Bar</a></div>',
        '<a href="/careers/ethos">Ethos</a><a href="/careers/campus">Campus</a>',
        '<a href="/jobs/search">Search jobs</a><a href="/jobs/alerts">Job alerts</a>',
        '<a href="/jobs?page=2">2</a><a href="/jobs?page=3">3</a><a href="/jobs?page=2">Next</a>',
        '<li v-for="j in jobs"><a href="/jobs/{{ j.id }}">{{ j.title }}</a></li>',
        "<h1>Open roles</h1><div><h3>A. B.</h3><p>CEO</p></div><div><h3>C. D.</h3><p>CFO</p></div>",
        '<div class="jobs"><h3>Free lunch</h3><p>Daily</p><h3>Gym</h3><p>Weekly</p></div>',
        '<h2>Opportunities</h2><a href="/careers/a">Retail</a><a href="/careers/b">Logistics</a>',
        '<a href="/jobs/a">Wir als Arbeitgeber</a><a href="/jobs/b">Deine Vorteile</a>',
        '<a href="/jobs/a"><h3>Ulm</h3>View jobs</a><a href="/jobs/b"><h3>Gent</h3>View jobs</a>',
        '<template><a href="/jobs/100">Data Engineer</a></template>',
        '<a href="javascript:go(1)">x</a><a href="file:///jobs/100">y</a><a href="http://[">z</a>',
    ],
)
def test_what_only_resembles_a_list_of_jobs(html):
    assert titles(html) == []


def test_markup_that_names_its_boxes_needs_no_known_role():
    row = '<div class="vacancy-item"><h3>{}</h3><p>Oslo</p><button>Xyz</button></div>'
    assert titles(row.format("Bókari") + row.format("Matráður")) == ["Bókari", "Matráður"]


def test_a_job_among_links_may_have_only_a_mail_address():
    row = '<div class="r"><h3>{}</h3><p>Oslo</p>{}</div>'
    html = row.format("Cook", '<a href="/jobs/100">Apply</a>') + row.format("Baker", "Filled")
    html += row.format("Waiter", '<a href="mailto:a@acme.example">Write</a>')
    assert titles(html) == ["Cook", "Waiter"]


def test_a_list_may_lead_to_several_hosts():
    html = """<ul><li><a href="/jobs/100">Data Engineer</a> Berlin</li>
    <li><a href="https://forms.example/x">Sommelier</a> Paris</li>
    <li><a href="/jobs/101">Nurse</a> Berlin</li></ul>"""
    assert titles(html) == ["Data Engineer", "Sommelier", "Nurse"]


@pytest.mark.parametrize(
    ("text", "title", "location"),
    [
        ("Cook - Berlin", "Cook - Berlin", "Berlin"),
        ("Cook | Berlin | Full-time", "Cook | Berlin | Full-time", "Berlin"),
        ("<h3>NAVY | Cook | Contract</h3><p>Oslo</p>", "NAVY | Cook | Contract", "Oslo"),
        ("<h3>LINE<br>COOK</h3>", "LINE COOK", None),
        ("<h3>Cook<br>Oslo</h3>", "Cook", "Oslo"),
        ("<h3><span>Head</span> <span>of</span> <span>Sales</span></h3>", "Head of Sales", None),
        ("Cook · Oslo", "Cook", "Oslo"),
        ("Cook (Remote)", "Cook (Remote)", "Remote"),
        ("Cook - Burlington, MA", "Cook - Burlington, MA", "Burlington, MA"),
        ("<h3>Cook<span class='q'> (Pastry)</span></h3>", "Cook (Pastry)", None),
        ("<h3>Line <span class='q'>Cook</span><span>Oslo</span></h3>", "Line Cook", "Oslo"),
        ("Cook - Night Shift", "Cook - Night Shift", None),
        ("Sales Lead - EMEA", "Sales Lead - EMEA", None),
        ("Team Lead: Payments", "Team Lead: Payments", None),
        ("Apply for Cook", "Cook", None),
        ("Cook – Apply now »", "Cook", None),
        ("Koch<br>(m/w/d)", "Koch (m/w/d)", None),
        ("Koch <span>(m/w/d)</span>", "Koch (m/w/d)", None),
        ("Senior <b>C++</b> Dev\u00adeloper", "Senior C++ Developer", None),
        ("R&amp;amp;D\n  Engineer", "R&D Engineer", None),
    ],
)
def test_a_title_is_whole_and_clean(text, title, location):
    (posting,) = read_page(f'<a href="/jobs/100">{text}</a>', URL).postings
    assert (posting.title, posting.location) == (title, location)


def test_a_card_gives_its_other_fields():
    html = """<base href="https://jobs.acme.example/en/"><div><a href="job/100">Cook</a>
    <span class="jobDepartment">Kitchen</span><span>Remote</span>
    <time datetime="2026-03-01T10:00">1 March</time><p>Closes: 2026-04-01</p></div>"""
    (posting,) = read_page(html, URL).postings
    assert posting.url == "https://jobs.acme.example/en/job/100"
    assert (posting.department, posting.remote, posting.date) == ("Kitchen", True, "2026-03-01")


def test_a_page_for_one_job_is_that_job():
    html = "<h1>Line Cook</h1><p>Paris</p><h2>Requirements</h2><button>Apply</button>"
    assert [(p.title, p.url) for p in read_page(html, URL).postings] == [("Line Cook", URL)]


@pytest.mark.parametrize("selector", [".k", ".k b", ".k a"])
def test_a_selector_may_name_the_card_the_title_or_the_link(selector):
    html = """<a href="/jobs/100">Data Engineer</a>
    <div class="k"><b>Alpha</b><span>Paris</span><a href="/a">Apply</a></div>
    <div class="k"><b>Beta</b><span>Oslo</span><a href="/b">Apply</a></div>"""
    listing = read_page(html, URL, selector)
    assert [(p.title, p.location, p.url) for p in listing.postings] == [
        ("Alpha", "Paris", "https://acme.example/a"),
        ("Beta", "Oslo", "https://acme.example/b"),
    ]
    assert listing.how == "selector"


def test_a_selector_needs_no_links_and_has_no_fallback():
    html = '<ul><li>Alpha</li><li>Beta</li></ul><a href="/jobs/100">Data Engineer</a>'
    assert [(p.title, p.url) for p in read_page(html, URL, "li").postings] == [
        ("Alpha", URL),
        ("Beta", URL),
    ]
    assert titles(html, selector=".gone") == titles(html, selector="li[") == []
