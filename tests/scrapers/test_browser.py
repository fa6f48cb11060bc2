import os
import subprocess
import tempfile
import time

import pytest

import scrapers
import supervisor
from scrapers.protocol import PAGES_PER_BROWSER
from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.here import chromium_on_path
from tests.scrapers.sites import LONG_CLOCKS, Reply, cards, listing, page, scripted

MORE = '<button onclick="more(this)">Load more</button>'
NEAR_END = "scrollY + innerHeight > document.body.scrollHeight - 50"
ONE_BROWSER = "[limits]\nbrowsers = 1"


def slowly(reply):
    return lambda request: time.sleep(1.5) or reply


def test_the_browser_waits_for_the_whole_listing(scraping, site):
    batch = "fetch(`/api/list?page=${n}`).then(r => r.json()).then(() => show(3 * n, 3 * ++n))"
    pages = {
        "late timer": (scripted("setTimeout(() => show(0, 3), 2500)"), 3),
        "slow data": (scripted("fetch('/slow').then(() => show(0, 3))"), 3),
        "slow rest": (scripted("show(0, 3); fetch('/slow?page=2').then(() => show(3, 6))"), 6),
        "batches": (
            scripted("for (let n = 0; n < 4; n++) setTimeout(show, 250 * n, 0, 3 * n + 3)"),
            12,
        ),
        "never idle": (
            scripted(
                "show(0, 3); fetch('/hang'); setInterval(() => document.title = Date.now(), 5)",
                '<script async src="/hang?tracker"></script>',
            ),
            3,
        ),
        "load more": (
            scripted(
                f"let n = 1; show(0, 3); const more = b => {batch}.then(() => n > 3 && b.remove())",
                MORE,
            ),
            12,
        ),
        "scroll": (
            scripted(
                f"let n = 1, busy; show(0, 3); onscroll = () => busy ||= n < 4 && {NEAR_END}"
                f" && {batch}.then(() => busy = false)"
            ),
            12,
        ),
        "next frame": (scripted("requestAnimationFrame(() => show(0, 3))"), 3),
        "observer": (
            scripted(
                """show(0, 3);
                const end = document.body.appendChild(document.createElement("p"));
                end.style.marginTop = "5000px";
                new IntersectionObserver(([seen], observer) => {
                    if (seen.isIntersecting) show(3, 6), observer.disconnect();
                }).observe(end)"""
            ),
            6,
        ),
        "late button": (scripted("show(0, 3)", f'{MORE}<script async src="/app.js"></script>'), 6),
        "button wired late": (
            scripted(
                "show(0, 3); const more = b => b.onclick = () => { show(3, 6); b.remove() }", MORE
            ),
            6,
        ),
        "starved": (
            scripted(
                """show(0, 3); setTimeout(show, 550, 3, 6);
                setTimeout(() => { for (let end = Date.now() + 900; Date.now() < end;); }, 300)"""
            ),
            6,
        ),
        "sandboxed": (page('<iframe sandbox src="/plain"></iframe>'), 3),
        "frame": (page('<iframe src="/inner"></iframe>'), 3),
        "shadow": (
            page(f"""<div id=x></div><script>
                x.attachShadow({{mode: "closed"}}).innerHTML =
                `<ul>{cards(range(3))}</ul>`</script>"""),
            3,
        ),
        "heavy": (
            scripted(
                "setTimeout(() => show(0, 3), 300)",
                """<img src="/asset.png"><video autoplay src="/asset.mp4"></video>
                <style>@font-face {font-family: f; src: url(/asset.woff2)}
                * {font-family: f}</style>""",
            ),
            3,
        ),
    }
    site.routes = {f"/{n}": html for n, (html, _) in enumerate(pages.values())}
    site.routes |= {"/slow": slowly({}), "/hang": site.hang, "/api/list": {}}
    site.routes["/plain"] = listing(range(3))
    site.routes["/app.js"] = slowly("function more(b) { show(3, 6); b.remove() }")
    site.routes["/inner"] = scripted("setTimeout(() => show(0, 3), 100)")
    rows = {name: {"url": f"/{n}", "browser": "yes"} for n, name in enumerate(pages)}
    scraping.prepare(rows, LONG_CLOCKS)
    details = {name: item["detail"] for name, item in scraping.run().items()}
    assert details == {name: f"{count} postings via browser" for name, (_, count) in pages.items()}
    assert not site.asked("/asset")


def test_a_list_that_the_browser_could_not_finish_is_incomplete(scraping, site):
    site.routes = {
        "/endless": scripted(
            "let n = 1; show(0, 3); const more = () => show(3 * n, 3 * ++n)", MORE
        ),
        "/broken": scripted("show(0, 3); const more = () => fetch('/data')", MORE),
        "/stated": scripted("show(0, 20)", "<p>1-20 of 57</p>"),
        "/data": Reply(status=500),
        "/dead": scripted("show(0, 3); const more = () => {}", MORE),
    }
    rest = "fetch('/rest').then(r => r.json()).then(r => show(3, 3 + r.length))"
    site.routes |= {
        "/blank": scripted(f"show(0, 3); const more = b => {rest}.then(() => b.remove())", MORE),
        "/scroll": scripted(f"let asked; show(0, 3); onscroll = () => asked ||= {rest}"),
        "/rest": [1, 2],
    }
    names = ("endless", "broken", "dead", "stated", "blank", "scroll")
    scraping.prepare({name: f"/{name}" for name in names}, ONE_BROWSER, "max_pages = 3")
    before = scraping.run("--only=blank", "--only=scroll")
    assert {item["detail"] for item in before.values()} == {"5 postings via browser"}
    site.routes["/rest"] = []
    items = scraping.run()
    assert {item["outcome"] for item in items.values()} == {"incomplete"}, items
    assert "suddenly adds nothing" in items["scroll"]["detail"]
    assert "max_pages" in items["endless"]["detail"]
    assert "HTTP 500" in items["broken"]["detail"]


