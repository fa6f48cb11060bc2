"""`details = true` in real runs: what is fetched, how often, and what a failure costs."""

import asyncio
import itertools
import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from scrapers.boards import Posting
from scrapers.catalog.company import Company
from scrapers.crawl import detail_run
from scrapers.crawl.detail_requests import ListRead
from scrapers.crawl.detail_run import DetailRun
from scrapers.crawl.detail_tally import CompanyDetails, DetailTally
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import OutOfTime, RunRunner
from scrapers.details import changed_fields, merged, retry_delay, without_outdated
from scrapers.keep import Keep
from scrapers.protocol import FetchSettings, PageRequest, PageResult
from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.details.job_pages import TEXT, at, declared, plain
from tests.scrapers.news.conftest import Store
from tests.scrapers.sites import LONG_CLOCKS, Reply, listing, page, redirect, scripted

KEEP = """details = true
min_success = "25%"
retries = 0
keep_closed = "0.001s"
[jobs.jobs.keep]
not_titles = ["intern"]
countries = ["Germany"]
unknown_country = "drop"
"""
WORKDAY = "https://acme.wd3.myworkdayjobs.com/wday/cxs/acme/Careers"
YARD = "https://yard.example"


def _workday(site):
    """The list says that R1 is in the US and two other places, and that R2 is only in the US."""
    places = {"R1": "3 Locations", "R2": "Austin, TX"}
    rows = [
        {"title": f"Welder {n}", "externalPath": f"/job/Austin-TX/W_{n}", "locationsText": text}
        for n, text in places.items()
    ]
    job = {"title": "Welder R1", "jobDescription": TEXT, "timeType": "Full time"}
    job |= {"location": "Austin, TX", "additionalLocations": ["Köln", "Praha"]}
    site.routes[f"{WORKDAY}/jobs"] = {"total": 2, "jobPostings": rows}
    site.routes[f"{WORKDAY}/job/Austin-TX/W_R1"] = {"jobPostingInfo": job}


def _yard(site, titles, etag):
    links = "".join(f'<li><a href="/jobs/{n}-job">{title}</a></li>' for n, title in titles.items())
    html = page(f"<h1>Open positions</h1><ul>{links}</ul>")
    site.routes[f"{YARD}/careers"] = lambda request: (
        Reply(status=304)
        if request.headers.get("If-None-Match") == etag
        else Reply(html, headers={"ETag": etag})
    )


