"""Which board an address or a page points to."""

import subprocess
import sys

import pytest

from scrapers import html_parsing
from scrapers.boards.identity import lasting_url
from scrapers.boards.registry import boards, find_boards, recognise, unapplied_filters
from tests.scrapers.boards.mocks import GUID
from tests.scrapers.sites import page

WD = "acme.wd1.myworkdayjobs.com"
ADDRESSES = {
    f"{WD}/External": f"workday:{WD}/acme/External",
    f"{WD}/en-US/External/job/Oslo/Welder_R1": f"workday:{WD}/acme/External",
    f"{WD}/de/External": f"workday:{WD}/acme/External",
    f"{WD}/us-emplsv": f"workday:{WD}/acme/us-emplsv",
    f"{WD}/en-US/us-emplsv/details/Welder_R1": f"workday:{WD}/acme/us-emplsv",
    f"{WD}/us/job/Oslo/Welder_R1": f"workday:{WD}/acme/us",
    f"{WD}/recruiting/job/Oslo/Welder_R1": f"workday:{WD}/acme/recruiting",
    f"{WD}/wday/cxs/acme/jobs/jobs": f"workday:{WD}/acme/jobs",
    f"{WD}/en-US": None,
    "wd3.myworkdaysite.com/fr-CA/recruiting/acme/All": "workday:wd3.myworkdaysite.com/acme/All",
    "synapseanalytics.recruitee.com": "recruitee:synapseanalytics.recruitee.com",
    "support.recruitee.com/o/welder": "recruitee:support.recruitee.com",
    "support.recruitee.com/en/articles/1": None,
    "auth.bamboohr.com/careers": "bamboohr:auth",
    "www.bamboohr.com/careers": None,
    "status.jobs.personio.de": "personio:status.jobs.personio.de",
    "jobs.workable.com/en/company/aB3/jobs-at-acme": "workable_jobs:aB3",
    "jobs.workable.com/search": None,
    "career5.successfactors.eu/career?company=AcmeP": (
        "successfactors_legacy:career5.successfactors.eu/AcmeP"
    ),
    "career5.successfactors.eu/career?company=AcmeP&loginFlowRequired=true": None,
    "careers-acme.icims.com/jobs/7/welder/job?in_iframe=1": "icims:careers-acme.icims.com",
    "jobs-acme.icims.com/jobs/search?ss=1&searchLocation=7": (
        "icims:jobs-acme.icims.com?searchLocation=7"
    ),
    "acme.icims.com/icims2/servlet/icims2?module=AppInert": None,
    "www.icims.com/": None,
    "objectstorage.eu.oraclecloud.com/n/logo.png": None,
    "app.eightfold.ai/careers?domain=acme.com": "eightfold:app.eightfold.ai?domain=acme.com",
    "acme.eightfold.ai/careerhub": None,
    "acme.avature.net/de_DE/jobs/JobDetail/W/1": "avature:acme.avature.net/de_DE/jobs/SearchJobs/",
    "acme.avature.net/careers/SearchJobs/?7=8&jobOffset=6&utm_source=x": (
        "avature:acme.avature.net/careers/SearchJobs/?7=8"
    ),
    "acme.avature.net/careers/Login": None,
    "acme.avature.net/talentcommunity": None,
    "acme.avature.net/jobs/SearchJobs/feed/": "avature:acme.avature.net/jobs/SearchJobs/",
    "jobs.dayforcehcm.com/acme/PORTAL/jobs/5": "dayforce:en-US/acme/PORTAL",
    "us58.dayforcehcm.com/CandidatePortal/fr-CA/acme": "dayforce:fr-CA/acme/CANDIDATEPORTAL",
    "jobs.dayforcehcm.com/api/auth/csrf": None,
    "jobs.dayforcehcm.com/en-US/acme": None,
    f"recruiting.paylocity.com/Recruiting/Jobs/Details/7/{GUID}": f"paylocity:{GUID}",
    "join.com/companies/acme/71-welder": "join:acme",
    "rejoin.com/companies/acme": None,
    "ats.us1.rippling.com/embed/acme/jobs": "rippling:acme",
    "www.rippling.com/careers": None,
    "assets-cdn.breezy.hr/": None,
    "acme.applytojob.com/apply/abc/Welder": "jazzhr:acme",
    "jobs.jobvite.com/__assets__/scripts/iframe.js": None,
    "workforcenow.adp.com/workforcenow/login.html": None,
    "www.comeet.com/jobs/acme/A1.00B/welder/18.767": "comeet:www.comeet.com/jobs/acme/A1.00B",
    "feed.homerun.co/acme_atom_9c3d.xml": "homerun:acme",
    "cdn.homerun.co/1/logo.png": None,
    "www.dvinci.de/": None,
    f"recruiting.ultipro.com/ACM1000/JobBoard/{GUID}": None,
}


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_gives_its_board(address):
    ref = recognise(f"https://{address}")
    assert (ref and str(ref)) == ADDRESSES[address]


