"""Scrapes, beside Crawlee and beside a thread pool."""

import time
from functools import partial
from typing import NamedTuple

from benchmarks import harness
from benchmarks.harness import Row, contend, interleave
from benchmarks.site import POSTINGS
from tests.faults import chromium

PAGES, COMPANIES, WIDTH = 100, 400, 4


def _urls(address, kinds):
    return [f"{address}/{kind}/{number}/careers" for number, kind in enumerate(kinds)]


class Seconds(NamedTuple):
    command: float
    run: float
    last_read: float  # into the run, leaving out a hung page


def _stepclock(urls, *, browser="", keys=""):
    with harness.project() as project:
        rows = (f"{url},{url},{browser}\n" for url in urls)
        project.write("companies.csv", "name,url,browser\n" + "".join(rows))
        project.configure(f'[jobs.all]\nkind = "scrape"\ncatalog = "companies.csv"\n{keys}')
        project.cli("pause", "all")  # The tables are made once in an install's life.
        began = time.perf_counter()
        ran = project.cli("run", "all", "--quiet", timeout=harness.LIMIT)
        whole = time.perf_counter() - began
        run = project.json("show", 1)
        stored = project.cli("postings", "export", "all", "--format", "jsonl").stdout.count("\n")
    assert "items" in run, ran.stderr
    for item in run["items"]:
        kind, steps = item["name"].split("/")[3], [step["name"] for step in item["steps"]]
        assert item["outcome"] == ("timed_out" if kind == "hung" else "ok"), item
        assert ("render" in steps) == (kind not in ("plain", "slow")), item
    assert stored == POSTINGS * sum("/hung/" not in url for url in urls)
    steps = [step for item in run["items"] if item["outcome"] == "ok" for step in item["steps"]]
    return Seconds(whole, run["seconds"], max(step["start"] + step["seconds"] for step in steps))


def _crawlee(mode, urls):
    found = contend("crawl", mode, chromium(), *urls)
    assert found["postings"] == POSTINGS * len(urls)
    return len(urls) / found["whole"]


def _threads(how, width, urls):
    found = contend("threads", how, width, chromium(), *urls, peer=False)
    assert found["postings"] == POSTINGS * sum("/hung/" not in url for url in urls)
    return found["seconds"]


def _rendered(urls, keys=""):
    return len(urls) / _stepclock(urls, browser="yes", keys=keys).command


def render(rounds):
    """Whole commands, start-up included."""
    lasting = "pages_per_browser = 100"  # as in Crawlee
    with harness.site() as address:
        bare, heavy = (_urls(address, [kind] * PAGES) for kind in ("scripted", "heavy"))
        contenders = {
            "bare: stepclock": partial(_rendered, bare),
            f"bare: stepclock, {lasting}": partial(_rendered, bare, lasting),
            "bare: Crawlee": partial(_crawlee, "default", bare),
            "bare: Crawlee, tuned": partial(_crawlee, "tuned", bare),
            "bare: Crawlee, tuned, incognito pages": partial(_crawlee, "isolated", bare),
            "heavy: stepclock": partial(_rendered, heavy),
            "heavy: Crawlee": partial(_crawlee, "default", heavy),
            "heavy: Crawlee, tuned": partial(_crawlee, "tuned", heavy),
            "heavy: Crawlee, tuned, incognito pages": partial(_crawlee, "isolated", heavy),
        }
        rates = interleave(contenders, rounds, "pages/s")

    def row(measure, name, peer, theirs, target):
        ours, ratio = f"{rates[name]:.1f}/s", rates[name] / theirs
        return Row(
            measure,
            ours,
            f"{peer} {theirs:.1f}/s",
            f"{ratio:.2f} x",
            f"≥ {target} x",
            ratio >= target,
        )

    best = "Crawlee's best", max(rate for name, rate in rates.items() if "bare: Crawlee" in name)
    return [
        row("Bare rendered pages", "bare: stepclock", *best, 1.15),
        row(f"The same, `{lasting}`", f"bare: stepclock, {lasting}", *best, 1.15),
        row(
            "Pages with images, fonts and trackers",
            "heavy: stepclock",
            "Crawlee's defaults",
            rates["heavy: Crawlee"],
            2,
        ),
    ]


def country(rounds):
    """Until the 97 are done, from the start of the work. Each side gives the hung page 30 s."""
    kinds = ["scripted" if number in range(2, 87, 5) else "plain" for number in range(98)]
    kinds[40] = "hung"
    pool = "4 threads, a browser for each page"
    with harness.site() as address:
        urls = _urls(address, kinds)
        contenders = {
            "stepclock": lambda: _stepclock(urls).last_read,
            pool: partial(_threads, "render", WIDTH, urls),
            "4 threads, a browser where it is needed": partial(
                _threads, "fetch_or_render", WIDTH, urls
            ),
        }
        seconds = interleave(contenders, rounds, "s")
    ours, ratio = f"{seconds['stepclock']:.1f} s", seconds["stepclock"] / seconds[pool]
    beside = f"thread pool {seconds[pool]:.1f} s"
    return [Row("97 of 98 companies", ours, beside, f"{ratio:.2f} x", "≤ 0.25 x", ratio <= 0.25)]


def http(rounds):
    with harness.site() as address:
        urls = _urls(address, ["slow"] * COMPANIES)
        contenders = {
            "stepclock": lambda: COMPANIES / _stepclock(urls).run,
            "4 threads": lambda: COMPANIES / _threads("fetch", WIDTH, urls),
        }
        ours, theirs = interleave(contenders, rounds, "companies/s").values()
    ratio, beside = ours / theirs, f"thread pool {theirs:.1f}/s"
    return [
        Row(
            "Plain companies at 100 ms",
            f"{ours:.1f}/s",
            beside,
            f"{ratio:.2f} x",
            "≥ 0.8 x",
            ratio >= 0.8,
        )
    ]
