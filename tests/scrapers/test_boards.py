import pytest

from scrapers.boards.registry import recognise
from tests.scrapers.board_fixtures import BOARDS, ROUTES, greenhouse, greenhouse_api
from tests.scrapers.here import scrape
from tests.scrapers.sites import Reply, listing, page, redirect

pytestmark = pytest.mark.usefixtures("proxied")
WORKDAY = "https://big.wd1.myworkdayjobs.com"


@pytest.mark.parametrize(("url", "count", "fields"), BOARDS)
def test_each_board_is_read_to_its_end(site, url, count, fields):
    site.routes |= ROUTES
    found = scrape(url)
    assert (found.outcome, len(found.postings)) == ("ok", count), found.detail
    first = found.postings[0]
    assert first.title == "Welder 1"
    assert {name: getattr(first, name) for name in fields} == fields
    assert not site.asked("robots.txt")


@pytest.mark.parametrize(
    "url",
    [
        "https://www.greenhouse.io/acme",
        "https://boards.greenhouse.io/embed/job_board",
        "https://boards.greenhouse.io.evil.example/acme",
        "https://apply.workable.com/j/ABC123",
        "https://careers-analytics.recruitee.com/x.js",
        "https://acme.wd3.myworkdayjobs.com/",
        "https://acme.bamboohr.com/login.php",
        "https://acme.example/careers?gh_jid=12",
    ],
)
def test_a_slug_is_never_guessed(url):
    assert recognise(url) is None


@pytest.mark.parametrize(
    "markup",
    [
        '<script src="https://boards.greenhouse.io/embed/job_board/js?for=acme"></script>',
        '<iframe src="//boards.greenhouse.io/embed/job_board?b=1&amp;for=acme"></iframe>',
        '<a href="https://boards.greenhouse.io/acme">Our jobs</a>',
        r'<script>load("https:\/\/boards-api.greenhouse.io\/v1\/boards\/acme\/jobs")</script>',
    ],
)
def test_a_board_is_found_on_a_page(site, markup):
    site.routes |= ROUTES | {"https://acme.example/careers": page(markup)}
    found = scrape("https://acme.example/careers")
    assert (found.source, len(found.postings)) == ("greenhouse:acme", 2)


def test_a_page_with_its_own_list_ignores_a_link_to_a_partners_board(site):
    link = '<footer><a href="https://boards.greenhouse.io/acme">Our partner</a></footer>'
    site.routes |= ROUTES | {"https://own.example/": listing([1, 2, 3], link)}
    assert scrape("https://own.example/").source == "page"


def test_a_board_under_the_companys_own_name_is_known_by_its_assets(site):
    site.routes |= {
        "https://jobs.acme.example/": page('<img src="https://images.teamtailor-cdn.com/a.png">'),
        "https://jobs.acme.example/jobs.json": ROUTES[
            "https://acme.teamtailor.com/jobs.json?page=2"
        ],
    }
    assert scrape("https://jobs.acme.example/").source == "teamtailor:jobs.acme.example"


def test_paging_stops_when_a_page_adds_nothing(site):
    rows = [{"title": "Welder", "externalPath": f"/job/Oslo/Welder_R{n}"} for n in range(20)]
    site.routes[f"{WORKDAY}/wday/cxs/big/All/jobs"] = {"total": 2000, "jobPostings": rows}
    found = scrape(f"{WORKDAY}/All")
    assert (found.outcome, len(found.postings), len(site.seen)) == ("incomplete", 20, 2)


def test_a_dead_board_that_redirects_is_not_followed(site):
    site.routes["https://gone.bamboohr.com/careers/list"] = redirect("https://www.bamboohr.com/")
    found = scrape("https://gone.bamboohr.com/careers")
    assert found.outcome == "failed"
    assert "the board is gone" in found.detail
    assert len(site.seen) == 1