def test_each_wanted_detail_is_fetched_once_and_kept(any_scraping, site):
    scraping, project = any_scraping, any_scraping.project
    titles = {n: f"Software Engineer {n}" for n in range(1, 8)} | {8: "Software Engineer Intern"}
    _yard(site, titles, '"1"')
    _workday(site)
    site.routes |= {
        greenhouse_api("acme"): greenhouse(1),
        f"{YARD}/robots.txt": "User-agent: *\nDisallow: /jobs/6",
        f"{YARD}/jobs/1-job": declared(titles[1], **at("Hamburg", "DE")),
        f"{YARD}/jobs/2-job": plain(titles[2]),
        f"{YARD}/jobs/3-job": Reply(status=503),
        f"{YARD}/jobs/4-job": plain(titles[4], "<p>This job is no longer available.</p>"),
        f"{YARD}/jobs/5-job": redirect(f"http://127.0.0.1:{site.port}/private"),
        f"{YARD}/jobs/7-job": declared(titles[7], **at("Oslo", "NO")),
    }
    scraping.behind_proxy()
    boards = {"Acme": "https://boards.greenhouse.io/acme", "Big": f"{WORKDAY}/jobs"}
    scraping.prepare({"Yard": f"{YARD}/careers", **boards}, LONG_CLOCKS, KEEP)

    def run(status="succeeded"):
        """The run, and the last part of the address of each detail that it asked for."""
        site.seen.clear()
        ended = project.json("run", "jobs")
        assert (ended["status"], ended["counts"]["ok"]) == (status, 3), ended
        assert ended["success"], ended
        asked = [seen.url for seen in site.seen if "/job/" in seen.url or "/jobs/" in seen.url]
        return ended, sorted(url.rpartition("/")[2].removesuffix("-job") for url in asked)

    ended, asked = run()
    assert asked == ["1", "2", "3", "4", "5", "7", "W_R1"]
    assert not site.asked("/private") and not site.asked("gh_jid")
    assert "details: 4 fetched, 4 failed, 0 put off" in ended["reason"]
    missing = {
        row["title"][-1]: row["reason"] for row in project.json("postings", "details", "jobs")
    }
    reasons = {"3": "HTTP 503", "4": "is gone", "5": "private", "6": "robots.txt"}
    assert missing.keys() == reasons.keys()
    assert all(reasons[n] in missing[n] for n in reasons), missing

    # The page answers 304, and each failure has its second try.
    site.routes[f"{YARD}/jobs/3-job"] = declared(titles[3], **at("Bonn", "DE"))
    assert run()[1] == ["3", "4", "5"]

    # Only the edited entry is fetched again, and its failure costs nothing. The others back off.
    del titles[2]
    _yard(site, titles | {1: "Senior Software Engineer 1"}, '"2"')
    site.routes[f"{YARD}/jobs/1-job"] = Reply(status=500)
    ended, asked = run("partial")
    assert asked == ["1"]
    assert "details: 0 fetched, 4 failed, 0 put off" in ended["reason"]
    wanted = [row for rows in scraping.postings().values() for row in rows]
    assert {row["title"]: (row["description"], row["countries"]) for row in wanted} == {
        "Senior Software Engineer 1": (TEXT, ["DE"]),
        "Software Engineer 3": (TEXT, ["DE"]),
        "Welder R1": (TEXT, ["US", "DE", "CZ"]),
    }
    events = Counter(row["event"] for row in project.json("postings", "changes", "jobs", "--all"))
    assert events == {"new": 11, "edited": 6, "closed": 1}  # five details, and one new title


@pytest.mark.slow
def test_details_keep_to_the_clocks_and_spare_a_site_that_refuses(scraping, site, new_site):
    slow, refusing = new_site(), new_site()
    site.routes = {"/careers": listing([1, 2, 3, 4]), "/jobs/1-engineer": site.hang}
    site.routes |= {f"/jobs/{n}-engineer": declared(f"Software Engineer {n}") for n in (2, 3)}
    refusing.routes = {f"/jobs/{n}-engineer": Reply(status=403) for n in range(9)}
    refusing.routes["/careers"] = listing(range(9))
    site.routes["/jobs/4-engineer"] = redirect("/careers")
    slow.routes["/careers"] = listing(range(99))
    for n in range(99):
        answer = declared(f"Software Engineer {n}")
        slow.routes[f"/jobs/{n}-engineer"] = lambda _, answer=answer: time.sleep(0.5) or answer
    clocks = '[clocks]\nhttp = "5s"\nrender = "6s"\nbrowser = "7s"\ncompany = "12s"'
    sites = {"Hung": site, "Slow": slow, "Refusing": refusing}
    scraping.prepare(
        {name: f"{one.url}/careers" for name, one in sites.items()}, clocks, "details = true"
    )

    assert {item["outcome"] for item in scraping.run().values()} == {"ok"}

    missing = scraping.project.json("postings", "details", "jobs")
    hung, moved = (row for row in missing if row["company"] == "Hung")
    assert "not the job's own page" in moved["reason"] and len(site.asked("/careers")) == 1
    assert "fetch" in hung["reason"] and hung["failures"] == 1
    assert len(refusing.asked("/jobs/")) == 3
    put_off = [row["reason"] for row in missing if row["company"] == "Slow"]
    assert put_off == ["not tried yet"] * (99 - len(slow.asked("/jobs/")))
    assert 0 < len(put_off) < 99


def test_details_that_all_fail_are_no_success_though_none_is_due(scraping, site):
    site.routes["/careers"] = listing([1, 2, 3])
    scraping.prepare({"Acme": "/careers"}, LONG_CLOCKS, "details = true")
    for asked in (3, 6, 6):
        run = scraping.project.json("run", "jobs")
        assert (run["status"], run["success"]) == ("partial", False)
        assert len(site.asked("/jobs/")) == asked
        assert run["reason"].startswith("0 of 3 newest details worked")


