"""What becomes of postings from run to run, and the commands that show them."""

import csv
import io
import json

from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.sites import Reply, cards, listing, page, redirect

NEXT = '<a rel="next" href="{}">Next</a>'


def numbers(rows):
    return sorted(int(row["title"].split()[-1]) for row in rows)


def test_a_posting_keeps_its_identity_as_it_closes_and_reopens(any_scraping, site):
    scraping = any_scraping
    scraping.prepare({"Acme": "/careers"})
    site.routes["/careers"] = listing([1, 2, 3])
    scraping.run()
    first = {row["id"]: row for row in scraping.postings()["Acme"]}

    site.routes["/careers"] = listing([1, 3, 4]).replace('-engineer"', '-engineer?utm_source=x"')
    scraping.run()
    rows = scraping.postings("--all")["Acme"]
    assert numbers(row for row in rows if row["closed_at"]) == [2]
    assert numbers(row for row in rows if row["id"] not in first) == [4]

    site.routes["/careers"] = listing([1, 2, 3, 4])
    scraping.run()
    rows = scraping.postings()["Acme"]
    assert numbers(rows) == [1, 2, 3, 4]
    (reopened,) = (row for row in rows if row["reopened_at"])
    assert reopened["first_seen"] == first[reopened["id"]]["first_seen"]
    assert numbers([reopened]) == [2]


def test_only_a_complete_read_closes_postings(scraping, site):
    def paged(name, second):
        first = listing([1, 2, 9], NEXT.format(f"/{name}/2"))
        return {f"/{name}": first, f"/{name}/2": second}

    pages = ["whole", "error", "hang", "blank", "cut", "page-error", "page-hang", "capped"]
    boards = ["short", "dead", "emptied"]
    scraping.behind_proxy()
    scraping.project.env["NO_PROXY"] = "127.0.0.1"
    rows = {name: f"/{name}" for name in pages}
    rows |= {name: f"https://boards.greenhouse.io/{name}" for name in boards}
    settings = "retries = 0\nmax_pages = 2"
    scraping.prepare(rows, job=settings)
    site.routes |= {f"/{name}": listing([1, 2, 3, 4]) for name in pages}
    site.routes |= {greenhouse_api(name): greenhouse(1, 2, 3, 4) for name in boards}
    scraping.run()

    site.routes |= {
        "/whole": listing([1, 2, 9]),
        "/error": Reply(listing([1, 2, 9]), 500),
        "/hang": site.hang,
        "/blank": page("<h1>Careers</h1>"),
        "/cut": Reply(iter([listing([1, 2, 9]).encode()]), headers={"Content-Length": 9999}),
        **paged("page-error", Reply(status=500)),
        **paged("page-hang", site.hang),
        **paged("capped", listing([3, 10, 11], NEXT.format("/capped/3"))),
        greenhouse_api("short"): greenhouse(1, 2, 9, total=5),
        greenhouse_api("dead"): redirect("https://www.greenhouse.io/"),
        greenhouse_api("emptied"): greenhouse(),
    }
    expected = {
        "whole": ("ok", [1, 2, 9]),
        "error": ("failed", [1, 2, 3, 4]),
        "hang": ("timed_out", [1, 2, 3, 4]),
        "blank": ("incomplete", [1, 2, 3, 4]),
        "cut": ("failed", [1, 2, 3, 4]),
        "page-error": ("incomplete", [1, 2, 3, 4, 9]),
        "page-hang": ("timed_out", [1, 2, 3, 4, 9]),
        "capped": ("incomplete", [1, 2, 3, 4, 9, 10, 11]),
        "short": ("incomplete", [1, 2, 3, 4, 9]),
        "dead": ("failed", [1, 2, 3, 4]),
        "emptied": ("incomplete", [1, 2, 3, 4]),
    }
    hung = ["hang", "page-hang"]

    scraping.prepare(rows, '[clocks]\nhttp = "3s"', settings)
    items = scraping.run(*(f"--only={name}" for name in hung))
    assert site.asked("/page-hang/2")
    scraping.prepare(rows, job=settings)
    items |= scraping.run(*(f"--only={name}" for name in rows if name not in hung))
    postings = scraping.postings()
    assert {name: (items[name]["outcome"], numbers(postings[name])) for name in rows} == expected

    # A board that says twice that it has nothing is believed. A blank page never is.
    assert set(scraping.run("--only", "blank", "--only", "emptied")) == {"blank", "emptied"}
    postings, companies = scraping.postings(), scraping.companies()
    assert ("emptied" in postings, len(postings["blank"])) == (False, 4)
    streaks = {name: companies[name]["failure_streak"] for name in ("whole", "error", "blank")}
    assert streaks == {"whole": 0, "error": 1, "blank": 2}
    assert companies["error"]["last_success"]


