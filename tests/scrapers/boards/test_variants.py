"""The second ways in, the caps and the doubtful answers of single boards."""

import json
from dataclasses import replace

import pytest

from scrapers.boards.registry import boards
from tests.scrapers.boards import mock_apis as apis
from tests.scrapers.boards import mock_sites as sites
from tests.scrapers.boards.mocks import MOCKS, SIZE, TOKEN, asked, each, part, title
from tests.scrapers.here import scrape
from tests.scrapers.sites import Reply, page, redirect

pytestmark = pytest.mark.usefixtures("proxied")
JOBS = [1, 2, 3, 4, 5]
SF = "https://sf.acme.example"


def assert_whole(url):
    found = scrape(url)
    assert found.outcome == "ok", found.detail
    assert sorted(posting.title for posting in found.postings) == list(map(title, JOBS))


def test_successfactors_tiles_are_paged_to_the_empty_fragment(site):
    tile = '<li class="job-tile"><a class="jobTitle-link" href="/job/W/{n}/">{title}</a></li>'
    site.routes[f"{SF}/search/"] = page(sites.SF_HEAD)
    site.routes[f"{SF}/tile-search-results/"] = lambda r: each(
        tile, part(JOBS, asked(r, "startrow"))
    )
    assert_whole(f"{SF}/search/")


@pytest.mark.parametrize("withheld", [0, 1])
def test_successfactors_json_search_merges_its_locales(site, withheld):
    def search(request):
        jobs = {"de_DE": [1, 2, 3], "en_GB": [], "en_US": [1, 2, 4, 5]}[request.json["locale"]]
        shown = part(jobs, request.json["pageNumber"] * SIZE)
        listed = [{"response": {"id": n, "unifiedStandardTitle": title(n)}} for n in shown]
        return {"totalJobs": len(jobs) + withheld, "jobSearchResult": listed}

    locales = each('<a href="/search/?q=&amp;locale={n}">{n}</a>', ["de_DE", "en_GB", "en_US"])
    site.routes[f"{SF}/search/"] = page(sites.SF_HEAD + locales)
    site.routes[f"{SF}/services/recruiting/v1/jobs"] = search
    if withheld:
        assert scrape(f"{SF}/search/").outcome == "incomplete"
    else:
        assert_whole(f"{SF}/search/")


def test_eightfold_tries_its_older_api_when_the_newer_refuses(site):
    host = "https://acme.eightfold.ai"
    site.routes[f"{host}/api/pcsx/search"] = Reply({"message": "PCSX is not enabled"}, 403)
    site.routes[f"{host}/api/apply/v2/jobs"] = lambda request: {
        "positions": apis.positions(JOBS, request),
        "count": 5,
    }
    site.routes[f"{host}/careers"] = page('<script>_EF_GROUP_ID = "acme.example"</script>')
    assert_whole(f"{host}/careers")


def test_phenom_pages_through_its_search_page_without_the_widget(site):
    def search(request):
        found = {"eagerLoadRefineSearch": apis.phenom_search(JOBS, asked(request, "from"))}
        return page(f"<script>phApp.ddo = {json.dumps(found)};</script>")

    site.routes["https://ph.acme.example/us/en/search-results"] = search
    assert_whole("https://ph.acme.example/us/en/search-results")


def test_join_pages_through_its_pages_without_graphql(site):
    url = "https://join.com/companies/acme"
    site.routes[url] = lambda r: sites.join_page(JOBS, (asked(r, "page", 1) - 1) * SIZE)
    assert_whole(url)


def test_joins_placeholder_company_is_no_board(site):
    site.routes["https://join.com/companies/acme"] = sites.join_page([1], domain="placeholder")
    assert scrape("https://join.com/companies/acme").outcome == "failed"


def test_comeets_hosted_page_needs_no_token(site):
    url = "https://www.comeet.com/jobs/acme/A1.00B"
    listed = json.dumps(apis.comeet_jobs(JOBS))
    site.routes[url] = page(
        f"<script>var COMPANY_POSITIONS_DATA; COMPANY_POSITIONS_DATA = {listed};"
    )
    assert_whole(url)


@pytest.mark.parametrize("name", ["icims", "jobvite", "avature"])
def test_a_hidden_notice_is_no_word_that_there_are_no_jobs(site, name):
    notice = '<div style="display: none"><p hidden>No jobs found</p></div><div id="app"></div>'
    routes = MOCKS[name].routes(JOBS)
    site.routes |= routes | {list(routes)[-1]: page(notice)}
    assert scrape(MOCKS[name].url).outcome == "failed"