def boards_on(body, url="https://jobs.acme.example/"):
    return [str(ref) for ref in find_boards(page(body), url)]


def link(slug, text):
    return f'<a href="https://jobs.lever.co/{slug}">{text}</a>'


OWN = "jobs.acme.example"
EMBEDS = {
    '<script>j2w.init({})</script><form action="/Boats/search/">': (
        f"successfactors:{OWN}/Boats/search/"
    ),
    '<iframe id="icims_content_iframe" src="https://careers-a.icims.com/jobs?in_iframe=1">': (
        "icims:careers-a.icims.com"
    ),
    '<ul class="iCIMS_JobsTable">': f"icims:{OWN}",
    '<iframe src="//careers-a.icims.com/jobs"></iframe><img src="//app.jibecdn.com/a.png">': (
        f"jibe:{OWN}"
    ),
    '<base href="/de/sites/CX" data-sitenumber="CX_1">': f"oracle:{OWN}/de/sites/CX",
    '<code id="pcsx-data">{&#34;domain&#34;: &#34;acme.com&#34;}': (
        f"eightfold:{OWN}?domain=acme.com"
    ),
    f'<script>a = {{"baseUrl":"https://{OWN}/us/en/"}}; phApp.ddo = "https://{WD}/X"</script>': (
        f"phenom:{OWN}/us/en"
    ),
    '<meta content="talent" name="avature.portal.urlPath">': f"avature:{OWN}/talent/SearchJobs/",
    '<div data-job-board-id="boats" id="rr-job-board">': "rippling:boats",
    '<script src="https://assets-cdn.breezy.hr/portal.js"></script>': f"breezy:{OWN}",
    '<img src="https://app.pinpointhq.com/logo.png">': f"pinpoint:{OWN}",
    '<div class="jv-careersite" data-careersite="boats">': "jobvite:boats",
    '<script>var comeetvar = {"comeet_token":"AB12","comeet_uid":"A1.00B"}</script>': (
        f"comeet:{OWN}/"
    ),
    '<link type="application/atom+xml" href="https://feed.homerun.co/boats">': "homerun:boats",
    '<meta name="dvinciVersion" content="1">': f"dvinci:{OWN}",
    '<link rel="alternate" type="application/rss+xml" href="/?feed=job_feed">': (
        f"feed:{OWN}/?feed=job_feed"
    ),
    '<iframe src="https://jobs.gem.com/boats">': "gem:boats",
}


