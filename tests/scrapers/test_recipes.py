"""Recipes in real runs, with Chromium: learning, later visits, checks and falling back."""

import json
import sqlite3
from contextlib import closing

import pytest

from scrapers.crawl.recipe_checks import READS_BETWEEN_CHECKS
from tests.scrapers.json_sites import LOADERS, JsonList, job, jobs
from tests.scrapers.sites import LONG_CLOCKS, Reply, page, redirect

HEAD = f"[limits]\nbrowsers = 1\nchildren = 2\n{LONG_CLOCKS}"
NO_BROWSER = 'chromium = "/no/browser"'
LEARNT = "10 postings via browser; a recipe was learnt"
SECRET = "s3cr3tOfTheSession"


def prepare(scraping, lists, job=""):
    scraping.prepare({name: f"/{name}" for name in lists}, HEAD, f"retries = 0\n{job}")


def details(scraping):
    return {name: item["detail"] for name, item in scraping.run().items()}


def learn(scraping, lists):
    prepare(scraping, lists)
    assert details(scraping) == dict.fromkeys(lists, LEARNT)
    scraping.site.seen.clear()


def titles(rows):
    return sorted(row["title"] for row in rows)


def is_replayed(seen):
    return "/api/" in seen.url and "Referer" not in seen.headers


def to_recipes(reply):
    """An API that answers the browser as ever, and anything else with `reply`."""
    return lambda seen: is_replayed(seen) and (reply(seen) if callable(reply) else reply)


def events(scraping):
    return [change["event"] for change in scraping.project.json("postings", "changes", "jobs")]


def test_later_visits_to_lists_of_each_shape_need_no_browser(any_scraping, site):
    scraping, lists = any_scraping, {shape: JsonList(site, shape, shape) for shape in LOADERS}
    learn(scraping, lists)
    for each in lists.values():
        each.jobs = [job(20), job(21), *each.jobs[1:]] if each.shape != "plain" else jobs(range(11))
    prepare(scraping, lists, NO_BROWSER)
    assert details(scraping) == dict.fromkeys(lists, "11 postings via recipe")
    assert [each.page_loads for each in lists.values()] == [0] * len(lists)
    assert {row["source"] for row in scraping.companies().values()} == {"recipe"}
    by_recipe, news = scraping.postings(), events(scraping)
    assert all(titles(by_recipe[name]) == titles(each.jobs) for name, each in lists.items())

    # The browser, asked next, finds nothing to add, close or edit.
    prepare(scraping, lists, "recipes = false")
    site.seen.clear()
    assert details(scraping) == dict.fromkeys(lists, "11 postings via browser")
    assert events(scraping) == news and not any(map(is_replayed, site.seen))
    for name, rows in scraping.postings().items():
        unstamped = [
            [row | {"last_seen": None} for row in each] for each in (rows, by_recipe[name])
        ]
        assert unstamped[0] == unstamped[1]


def test_a_recipe_that_stops_working_gives_way_to_the_browser_in_the_same_run(scraping, site):
    def failing_later(seen):
        return "page=2" in seen.url and Reply(status=500)

    faults = {
        "gone": ("plain", Reply(status=404), "404"),
        "refused": ("plain", Reply(status=403), "403"),
        "redirected": ("plain", redirect("/login"), "302"),
        "html": ("plain", "<p>Sign in</p>", "not JSON"),
        "reshaped": ("plain", {"items": jobs(range(10))}, "another shape"),
        "empty": ("plain", {"jobs": []}, "empty"),
        "dropped": ("plain", {"jobs": jobs(range(7))}, "many postings are gone"),
        "swapped": ("plain", {"jobs": jobs(range(5, 15))}, "many postings are gone"),
        "pushed": ("plain", {"jobs": jobs(range(1, 12))}, "may fill a page"),
        "erring": ("plain", {"jobs": jobs(range(9)), "errors": ["a shard"]}, "reports an error"),
        "short": ("plain", {"jobs": jobs(range(9)), "total": 10}, "states 10"),
        "paged": ("plain", {"jobs": jobs(range(9)), "hasMore": True}, "of its pages"),
        "cut": ("page", failing_later, "page 2"),
    }
    lists = {name: JsonList(site, name, shape) for name, (shape, _, _) in faults.items()}
    learn(scraping, lists)
    for name, (_, reply, _) in faults.items():
        lists[name].reply = to_recipes(reply)
    for name, item in scraping.run().items():
        said = item["detail"].removeprefix("10 postings via browser; the recipe was set aside")
        assert item["outcome"] == "ok" and said != item["detail"], (name, item["detail"])
        assert faults[name][2] in said and "; no recipe (" in said, (name, said)
    assert set(events(scraping)) == {"new"} and not site.asked("/login")
    assert all(titles(rows) == titles(jobs(range(10))) for rows in scraping.postings().values())

    site.seen.clear()  # A request that has failed twice is left alone for a while.
    assert details(scraping) == dict.fromkeys(lists, "10 postings via browser")
    assert not any(map(is_replayed, site.seen))


