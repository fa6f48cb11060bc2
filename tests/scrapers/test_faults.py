"""Each bad site costs only its own company. Every address here is a server of the test's own."""

import json
import zlib
from contextlib import suppress

import psutil
import pytest

from tests.helpers import wait_until
from tests.scrapers.here import chromium_on_path, scrape
from tests.scrapers.sites import LONG_CLOCKS, Reply, listing, page, redirect, scripted

JOBS = listing([1, 2, 3])
HEALTHY_ROUTES = {"/good": JOBS, "/scripted": scripted("show(1, 4)")}
HEALTHY = {
    "good": ("/good", "ok", "3 postings via page"),
    "scripted": ("/scripted", "ok", "3 postings via browser"),
}


def rendered(path):
    return {"url": path, "browser": "yes"}


def bomb():
    """A gigabyte, as a megabyte. It is hidden, or a browser would take seconds to lay it out."""
    packer, words = zlib.compressobj(wbits=31), b"a " * (1 << 19)
    first, more = (
        packer.compress(text) + packer.flush(zlib.Z_FULL_FLUSH) for text in (b"<p hidden>", words)
    )
    return Reply(first + more * 1024, headers={"Content-Encoding": "gzip"})


def rows(expected):
    return {name: row for name, (row, _, _) in expected.items()}


def check(items, expected):
    for item, (_, outcome, detail) in zip(items, expected.values(), strict=True):
        assert (item["outcome"], detail in item["detail"]) == (outcome, True), item


def test_a_hang_costs_only_its_company(scraping, site):
    site.routes = HEALTHY_ROUTES | {"/spin": scripted("while (true) {}"), "/drip": site.drip}
    expected = {
        "spin": (rendered("/spin"), "timed_out", 'step "render" timed out after 4000 ms'),
        "rendered drip": (rendered("/drip?b"), "timed_out", 'step "render"'),
        "drip": ("/drip", "timed_out", 'step "fetch" timed out after 2000 ms'),
    } | HEALTHY
    scraping.prepare(rows(expected), '[clocks]\nhttp = "2s"\nrender = "4s"')
    check(scraping.run().values(), expected)
    assert len(site.asked("/spin")) == 1


@pytest.mark.slow
def test_a_browser_that_is_slow_to_open_a_page_is_not_charged_to_the_site(scraping, site):
    """Chromium starts each page's renderer through this wrapper, as slowly as a busy host would."""
    project, real = scraping.project, chromium_on_path()
    slow = project.write("slow", '#!/bin/sh\nsleep 5\nexec "$@"\n')
    browser = project.write(
        "browser", f'#!/bin/sh\nexec {real} --renderer-cmd-prefix={slow} "$@"\n'
    )
    for script in (slow, browser):
        script.chmod(0o755)
    site.routes = HEALTHY_ROUTES
    row = {"Acme": rendered("/scripted")}
    scraping.prepare(row, '[clocks]\nrender = "4s"', 'chromium = "./browser"')
    item = scraping.run()["Acme"]
    assert (item["detail"], item["seconds"] > 5) == ("3 postings via browser", True)


def test_each_other_fault_costs_only_its_company(scraping, site):
    attachment = {"Content-Type": "application/pdf", "Content-Disposition": "attachment"}
    site.routes = HEALTHY_ROUTES | {
        "/crash": scripted("fetch('/jobs.json')"),
        "/jobs.json": site.hang,
        "/reload": scripted("location.reload()"),
        "/alerts": scripted("show(1, 4); while (true) alert('hello')"),
        "/download": Reply(b"%PDF-1.4", headers=attachment),
        "/loop": redirect("/loop"),
        "/bomb": bomb(),
    }
    expected = {
        "crash": (rendered("/crash"), "failed", "crashed"),
        "reload": (rendered("/reload"), "failed", "keeps reloading"),
        "alerts": (rendered("/alerts"), "ok", "3 postings"),
        "download": ("/download", "failed", "is a download"),
        "rendered download": (rendered("/download?b"), "failed", "is a download"),
        "loop": ("/loop", "failed", "more than 10 redirects"),
        "rendered loop": (rendered("/loop?b"), "failed", "REDIRECTS"),
        "bomb": ("/bomb", "failed", "larger than max_body"),
        "rendered bomb": (rendered("/bomb?b"), "failed", "larger than max_body"),
    } | HEALTHY
    scraping.prepare(rows(expected), f"[limits]\nbrowsers = 1\n{LONG_CLOCKS}", 'max_body = "2MB"')
    project = scraping.project
    run = project.start("run", "jobs", "--json")
    wait_until(lambda: site.asked("/jobs.json"), 90)
    for process in project.mark.running("--type=renderer"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    check(json.loads(run.communicate(timeout=150)[0])["items"], expected)
    wait_until(lambda: not project.leftovers())


def test_a_page_cannot_lead_to_a_private_host_that_the_catalog_did_not_name(
    scraping, site, new_site
):
    inner = new_site("127.0.0.2")
    inner.routes["/"] = JOBS
    reach = f"""fetch("{inner.url}/").catch(() => {{}}); navigator.sendBeacon("{inner.url}/");
        new WebSocket("ws://127.0.0.2:{inner.port}/"); fetch("/hop").catch(() => {{}});
        setTimeout(() => show(1, 4), 300)"""
    site.routes = {
        "/hop": redirect(inner.url),
        "/by-name": redirect(f"http://localhost:{site.port}/unnamed"),
        "/file": redirect(f"file://{scraping.project.write('secret.html', JOBS)}"),
        "/next": listing([1, 2, 3], f'<a rel="next" href="{inner.url}/">Next</a>'),
        "/script": page(f'<script>location = "{inner.url}/"</script>'),
        "/parts": scripted(reach, f'<iframe src="{inner.url}/"></iframe>'),
    }
    refused = {"hop": "/hop", "by name": "/by-name", "rendered hop": rendered("/hop?b")}
    refused["script"] = rendered("/script")
    scraping.prepare(refused | {"file": "/file", "next": "/next", "parts": rendered("/parts")})

    items = scraping.run()

    assert (inner.connections, site.asked("/unnamed")) == (0, [])
    for name in refused:
        assert (items[name]["outcome"], "private" in items[name]["detail"]) == ("failed", True), (
            name
        )
    assert "only http and https" in items["file"]["detail"]
    assert set(scraping.postings()) == {"next", "parts"}


def test_a_name_is_checked_by_what_it_resolves_to(direct, site, new_site, monkeypatch):
    inner = new_site("127.0.0.2")
    site.routes["/"] = redirect(f"http://inner.test:{inner.port}/")
    answers = {"inner.test": "127.0.0.2"}
    monkeypatch.setattr(
        "socket.getaddrinfo",
        lambda host, port, *_, **__: [(2, 1, 6, "", (answers.get(host, host), port))],
    )
    assert "private" in scrape(site.url).detail
    assert inner.connections == 0