@pytest.mark.parametrize("name", ["icims", "jazzhr"])
def test_a_row_whose_link_has_another_form_makes_the_list_incomplete(site, name):
    ((url, answer),) = MOCKS[name].routes([1, 2]).items()

    def changed(request):
        html = answer(request) if callable(answer) else answer
        return html.replace("/jobs/2/", "/job-2/").replace("/apply/jobs/details/code2", "/j/2")

    site.routes[url] = changed
    found = scrape(MOCKS[name].url)
    assert (found.outcome, len(found.postings)) == ("incomplete", 1)


def test_an_icims_page_with_another_number_is_not_the_last(site):
    ((url, answer),) = MOCKS["icims"].routes(JOBS).items()
    site.routes[url] = lambda seen: answer(replace(seen, url=seen.url.replace("pr=2", "pr=0")))
    found = scrape(MOCKS["icims"].url)
    assert (found.outcome, len(found.postings)) == ("incomplete", 4)


def test_a_range_without_a_total_is_no_total(site):
    *_, (url, answer) = (routes := MOCKS["avature"].routes(JOBS)).items()
    legend = '<body><div class="list-controls__text__legend">1-2</div>'
    site.routes |= routes | {url: lambda seen: answer(seen).replace("<body>", legend)}
    assert_whole(MOCKS["avature"].url)


def test_an_icims_login_page_is_no_empty_board(site):
    site.routes["https://staff-acme.icims.com/jobs/search"] = page("Login is required")
    assert scrape("https://staff-acme.icims.com/jobs").outcome == "failed"


@pytest.mark.parametrize(
    ("name", "url", "reason"),
    [
        ("dayforce", f"{apis.DAYFORCE}/fr-CA/acme/CANDIDATEPORTAL", "the board is in en-US"),
        ("adp", f"{apis.ADP_PAGE}&ccId=92_1", "a wrong ccId"),
    ],
)
def test_an_empty_answer_that_a_wrong_address_gives_too_is_doubted(site, name, url, reason):
    site.routes |= MOCKS[name].routes(JOBS)
    found = scrape(url)
    assert found.outcome == "incomplete"
    assert reason in found.detail


@pytest.mark.parametrize(
    ("name", "slug", "cap", "answer"),
    [
        (
            "oracle",
            "pod.oraclecloud.com/en/sites/CX",
            10_000,
            {"items": [{"TotalJobsCount": 12_000, "requisitionList": [{}] * 200}]},
        ),
        (
            "phenom",
            "acme.example/us/en",
            9_900,
            {"refineSearch": {"totalHits": 12_000, "data": {"jobs": [{}] * 100}}},
        ),
        (
            "avature",
            "acme.avature.net/careers/SearchJobs/",
            2_050,
            each('<a href="/careers/JobDetail/W/{n}">{title}</a>', range(50)),
        ),
    ],
)
def test_a_board_stops_at_its_cap_and_says_so(name, slug, cap, answer):
    board = boards()[name]
    request = board.request(slug)
    if name == "oracle":
        request = board.parse(slug, request, b'<base data-sitenumber="CX_1">').next
    body, rows = (answer if isinstance(answer, str) else json.dumps(answer)).encode(), 0
    while request and rows <= cap:
        last = board.parse(slug, request, body)
        request, rows = last.next, rows + len(last.postings)
    assert (rows, last.incomplete) == (cap, f"the board shows no more than {cap:,} postings")


def test_a_career_sites_robots_txt_is_obeyed(site):
    site.routes |= MOCKS["pinpoint"].routes(JOBS)
    site.routes["https://acme.pinpointhq.com/robots.txt"] = "User-agent: *\nDisallow: /"
    assert scrape("https://acme.pinpointhq.com/").outcome == "blocked"
    assert not site.asked("postings.json")


@pytest.mark.parametrize(
    ("name", "api"), [("comeet", apis.COMEET_API), ("adp_myjobs", apis.MYJOBS_API)]
)
def test_a_token_is_not_shown_in_a_failure_or_sent_to_another_host(site, name, api):
    elsewhere = "https://elsewhere.example/" + api.split("/", 3)[3]
    site.routes |= MOCKS[name].routes(JOBS)
    for reply in (Reply(status=410), redirect(f"/login?next={TOKEN}"), redirect(elsewhere)):
        site.routes[api] = reply
        found = scrape(MOCKS[name].url)
        assert found.outcome == "failed"
        assert TOKEN not in repr(found)
    (seen,) = site.asked("https://elsewhere.example/" + api.split("/")[3])
    assert TOKEN not in f"{seen.url} {seen.headers}"


def test_a_token_that_is_no_valid_header_is_not_sent(site):
    site.routes |= MOCKS["dayforce"].routes(JOBS)
    site.routes[f"{apis.DAYFORCE}/api/auth/csrf"] = {"csrfToken": f"{TOKEN}\r\nX-Other: 1"}
    found = scrape(MOCKS["dayforce"].url)
    assert (found.outcome, TOKEN in found.detail, site.asked("/search")) == ("failed", False, [])