def test_the_browser_decides_on_a_large_drop_and_on_a_record_of_a_new_kind(scraping, site):
    hides = "() => get(api).then(d => [d.jobs.filter(job => !job.internal)])"
    lists = {name: JsonList(site, name, loader=hides) for name in ("drop", "hidden", "limited")}
    learn(scraping, lists)
    del lists["drop"].jobs[3:]
    lists["hidden"].jobs.append(job(20, internal=True))
    lists["limited"].reply = lambda seen: Reply(status=429)
    items, postings = scraping.run(), scraping.postings()
    assert items["drop"]["detail"].startswith("3 postings via browser; the recipe was set aside")
    assert items["drop"]["detail"].endswith("a recipe was learnt") and len(postings["drop"]) == 3
    assert 'a new kind of "internal"' in items["hidden"]["detail"]
    assert titles(postings["hidden"]) == titles(jobs(range(10)))
    # A site that asks for fewer requests does not get a browser's.
    assert "429" in items["limited"]["detail"] and lists["limited"].page_loads == 0
    assert items["limited"]["outcome"] != "ok" and len(postings["limited"]) == 10


def test_the_browsers_check_finds_a_page_that_has_left_its_old_request_standing(scraping, site):
    old, new = JsonList(site, "acme"), JsonList(site, "new", count=12)
    learn(scraping, ["acme"])
    old.draw(f'() => get("{new.api}").then(d => [d.jobs])')
    assert [details(scraping)["acme"] for _ in range(READS_BETWEEN_CHECKS + 2)] == [
        *["10 postings via recipe"] * READS_BETWEEN_CHECKS,
        "12 postings via browser; a recipe was learnt",
        "12 postings via recipe",
    ]


def test_no_credential_is_stored_and_nothing_but_the_lists_request_is_repeated(scraping, site):
    sign_in = f'document.cookie = "sid={SECRET}; path=/"'
    loaders = {
        "header": f'() => get(api, {{headers: {{Authorization: "Bearer {SECRET}"}}}})',
        "query": f"() => get(`${{api}}?access_token={SECRET}`)",
        "echoed": f"() => ({sign_in}, get(`${{api}}?v={SECRET}`))",
        "writes": '() => post(api, {action: "subscribe"})',
        "cookie": f"() => ({sign_in}, get(api))",
        "beside": f'() => ({sign_in}, post("/api/views", {{}}).then(() => get(api)))',
    }
    lists = {
        name: JsonList(site, name, loader=f"{loader}.then(d => [d.jobs])")
        for name, loader in loaders.items()
    }
    lists["cookie"].reply = lambda seen: "Cookie" not in seen.headers and {"jobs": jobs(range(9))}
    site.routes["/api/views"] = {"counted": True}
    prepare(scraping, lists)
    secret = "10 postings via browser; no recipe (the request carries what may be a key or a token)"
    assert details(scraping) == dict.fromkeys(("header", "query", "echoed"), secret) | {
        "writes": "10 postings via browser; no recipe (the request may do more than read the list)",
        "cookie": "10 postings via browser; no recipe "
        "(without the browser, the request gives other postings)",
        "beside": LEARNT,
    }
    assert details(scraping)["beside"] == "10 postings via recipe"
    replayed = [seen for seen in site.seen if is_replayed(seen)]
    assert sorted(seen.url for seen in replayed) == [
        *[lists["beside"].api] * 2,
        lists["cookie"].api,
    ]
    assert not any(SECRET in str(seen.headers) for seen in replayed)
    files = [path for path in (scraping.project.path / "state").rglob("*") if path.is_file()]
    assert files and not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_a_recipe_keeps_to_robots_txt_and_to_the_address_rules(scraping, site, new_site):
    lists, private = (
        {name: JsonList(site, name) for name in ("ruled", "moved")},
        new_site("127.0.0.2"),
    )
    learn(scraping, lists)
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /api/ruled/"
    [database] = (scraping.project.path / "state").glob("*.db")
    with closing(sqlite3.connect(database)) as connection, connection:  # as if its name had moved
        api = lists["moved"].api
        moved = [json.dumps(each.url + api) for each in (site, private)]
        connection.execute("UPDATE companies SET memory = replace(memory, ?, ?)", moved)
    said = details(scraping)
    assert "set aside (robots.txt" in said["ruled"] and "private" in said["moved"]
    assert not [seen for seen in site.asked("/ruled/") if is_replayed(seen)]
    assert private.connections == 0


@pytest.mark.slow
def test_a_selector_gives_no_recipe_and_details_still_get_the_browser(scraping, site):
    acme, _ = JsonList(site, "acme", count=2), JsonList(site, "chosen", count=2)
    text = "You will build and run the systems that our customers use every day. " * 8
    draw = f"app.innerHTML = {json.dumps(f'<h1>Software Engineer</h1><p>{text}</p>')}"
    site.routes["/jobs/104-software-engineer-4"] = page(
        f"<div id=app></div><script>{draw}</script>"
    )
    rows = {"acme": "/acme", "chosen": {"url": "/chosen", "selector": "#list li"}}
    scraping.prepare(rows, HEAD)
    assert details(scraping)["chosen"] == "2 postings via browser"
    acme.jobs.append(job(4))
    scraping.prepare(rows, HEAD, "details = true")
    assert scraping.run("--only", "acme")["acme"]["detail"] == "3 postings via recipe"
    assert any("our customers" in (row["description"] or "") for row in scraping.postings()["acme"])
