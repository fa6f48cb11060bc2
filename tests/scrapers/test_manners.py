import gzip
import threading
import time

import pytest

from tests.helpers import wait_until
from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.here import scrape
from tests.scrapers.sites import LONG_CLOCKS, Reply, listing, page, redirect

JOBS = listing([1, 2, 3])


def outcomes(items):
    return {name: item["outcome"] for name, item in items.items()}


def test_robots_txt_is_read_once_and_obeyed(scraping, site, new_site):
    other = new_site()
    site.routes = {
        "/robots.txt": "User-agent: *\nDisallow: /\n\nUser-agent: stepclock\nDisallow: /private",
        "/moved": redirect("/private/moved"),
        "/away": redirect(f"{other.url}/jobs"),
        "/private/ours": JOBS,
        **{f"/open/{n}": JOBS for n in range(8)},
    }
    other.routes = {"/robots.txt": "User-agent: *\nDisallow: /", "/jobs": JOBS}
    refused = {"Plain": "/private/a", "Moved": "/moved", "Away": "/away"}
    refused["Rendered"] = {"url": "/private/b", "browser": "yes"}
    allowed = {f"Open {n}": f"/open/{n}" for n in range(8)}
    allowed["Ours"] = {"url": "/private/ours", "robots": "no"}
    scraping.prepare(refused | allowed)

    items = scraping.run()

    assert outcomes(items) == dict.fromkeys(refused, "blocked") | dict.fromkeys(allowed, "ok")
    assert [seen.url for seen in site.asked("/private")] == ["/private/ours"]
    assert len(site.asked("/robots.txt")) == 1
    assert [seen.url for seen in other.seen] == ["/robots.txt"]
    assert all("stepclock/" in seen.headers["User-Agent"] for seen in site.seen)


@pytest.mark.parametrize(
    ("robots", "status", "allowed"),
    [
        ("User-agent: step\nDisallow: /", 200, True),
        ("User-agent: stepclock-news\nDisallow: /", 200, True),
        ("User-agent: *bot\nDisallow: /", 200, True),
        ("User-agent: StepClock/1.0\nDisallow: /", 200, False),
        ("User-agent: *\nDisallow: /\n\nUser-agent: STEPCLOCK/2 # us\nAllow: /", 200, True),
        ("User-agent: step\nAllow: /\n\nUser-agent: *\nDisallow: /", 200, False),
        ("User-agent: other\rUser-agent: stepclock\rDisallow: /jobs", 200, False),
        ("User-agent: stepclock/1\nAllow: /a\nUser-agent: stepclock/2\nDisallow: /j", 200, False),
        ("User-agent: *\nDisallow: /", 203, False),
        ("User-agent: *\nDisallow: /", 403, True),
    ],
)
def test_robots_txt_is_read_as_the_rfc_has_it(direct, site, robots, status, allowed):
    site.routes = {
        "/robots.txt": redirect("/rules"),
        "/rules": Reply(robots, status),
        "/jobs": JOBS,
    }
    assert scrape(f"{site.url}/jobs").outcome == ("ok" if allowed else "blocked")


def test_robots_txt_comes_from_the_same_host_as_the_page(proxied, site):
    host = "http://xn--strae-oqa.example"
    site.routes[f"{host}/jobs"] = JOBS
    assert scrape("http://straße.example/jobs").outcome == "ok"
    assert [seen.url for seen in site.seen] == [f"{host}/robots.txt", f"{host}/jobs"]


def test_a_plain_company_costs_one_child_and_a_failing_robots_txt_is_not_asked_again(
    scraping, site, new_site
):
    alone = new_site()
    alone.routes["/"], site.routes["/robots.txt"] = JOBS, Reply(status=503)
    scraping.prepare({"Alone": alone.url} | {f"C{n}": f"/{n}" for n in range(5)}, job="retries = 1")
    items = scraping.run()
    assert [item["outcome"] for item in items.values()] == ["ok", *["failed"] * 5]
    assert [seen.url for seen in site.seen] == ["/robots.txt"] * 2
    assert scraping.project.log().count('item="Alone" step=http ') == 1


def test_the_limit_for_a_host_holds_across_children(scraping, site, new_site):
    inside, peaks, lock, other = [], [], threading.Lock(), new_site("127.0.0.2")
    others_done = threading.Event()

    def slow(request):
        with lock:
            inside.append(request)
            peaks.append(len(inside))
        # Holds its places until the other host has been served, which shows that it is not held up.
        others_done.wait(50)
        wait_until(lambda: max(peaks) >= 2)
        time.sleep(0.1)
        with lock:
            inside.pop()
        return JOBS

    other.routes["/"] = lambda request: others_done.set() or JOBS
    site.routes["/busy"] = slow
    busy = {f"C{n}": f"/busy?company={n}" for n in range(16)}
    scraping.prepare(busy | {"Other": other.url}, LONG_CLOCKS, "per_host = 2")
    assert set(outcomes(scraping.run()).values()) == {"ok"}
    assert max(peaks) == 2
    assert other.seen[-1].at < site.asked("/busy")[2].at


