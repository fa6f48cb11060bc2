"""Visits to scripted pages whose list comes from JSON, beside Crawlee.

Alone, at any size: python -m benchmarks.revisit [SITES [ROUNDS [MS_OF_LATENCY]]]
"""

import json
import sys
import time
from collections import Counter
from statistics import mean, median
from typing import NamedTuple

import requests

from benchmarks import harness
from benchmarks.harness import Row, contend
from benchmarks.json_sites import Company
from scrapers.crawl.pacing import PER_HOST
from scrapers.crawl.recipe_checks import READS_BETWEEN_CHECKS
from tests.faults import chromium
from tests.helpers import free_port

SITES, TARGET = 100, 5
# Loopback has no limit by default, so this gives the sites the one that real hosts have.
JOB = f'[jobs.all]\nkind = "scrape"\ncatalog = "companies.csv"\nper_host = {PER_HOST}\n'


class Visit(NamedTuple):
    seconds: float
    rendered: set[Company]


class Visits:
    """Whole commands over all the sites. Each must find exactly the sites' postings."""

    def __init__(self, project, companies):
        self.project, self.companies = project, companies
        self.urls = [f"{company.origin}/careers" for company in companies]
        self.number = 1
        rows = (f"{c.number},{url}\n" for c, url in zip(companies, self.urls, strict=True))
        project.write("companies.csv", "name,url\n" + "".join(rows))
        project.configure(JOB)
        project.cli("pause", "all")  # The tables are made once in an install's life.

    def move_on(self):
        self.number += 1
        self._ask(f"/visit/{self.number}")

    def stepclock(self):
        began = time.perf_counter()
        ran = self.project.cli("run", "all", "--quiet", timeout=harness.LIMIT)
        seconds = time.perf_counter() - began
        assert ran.returncode == 0, ran.stdout + ran.stderr
        lines = self.project.cli("postings", "export", "all", "--format", "jsonl").stdout
        found = [(row["url"], row["title"]) for row in map(json.loads, lines.splitlines())]
        visit = self._checked("stepclock", seconds, found)
        stored = {
            int(row["name"]): (row["last_outcome"], row["source"])
            for row in self.project.json("companies", "all")
        }
        for company in self.companies:
            source = "browser" if company in visit.rendered else "recipe"
            assert stored[company.number] == ("ok", source), (company, stored[company.number])
        return visit

    def crawlee(self, mode, width):
        predictor = self.project.path / "predictor.json"
        report = contend("crawl_lists", mode, width, chromium(), predictor, *self.urls)
        found = map(tuple, report["postings"])
        return self._checked(f"Crawlee, {mode}, {width} at once", report["whole"], found)

    def _checked(self, name, seconds, found):
        """The sites say which of them were rendered: those whose script was fetched."""
        expected = [posting for c in self.companies for posting in c.postings(self.number)]
        found = sorted(found)
        assert found == sorted(expected), (name, set(found) ^ set(expected))
        rendered = {self.companies[number] for number in self._ask("/rendered")}
        shapes = Counter(company.shape.name for company in sorted(rendered))
        which = f": {dict(shapes)}" if 0 < len(rendered) < len(self.companies) else ""
        print(
            f"  {f'visit {self.number}: {name}':42} {len(self.urls) / seconds:8.2f} pages/s"
            f"  ({len(found)} postings, {len(rendered)} sites rendered{which})",
            flush=True,
        )
        return Visit(seconds, rendered)

    def _ask(self, path):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.get(f"http://127.0.0.1:{self.companies[0].port}{path}", timeout=30)
        return answer.json()


def revisit(rounds, sites=SITES, latency_ms=0):
    """A first visit, and then one cycle: the visits by recipe, and the browser's check."""
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.json_sites", port, sites, latency_ms / 1000]
    with harness.listening(list(map(str, command)), port), harness.project() as project:
        visits = Visits(project, [Company(number, port) for number in range(sites)])
        first = visits.stepclock()
        widths = {width: visits.crawlee("playwright", width).seconds for width in (2, 4)}
        width = min(widths, key=widths.get)
        visits.crawlee("adaptive", width)  # Its predictor learns from this.
        later, theirs = [], [widths[width]]
        unchanged = visits.stepclock()
        for _ in range(READS_BETWEEN_CHECKS - 1):
            visits.move_on()
            later.append(visits.stepclock())
            if len(theirs) < rounds:
                theirs.append(visits.crawlee("playwright", width).seconds)
        adaptive = visits.crawlee("adaptive", width).seconds
        visits.move_on()
        cycle = [unchanged, *later, visits.stepclock()]
    by_recipe = 1 - mean(len(visit.rendered) for visit in later) / sites
    assert by_recipe > 0.5, "most later visits did not come from a recipe"
    checked = set().union(*(visit.rendered for visit in cycle))
    assert len(checked) == sites, "the browser did not check every site within the cycle"

    def row(measure, seconds, peer, peer_seconds, target=None):
        ratio = peer_seconds / seconds
        figures = f"{sites / seconds:.1f}/s", f"{peer} {sites / peer_seconds:.1f}/s"
        verdict = (f"≥ {target} x", ratio >= target) if target else ()
        return Row(measure, *figures, f"{ratio:.2f} x", *verdict)

    ours, tuned = median(visit.seconds for visit in later), ("tuned Crawlee", median(theirs))
    return [
        row(
            f"Pages with a JSON list: a later visit, {by_recipe:.0%} by recipe",
            ours,
            *tuned,
            TARGET,
        ),
        row("The same", ours, "its adaptive crawler", adaptive),
        row("The same, when no list has changed", unchanged.seconds, *tuned),
        row("The first visit to them", first.seconds, *tuned),
        row(
            f"A cycle of {len(cycle)} visits, with the browser's check",
            mean(v.seconds for v in cycle),
            *tuned,
        ),
    ]


if __name__ == "__main__":
    given = dict(zip(("sites", "rounds", "latency_ms"), map(int, sys.argv[1:]), strict=False))
    harness.print_table(revisit(**{"rounds": 1} | given))