def test_a_host_error_is_no_part_of_a_streak(scraping, site):
    site.routes["/plain"] = listing([1, 2, 3])
    companies = {"Scripted": {"url": "/a", "browser": "yes"}, "Gone": "/gone", "Plain": "/plain"}
    scraping.prepare(companies, job='chromium = "./no-browser"')
    items = scraping.run()
    assert items["Scripted"]["outcome"] == "host_error"
    assert "no-browser" in items["Scripted"]["detail"]
    assert set(scraping.run("--failed")) == {"Scripted", "Gone"}
    streaks = {name: row["failure_streak"] for name, row in scraping.companies().items()}
    assert streaks == {"Scripted": 0, "Gone": 2, "Plain": 0}
    table = scraping.project.cli("companies", "--failing").stdout
    assert "HTTP 404" in table
    assert "Plain" not in table


def test_an_unchanged_page_is_not_sent_again(scraping, site):
    def conditional(request):
        fresh = request.headers["If-None-Match"] == '"v1"'
        return Reply(status=304) if fresh else Reply(listing([1, 2, 3]), headers={"ETag": '"v1"'})

    site.routes["/careers"] = conditional
    scraping.prepare({"Acme": "/careers"})
    scraping.run()
    assert scraping.run()["Acme"]["detail"] == "3 postings via page, unchanged"
    assert numbers(scraping.postings()["Acme"]) == [1, 2, 3]

    scraping.prepare({"Acme": {"url": "/careers", "selector": "li:first-child"}})
    assert scraping.run()["Acme"]["detail"].startswith("1 posting via page")


def test_filters_and_exports(any_scraping, site):
    scraping, cli = any_scraping, any_scraping.project.cli
    odd = '<li><a href="/jobs/7-engineer">=SUM(1) ÖKO Engineer\x00 7</a></li>'
    long = f'<li><a href="/jobs/{"".join(map(str, range(1500)))}">Data Engineer 8</a></li>'
    site.routes["/a"] = listing([1, 2]).replace("</ul>", f"{odd}{long}</ul>")
    site.routes["/b"] = site.routes["/c"] = page(f"<ul>{cards([4, 5, 6])}</ul>")
    secret = site.url.replace("//", "//user:hunter2@") + "/b"
    scraping.prepare({"Ärzte AG": {"url": "/a", "selector": "li"}, "Beta": secret, "Left": "/c"})
    scraping.run()
    scraping.prepare({"Ärzte AG": {"url": "/a", "selector": "li"}, "Beta": secret})
    scraping.run("--only", "beta")

    exported = cli("postings", "export").stdout
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert numbers(rows) == [1, 2, 4, 5, 6, 7, 8]
    assert "'=SUM(1) ÖKO Engineer 7" in [row["title"] for row in rows]
    assert "hunter2" not in exported + scraping.project.log()

    chosen = cli(
        "postings", "list", "--company", "ärzte", "--text", "öko", "--since", "1h", "--json"
    )
    assert numbers(json.loads(chosen.stdout)) == [7]
    assert cli("postings", "list", "--since", "2999-01-01").stdout == "no postings\n"
    assert "Software Engineer 4" in cli("postings", "list", "--company", "left", "--all").stdout
    refused = cli("postings", "list", "--since", "1/2/26")
    assert (refused.returncode, "2026-03-01" in refused.stderr) == (2, True)
