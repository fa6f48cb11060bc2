"""The child's entry points for plain HTTP: one page, one answer of an API, or one robots.txt."""

from importlib.metadata import entry_points

from scrapers.boards.registry import ENTRY_POINT_GROUP, find_boards
from scrapers.fetch import robots
from scrapers.fetch.board import fetch_board
from scrapers.fetch.countries import with_countries
from scrapers.fetch.detail import fetch_detail
from scrapers.fetch.failures import recording_failure
from scrapers.fetch.page import fetch_page
from scrapers.fetch.recipe import fetch_by_recipe
from scrapers.fetch.responses import client_for
from scrapers.pages.reader import read_page
from scrapers.protocol import PageRequest, PageResult
from supervisor import step
from supervisor.shared import HttpClient, preload_tls, warm_up_http


def read(request: PageRequest) -> PageResult:
    """Read a page or an API's answer, after robots.txt if the request has none yet."""
    result = PageResult(request.url)
    with client_for(request) as client:
        with recording_failure(request, result):
            rules = request.robots
            if rules is None:
                rules = result.robots = _fetch_robots(client, request)
            robots.require_allowed(rules, request.url)
            if request.recipe:
                fetch_by_recipe(request, rules, result)
            else:
                fetch_list = fetch_board if request.board else fetch_page
                fetch = fetch_detail if request.detail_of else fetch_list
                fetch(client, request, result)
        result.cookies = client.cookies()
    return with_countries(result, request.settings)


def read_robots(request: PageRequest) -> PageResult:
    """Read only the robots.txt of the request's origin."""
    result = PageResult(request.url)
    with client_for(request) as client, recording_failure(request, result):
        result.robots = _fetch_robots(client, request)
    return result


def _fetch_robots(client: HttpClient, request: PageRequest) -> str:
    with step("robots", request.settings.http):
        return robots.fetch(client, request.url)


def _warm_up() -> None:
    """Load, compile and cache in the keeper what each child would otherwise do after the fork."""
    preload_tls()
    warm_up_http()
    rows = "".join(f'<li><a href="/jobs/{n}">Engineer {n}</a> <i>Oslo</i></li>' for n in range(9))
    html = f"<html><body><h1>Jobs</h1><ul>{rows}</ul></body></html>"
    url = "https://example.com/careers"
    for _ in range(10):  # Python specialises a function's code after its first few calls.
        read_page(html, url)
    if not entry_points(group=ENTRY_POINT_GROUP):  # A keeper must import no user's board.
        find_boards(html, url)
    robots.require_allowed("User-agent: *\nDisallow: /private*$", url)


_warm_up()