@pytest.mark.parametrize(
    ("companies", "worked", "judged"),
    [
        (["x"], 0, 0),
        (["xx."], 0, 0),
        (["xxx....."], 0, 0),  # Old failures say nothing of today.
        (["." * 99 + "xxxx"], 1, 5),
        (["....."] * 9 + ["x" * 500], 45, 50),
        (["....."] * 99 + ["x"] * 30, 20, 50),
    ],
)
def test_the_newest_details_are_judged_and_few_of_each_company(companies, worked, judged):
    tally, ids = DetailTally(), itertools.count()
    for marks in companies:
        company = CompanyDetails(set(), set(), set())
        for mark in marks:
            company.note(next(ids), worked=mark == ".")
        tally.add(company)
    assert (sum(tally.newest()), len(tally.newest())) == (worked, judged)


def test_a_page_that_outlasts_each_run_holds_up_no_other(project, monkeypatch):
    store, asked, seconds = Store(project), [], itertools.count(Store.day(9))
    entries = [Posting(n, f"Welder {n}", f"{YARD}/{n}", countries=("DE",)) for n in "123"]
    company_id = store.add_company()

    async def transact(work, step):
        with store.connect() as connection:
            return work(connection)

    async def fetch(dispatcher, request, read, shared):
        asked.append(request.detail_of.key)
        if asked[-1] == "1" or asked == ["1", "2"]:
            raise OutOfTime
        return PageResult("", detail=replace(request.detail_of, description=TEXT))

    def details(time_left):
        run = Mock(id=1, options={}, read=transact, write=transact, now=lambda: next(seconds))
        run.time_left.side_effect = time_left
        request = PageRequest(YARD, "yard.example", FetchSettings())
        read = ListRead(Company("Acme", YARD), company_id, request, YARD, b"", False)
        limits = RunLimits(HostPacing(), children=1, browsers=1)
        return asyncio.run(DetailRun(run, limits, Keep()).fetch_all([read]))

    monkeypatch.setattr(detail_run, "_fetch", fetch)
    for _ in range(4):
        store.save(company_id, entries)
        tally = details(lambda: 20)
    assert asked == ["1", "2", "3", "1", "2", "1"]
    assert str(tally) == "details: 1 fetched, 0 failed, 1 put off"
    late = details([20, 10])
    assert late.got_nothing() and "no time for 1 of the companies" in str(late)


def test_a_detail_is_given_up_before_the_run_runs_out():
    run = SimpleNamespace(time_left=lambda: 60.01, call=lambda task: asyncio.sleep(100))
    with pytest.raises(OutOfTime):
        asyncio.run(RunRunner(run, timeout=300, reserve=60).call(None))


def test_a_page_that_needs_scripts_is_rendered(scraping, site):
    draw = f"<div id=a></div><script>setTimeout(() => a.innerHTML = '<p>{TEXT}</p>', 50)</script>"
    site.routes = {
        "/careers": scripted("show(1, 4)"),
        "/jobs/1-engineer": plain("Software Engineer 1", draw),
    }
    scraping.prepare({"Acme": "/careers"}, LONG_CLOCKS, "details = true")
    scraping.run()
    assert TEXT in scraping.postings()["Acme"][0]["description"]


def test_a_moved_job_loses_its_old_places_and_keeps_its_description():
    entry = Posting("1", "Welder", "https://a.example/1?t=a", "Bonn; Köln", date="2026-03-01")
    same = Posting("1", "Welder", "https://a.example/1?t=b", "Köln; Bonn", date="2026-03-02")
    moved = Posting("1", "Welder", entry.url, "Oslo", locations=("Oslo",), countries=("NO",))
    detail = Posting("", "", "", description=TEXT, locations=("Bonn", "Köln"), countries=("DE",))
    assert changed_fields(entry, same) == []
    now = merged(moved, without_outdated(detail, changed_fields(entry, moved)))
    assert (now.locations, now.countries, now.description) == (("Oslo",), ("NO",), TEXT)


@pytest.mark.parametrize(("failures", "hours"), [(1, 0), (2, 1), (3, 4), (5, 64), (10**6, 168)])
def test_back_off(failures, hours):
    assert retry_delay(failures) == hours * 3600