def test_retry_after_is_waited_out_outside_any_slot(scraping, site):
    answers = iter([Reply(status=429, headers={"Retry-After": "2"}), JOBS])
    site.routes = {
        "/busy": lambda request: next(answers),
        "/other": JOBS,
    }
    scraping.prepare({"Busy": "/busy", "Other": "/other"}, head="[limits]\nchildren = 1")
    items = scraping.run()
    assert outcomes(items) == {"Busy": "ok", "Other": "ok"}
    _, first, other, second = site.seen
    assert other.url == "/other"
    assert second.at - first.at >= 2


def test_a_host_that_asks_for_too_long_a_pause_is_left_alone(scraping, site):
    site.routes["/jobs"] = Reply(status=429, headers={"Retry-After": "3600"})
    scraping.prepare({f"C{n}": f"/jobs?company={n}" for n in range(6)}, job="per_host = 1")
    assert set(outcomes(scraping.run()).values()) == {"failed"}
    assert len(site.asked("/jobs")) == 2


@pytest.mark.slow
def test_one_job_honours_the_pause_that_another_was_asked_for(scraping, site):
    site.routes[greenhouse_api("acme")] = Reply(status=429, headers={"Retry-After": "3600"})
    site.routes[greenhouse_api("beta")] = greenhouse(1)
    project = scraping.project
    project.write("other.csv", "name,url\nBeta,https://boards.greenhouse.io/beta\n")
    other = '[jobs.other]\nkind = "scrape"\ncatalog = "other.csv"'
    scraping.behind_proxy()
    scraping.prepare({"Acme": "https://boards.greenhouse.io/acme"}, job=other)
    project.serve()
    project.cli("run", "jobs")
    (item,) = project.json("run", "other")["items"]
    assert "has asked for a pause" in item["detail"]
    assert [seen.url for seen in site.seen] == [greenhouse_api("acme")]


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (404, 1), (403, 1)])
def test_only_a_transient_failure_is_retried(direct, site, status, tries):
    site.routes["/jobs"] = Reply(status=status)
    found = scrape(f"{site.url}/jobs")
    assert found.outcome == ("blocked" if status == 403 else "failed")
    assert len(site.asked("/jobs")) == tries


@pytest.mark.parametrize(
    ("declared", "meta", "encoding"),
    [
        ("; charset=iso-8859-1", "", "cp1252"),
        ("", '<meta charset="windows-1252">', "cp1252"),
        ("", '<meta charset="ISO-8859-1">', "cp1252"),
        ("; charset=iso-8859-1", "", "utf-8-sig"),
        ("; charset=gb2312", "", "gb18030"),
        ("", "", "utf-8"),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(direct, site, declared, meta, encoding):
    text = JOBS.replace("Software", "Bäckerei €").replace("<head>", f"<head>{meta}")
    headers = {"Content-Type": f"text/html{declared}", "Content-Encoding": "gzip"}
    site.routes["/"] = Reply(gzip.compress(text.encode(encoding)), headers=headers)
    assert scrape(site.url).postings[0].title == "Bäckerei € Engineer 1"


def test_redirects_refreshes_cookies_and_next_pages_are_followed(direct, site):
    def second(request):
        return listing([4, 5, 6]) if request.headers["Cookie"] == "s=1" else Reply(status=400)

    site.routes = {
        "/": page('<meta http-equiv="refresh" content="0; url=/old">'),
        "/old": Reply(status=301, headers={"Location": "/jobs", "Set-Cookie": "s=1"}),
        "/jobs": listing([1, 2, 3], '<a rel="next" href="/jobs?page=2">Next</a>'),
        "/jobs?page=2": second,
    }
    found = scrape(site.url)
    assert (found.outcome, found.pages, len(found.postings)) == ("ok", 2, 6)


@pytest.mark.parametrize(
    ("refresh", "followed"),
    [("0; url=/jobs", True), ("1;URL='/jobs'", True), ("600; url=/jobs", False), ("0", False)],
)
def test_a_refresh_header_is_followed_as_the_tag_is(direct, site, refresh, followed):
    site.routes = {
        "/header": Reply(page(""), headers={"Refresh": refresh}),
        "/tag": page(f'<meta content="{refresh}" http-equiv="Refresh">'),
        "/jobs": JOBS,
    }
    found = [scrape(site.url + path) for path in ("/header", "/tag")]
    assert [each.outcome for each in found] == ["ok" if followed else "incomplete"] * 2


def test_a_taste_of_the_list_leads_to_the_whole_or_is_incomplete(direct, site):
    site.routes["/"] = listing([1, 2, 3], '<a href="/careers/all">View all jobs</a>')
    found = scrape(site.url)
    assert (found.outcome, len(found.postings)) == ("incomplete", 3)
    site.routes["/careers/all"] = listing(range(20))
    found = scrape(site.url)
    assert (found.outcome, len(found.postings)) == ("ok", 20)