@pytest.mark.parametrize("markup", EMBEDS)
def test_a_page_shows_the_board_that_it_embeds_or_is_part_of(markup):
    assert boards_on(markup)[0] == EMBEDS[markup]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<DIV CLASS=jv-careersite data-careersite=boats>", ["jobvite:boats"]),
        ('<div id="rr-job-board" title="a > b" data-job-board-id="boats">', ["rippling:boats"]),
        ('<!-- <div id="rr-job-board" data-job-board-id="boats"> -->', []),
        ("<LINK type=application/rss+xml href=/jobs.rss>", [f"feed:{OWN}/jobs.rss"]),
        ('<!-- <link type="application/rss+xml" href="/jobs.rss"> -->', []),
        (f'<script>a = "<!--"</script>{link("acme", "Jobs")}', ["lever:acme"]),
        ('<a href="//jobs.lever.co/globex" title="a > our partner">Jobs</a>', ["lever:globex"]),
        (f"<p><b>Our partner</b> is <i>{link('globex', 'hiring')}</i></p>", []),
        (f"<div><p>Our partner</p></div>{link('boats', 'Jobs')} at Boats", ["lever:boats"]),
    ],
)
def test_markup_is_read_as_a_browser_reads_it(body, expected):
    assert boards_on(body) == expected


@pytest.mark.parametrize(
    "embed",
    [
        '<iframe data-src=" https://jobs.gem.com/boats"></iframe>',
        '<noscript><iframe src="https://jobs.gem.com/boats"></iframe></noscript>',
        '<template><iframe src="https://jobs.gem.com/boats"></iframe></template>',
        '<script>frame.src = "https://jobs.gem.com/boats"</script>',
    ],
)
def test_a_frame_that_is_loaded_later_comes_before_a_link(embed):
    assert boards_on(link("acme", "Jobs") + embed) == ["gem:boats", "lever:acme"]


def test_a_page_is_parsed_once_and_only_if_it_names_a_board_or_feed(monkeypatch):
    parsed, parse = [], html_parsing.parse_html
    monkeypatch.setattr(html_parsing, "parse_html", lambda html: parsed.append(html) or parse(html))
    assert boards_on('<a href="https://acme.example/jobs/1">Welder</a>') == []
    assert not parsed
    assert len(boards_on("".join(body for body in EMBEDS if "<iframe" not in body))) > 10
    assert len(parsed) == 1


def test_a_page_that_is_nested_too_deeply_to_parse_names_no_board():
    assert boards_on(link("acme", "Jobs") + "<div>" * 500_000) == []


def test_a_career_sites_links_to_its_other_portals_are_not_its_list():
    site = '<meta name="avature.portal.urlPath" content="campus">'
    other = '<a href="https://acme.avature.net/experienced">Experienced hires</a>'
    assert boards_on(site + other) == [f"avature:{OWN}/campus/SearchJobs/"]


def test_a_page_that_is_one_part_of_a_site_is_not_widened_to_the_whole_board():
    site = "<script>j2w.init({})</script>"
    assert boards_on(site, f"https://{OWN}/go/Sales/12/") == []
    assert boards_on(site, f"https://user:pw@{OWN}/search/?q=weld&locationsearch=&startrow=25") == [
        f"successfactors:{OWN}/search/?q=weld"
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (link("boatworks", "See our open roles"), ["lever:boatworks"]),
        (link("boatworks", "jobs.lever.co/boatworks"), ["lever:boatworks"]),
        (link("acmeinc", "Jobs at AcmeInc"), ["lever:acmeinc"]),
        ("<h1>Globex careers</h1>" + link("globex", "Jobs at Globex"), ["lever:globex"]),
        (
            link("boatworks", "Jobs") + '<link href="//teamtailor-cdn.com/a.css">',
            [f"teamtailor:{OWN}", "lever:boatworks"],
        ),
        (link("globex", "Jobs at Globex"), []),
        (f"<p>Our sister company is {link('globex', 'hiring')}</p>", []),
        (link("globex", "Jobs") * 2 + link("acme", "Jobs"), ["lever:acme"]),
        ("".join(link(name, "Jobs") for name in ("globex", "initech", "hooli")), []),
        (f"<!-- {link('acme', 'Jobs')} -->", []),
        ('<link type="application/rss+xml" title="Acme Jobs » Feed" href="/feed/">', []),
        ('<link type="application/rss+xml" title="A » Comments Feed" href="/jobs/feed/">', []),
    ],
)
def test_a_link_counts_unless_it_is_another_companys(body, expected):
    assert boards_on(body) == expected


