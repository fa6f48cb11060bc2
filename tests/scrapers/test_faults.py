"""Each bad site costs only its own company. Every address here is a server of the test's own."""

import json
import zlib
from ipaddress import ip_address

import psutil
import pytest

from scrapers.net.addresses import check_name, is_public
from scrapers.orders import ScrapeError
from tests.helpers import wait_until
from tests.scrapers.here import scrape
from tests.scrapers.sites import Reply, listing, page, redirect, scripted

JOBS = listing([1, 2, 3])


def rendered(path):
    return {"url": path, "browser": "yes"}


def bomb():
    """A gigabyte, as a megabyte."""
    packer = zlib.compressobj(wbits=31)
    first, more = (
        packer.compress(b"a " * (1 << 19)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12"
    )
    return Reply(first + more * 1023, headers={"Content-Encoding": "gzip"})


def test_each_fault_costs_only_its_company(scraping, site):
    attachment = {"Content-Type": "application/pdf", "Content-Disposition": "attachment"}
    site.routes = {
        "/good": JOBS,
        "/scripted": scripted("show(1, 4)"),
        "/spin": scripted("while (true) {}"),
        "/reload": scripted("location.reload()"),
        "/alerts": scripted("show(1, 4); while (true) alert('hello')"),
        "/download": Reply(b"%PDF-1.4", headers=attachment),
        "/loop": redirect("/loop"),
        "/drip": site.drip,
        "/bomb": bomb(),
    }
    expected = {
        "spin": (rendered("/spin"), "timed_out", 'step "render" timed out after 8000 ms'),
        "rendered drip": (rendered("/drip?b"), "timed_out", 'step "render"'),
        "drip": ("/drip", "timed_out", 'step "fetch" timed out after 3000 ms'),
        "reload": (rendered("/reload"), "failed", "keeps reloading"),
        "alerts": (rendered("/alerts"), "ok", "3 postings"),
        "download": ("/download", "failed", "is a download"),
        "rendered download": (rendered("/download?b"), "failed", "is a download"),
        "loop": ("/loop", "failed", "more than 10 redirects"),
        "rendered loop": (rendered("/loop?b"), "failed", "REDIRECTS"),
        "bomb": ("/bomb", "failed", "larger than max_body"),
        "good": ("/good", "ok", "3 postings via page"),
        "scripted": ("/scripted", "ok", "3 postings via browser"),
    }
    scraping.prepare(
        {name: row for name, (row, _, _) in expected.items()},
        head='[limits]\nchildren = 5\nbrowsers = 3\n[clocks]\nhttp = "3s"\nrender = "8s"',
    )
    items = scraping.run()
    for name, (_, outcome, detail) in expected.items():
        assert (items[name]["outcome"], detail in items[name]["detail"]) == (outcome, True), items[
            name
        ]
    assert len(site.asked("/spin")) == 1


def test_a_renderers_crash_or_a_bomb_in_the_browser_costs_only_its_company(scraping, site):
    site.routes = {
        "/crash": scripted("fetch('/jobs.json')"),
        "/jobs.json": site.hang,
        "/bomb": bomb(),
        "/good": scripted("show(1, 4)"),
    }
    companies = {name: rendered(f"/{name}") for name in ("crash", "bomb", "good")}
    scraping.prepare(companies, head="[limits]\nbrowsers = 1", job='max_body = "2MB"')
    run = scraping.project.start("run", "jobs", "--json")
    wait_until(lambda: site.asked("/jobs.json"), 60)
    tree = psutil.Process(run.pid).children(recursive=True)
    for process in tree:
        if "--type=renderer" in " ".join(process.cmdline()):
            process.kill()
    crash, big, good = json.loads(run.communicate(timeout=120)[0])["items"]
    assert (crash["outcome"], "crashed" in crash["detail"]) == ("failed", True), crash
    assert (big["outcome"], "max_body" in big["detail"]) == ("failed", True), big
    assert good["outcome"] == "ok"
    assert not [process for process in tree if process.is_running()]
    assert not list(scraping.project.temp.iterdir())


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


@pytest.mark.parametrize(
    "host", ["127.1", "0x7f.0.0.1", "2130706433", "[::1]", "[::ffff:127.0.0.1]", "A.LOCALHOST."]
)
def test_every_spelling_of_loopback_is_refused(host):
    with pytest.raises(ScrapeError, match="private"):
        check_name(host, "acme.example")


@pytest.mark.parametrize("address", ["10.0.0.1", "100.64.0.1", "fe80::1", "64:ff9b::a00:1"])
def test_which_addresses_are_private(address):
    assert not is_public(ip_address(address))