@pytest.mark.parametrize("answer", [page("Sign in"), {"jobs": None}, {"error": "no"}, [], ""])
def test_an_answer_that_is_no_list_is_not_an_empty_board(site, answer):
    site.routes[greenhouse_api("acme")] = Reply(answer)
    assert scrape("https://boards.greenhouse.io/acme").outcome == "failed"


def test_an_unreadable_row_makes_the_list_incomplete(site):
    site.routes[greenhouse_api("acme")] = board = greenhouse(1, 2)
    board["jobs"][1]["absolute_url"] = "javascript:alert(1)"
    found = scrape("https://boards.greenhouse.io/acme")
    assert (found.outcome, len(found.postings)) == ("incomplete", 1)


def test_xml_entities_are_not_expanded(site):
    site.routes["https://acme.jobs.personio.de/xml"] = """<!DOCTYPE x [<!ENTITY a "Welder">]>
        <workzag-jobs><position><id>1</id><name>&a;</name></position></workzag-jobs>"""
    found = scrape("https://acme.jobs.personio.de/")
    assert (found.outcome, found.postings) == ("failed", [])
    assert "EntitiesForbidden" in found.detail


def test_a_board_is_remembered_until_it_stops_working(scraping, site):
    careers, embed = "https://acme.example/", '<iframe src="https://{}/acme"></iframe>'
    site.routes |= ROUTES | {careers: page(embed.format("boards.greenhouse.io"))}
    scraping.behind_proxy()
    scraping.prepare({"Acme": careers})
    scraping.run()
    site.seen.clear()
    scraping.run()
    assert [seen.url for seen in site.seen] == [greenhouse_api("acme")]

    del site.routes[greenhouse_api("acme")]
    site.routes[careers] = page(embed.format("jobs.lever.co"))
    assert scraping.run()["Acme"]["outcome"] == "ok"
    assert scraping.companies()["Acme"]["source"] == "lever:acme"


def test_a_page_without_openings_is_not_captured_by_a_link_to_another_company(site):
    link = '<footer><a href="https://boards.greenhouse.io/acme">Jobs at Acme</a></footer>'
    body = f"<h1>Careers</h1><p>There are no open positions at the moment.</p>{link}"
    site.routes |= ROUTES | {"https://globex.example/careers": page(body)}
    found = scrape("https://globex.example/careers")
    assert (found.outcome, found.source, found.postings) == ("ok", "page", [])


# It uses only what release 5d7edf1 had, by position, and always names a next page.
RELEASED_BOARD = """
import json
from scrapers.boards import Board, Page, Posting, Request

class Own(Board):
    name, domains, assets = "own", ("own.example", "join.com"), ("own-cdn.example",)
    passing_statuses, total_cap, empty_when_unknown, api_optional = (409,), 500, False, False
    def recognise(self, url): return url.path.strip("/")
    def request(self, slug):
        api = f"https://api.own.example/{slug}"
        return Request(f"{api}/off", None, Request(api, {"from": 0}))
    def parse(self, slug, request, body):
        found = [Posting(title, title, request.url) for title in json.loads(body)]
        return Page(found, None, Request(request.url, {"from": request.json["from"] + 2}))
"""


def test_a_board_written_for_the_release_keeps_working_and_keeps_its_addresses(
    scraping, site, tmp_path
):
    (info := tmp_path / "own_board-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: own-board\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[stepclock.boards]\nown = own_board:Own\n")
    (tmp_path / "own_board.py").write_text(RELEASED_BOARD)
    scraping.project.env["PYTHONPATH"] = str(tmp_path)
    titles = ["Welder", "Rigger", "Painter"]
    site.routes["https://api.own.example/companies/acme"] = lambda r: titles[r.json["from"] :][:2]

    found = scraping.read("https://join.com/companies/acme")  # A built-in board knows it too.

    assert (found.outcome, found.source) == ("ok", "own:companies/acme"), found.detail
    assert {posting.title for posting in found.postings} == set(titles)