@pytest.mark.parametrize(
    ("address", "ignored"),
    [
        ("jobs.lever.co/acme?location=Berlin&team=&lever-source=x", ["location"]),
        ("jobs.ashbyhq.com/acme?locationId=7&utm_source=x", ["locationId"]),
        (f"{WD}/All?locationCountry=1&locationCountry=2&q=weld", ["locationCountry", "q"]),
        ("acme.jobs.personio.de/?language=en", ["language"]),
        ("boards.greenhouse.io/embed/job_board?for=acme&b=x", []),
        ("boards-api.greenhouse.io/v1/boards/acme/jobs?content=true", []),
        ("careers-acme.icims.com/jobs/search?ss=1&searchKeyword=weld", []),
        ("acme.eightfold.ai/careers?domain=acme.com&location=Oslo", ["location"]),
        ("acme.example/careers?location=Berlin", []),
    ],
)
def test_filters_that_a_board_ignores_are_named(address, ignored):
    assert unapplied_filters(f"https://{address}") == ignored


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (f"{WD}/All/job/Oslo/Welder_R12", f"{WD}/en-US/All/job/Bergen/Welder_R12-1", True),
        (f"{WD}/All_X/job/Oslo/Welder_R-12-1", f"{WD}/All_X/job/Oslo/Welder_R-12-2", True),
        (f"{WD}/All/job/Oslo/Welder_R-1", f"{WD}/All/job/Oslo/Welder_R-2", False),
        (f"{WD}/All/job/Oslo/Welder_2026-11", f"{WD}/All/job/Oslo/Welder_2026-12", False),
        ("a.icims.com/jobs/7/welder/job?in_iframe=1", "a.icims.com/jobs/7/welder/job", True),
        (
            "a.applytojob.com/apply/r046ajrhJp/W",
            "a.applytojob.com/apply/jobs/details/r046ajrhJp",
            True,
        ),
        ("a.example/us/en/job/P-1044/Welder", "a.example/us/en/job/P-1044", True),
        ("a.example/de/en/job/oslo/welder-1", "a.example/de/en/job/oslo/welder-2", False),
        ("a.example/boats/jobs/7", "a.example/ships/jobs/7", False),
        ("a.example/jobs/7?lang=en-us", "a.example/jobs/7", True),
        ("a.example/jobs?id=7", "a.example/jobs?id=8", False),
    ],
)
def test_a_jobs_links_are_matched_across_their_forms(one, other, same):
    assert (lasting_url(f"https://{one}") == lasting_url(f"https://{other}")) is same


@pytest.mark.slow
def test_hostile_pages_and_addresses_are_scanned_in_linear_time():
    """At this size, a pattern that takes quadratic time runs into the test's time limit."""
    markers = [mark for board in boards().values() for mark in getattr(board, "markers", ())]
    head = " ".join(["<html>", *markers, "application/rss+xml", "//jobs.lever.co/globex "])
    for unit in ("\\", "//a", "<!--", "<", "<link ", "<h1 ", "a-", "&amp;", " ", *markers):
        found = find_boards(head + unit * (400_000 // len(unit)), "https://acme.example/")
        assert len(found) < 10
    assert not find_boards('<a href="//jobs.lever.co/globex">Globex' * 20_000, f"https://{OWN}")
    for board in boards().values():
        for domain in board.domains:
            for unit in ("/a", "a", "/en-US", "_1", "%20"):
                url = f"https://acme.wd1.{domain}/{unit * 40_000}!"
                assert recognise(url) is None or len(str(recognise(url))) < 500
                assert lasting_url(url)


def test_the_registry_loads_no_xml_parser_or_http_client():
    code = "import sys, scrapers.boards.registry as r; r.boards(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scrapers.boards.vendors.icims" in loaded
    assert not {"defusedxml", "w3lib", "requests", "pyexpat", "selectolax"} & set(loaded)