def test_through_the_users_proxy_a_boards_api_is_noticed_and_used_next_time(scraping, site):
    hidden = "'https://boards-api.green' + 'house.io/v1/boards/acme/jobs'"
    site.routes = {
        "https://acme.example/": scripted(f"fetch({hidden})"),
        greenhouse_api("acme"): greenhouse(1, 2),
        "http://plain.example/": scripted(
            f"fetch({hidden.replace('acme', 'off')}).catch(() => 0); setTimeout(show, 300, 0, 3)"
        ),
        "https://boards-api.greenhouse.io/v1/boards/off/jobs": Reply(
            status=404, headers={"Access-Control-Allow-Origin": "*"}
        ),
        "https://untrusted.example/": scripted("show(0, 3)"),
    }
    scraping.behind_proxy()
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        scraping.project.env[name] = site.url.replace("//", "//me:p%40ss@")
    untrusted = {"url": "https://untrusted.example/", "browser": "yes", "robots": "no"}
    companies = {"Acme": "https://acme.example/", "Plain": "http://plain.example/"}
    scraping.prepare(companies | {"Untrusted": untrusted}, ONE_BROWSER)

    items = scraping.run()

    assert items["Acme"]["detail"] == "2 postings via greenhouse:acme"
    assert items["Plain"]["detail"] == "3 postings via browser"
    assert "ERR_CERT_AUTHORITY_INVALID" in items["Untrusted"]["detail"]
    proxied = [*site.tunnels, *site.asked("http://")]
    assert {seen.headers["Proxy-Authorization"] for seen in proxied} == {"Basic bWU6cEBzcw=="}
    site.seen.clear()
    scraping.run("--only", "Acme")
    assert [seen.url for seen in site.seen] == [greenhouse_api("acme")]


def test_a_browser_is_kept_for_some_pages_each_in_a_new_context_and_knows_no_secret(scraping, site):
    environments, browsers, profiles = [], [], []

    def careers(request):
        browsers.append({p.pid for p in project.mark.running("--user-data-dir")})
        profiles.append(list(project.temp.rglob("playwright_chromiumdev_profile*")))
        environments.extend(driver.environ() for driver in project.mark.running("run-driver"))
        return Reply(scripted("show(0, 3)"), headers={"Set-Cookie": "seen=1"})

    project, dump = scraping.project, scraping.project.path / "environments"
    real = chromium_on_path()
    project.write("browser", f'#!/bin/sh\nenv >> {dump}\nexec {real} "$@"\n').chmod(0o755)
    project.env["OPENAI_API_KEY"] = "sk-hidden"
    site.routes["/careers"] = careers
    scraping.prepare(
        {f"C{n}": {"url": f"/careers?company={n}", "browser": "yes"} for n in range(5)},
        ONE_BROWSER,
        'pages_per_browser = 3\nchromium = "./browser"',
    )
    assert {item["outcome"] for item in scraping.run().values()} == {"ok"}
    assert dump.read_text().count("\nTMPDIR=") + dump.read_text().startswith("TMPDIR=") == 2
    assert len(environments) == 5
    assert browsers[0] & browsers[2] and not browsers[2] & browsers[3]
    assert [len(found) for found in profiles] == [1] * 5 and profiles[2] != profiles[3]
    assert "sk-hidden" not in dump.read_text() + str(environments)
    assert [seen.headers["Cookie"] for seen in site.asked("/careers")] == [None] * 5


def test_scrape_runs_in_an_executor(direct, site):
    site.routes["/"] = scripted("show(0, 3)")
    with supervisor.Executor(max_workers=1, timeout=150) as executor:
        found = executor.submit(scrapers.scrape, site.url).result()
    assert (found.outcome, found.source, len(found.postings)) == ("ok", "browser", 3)


def scrapes_beside_its_own_things(url):
    scrapers.scrape(url, browser=True)
    with tempfile.NamedTemporaryFile() as file, subprocess.Popen(["sleep", "600"]) as process:
        for _ in range(PAGES_PER_BROWSER):
            scrapers.scrape(url, browser=True)
        are_there = os.path.exists(file.name), process.poll() is None
        process.kill()
    return are_there


@pytest.mark.slow
def test_scrape_spares_the_files_and_processes_of_the_child_that_calls_it(direct, site):
    site.routes["/"] = scripted("show(0, 3)")
    with supervisor.Executor(max_workers=1, timeout=150) as executor:
        assert executor.submit(scrapes_beside_its_own_things, site.url).result() == (True, True)
