"""Replays recorded pages through `stepclock run`.

A proxy on loopback answers every request, the browser's too, so none reaches a real host.
"""

import csv
import json
import os
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from requests.utils import requote_uri

from tests.scrapers.sites import Reply, Site

RUN_LIMIT = 1200

CONFIG = '[jobs.pages]\nkind = "scrape"\ncatalog = "companies.csv"\n'


@dataclass(frozen=True)
class Replayed:
    """What a run did with one page."""

    outcome: str
    detail: str
    titles: list[str]
    asked: list[str]  # every address that the run asked for
    rendered: bool  # the browser loaded the page


def replay(pages, folder, stepclock):
    """The `Replayed` of each page, by its id."""
    results = {}
    for batch in _batches(pages):
        with tempfile.TemporaryDirectory() as project, closing(Site()) as site:
            results |= _run(batch, folder, stepclock, Path(project), site)
    return results


def _batches(pages):
    """Pages of one company go into separate runs, so that none is credited with another's asks."""
    batches = []
    for page in pages:
        batch = next((b for b in batches if not any(_related(page, other) for other in b)), None)
        if batch is None:
            batches.append(batch := [])
        batch.append(page)
    return batches


def _related(page, other):
    return page.company == other.company or not set(page.ask).isdisjoint(other.ask)


def _run(pages, folder, stepclock, project, site):
    site.routes = _Recordings(
        {
            _on_the_wire(url): (folder / file).read_bytes()
            for page in pages
            for url, file in {page.url: page.file, **page.more_pages}.items()
        }
    )
    (project / "stepclock.toml").write_text(CONFIG)
    with (project / "companies.csv").open("w") as file:
        csv.writer(file).writerows([("name", "url"), *((page.id, page.url) for page in pages)])
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env.pop("STEPCLOCK_CONFIG", None)
    env |= site.as_proxy(project)

    def output(*args):
        done = subprocess.run(
            [stepclock, *args], cwd=project, env=env, capture_output=True, timeout=RUN_LIMIT
        )
        assert done.stdout or not done.returncode, done.stderr.decode()
        return done.stdout

    items = {item["name"]: item for item in json.loads(output("run", "pages", "--json"))["items"]}
    export = output("postings", "export", "pages", "--format", "jsonl")
    postings = [json.loads(line) for line in export.splitlines()]
    asked = [seen.url for seen in site.seen]
    rendered = {seen.url for seen in site.seen if seen.headers.get("Upgrade-Insecure-Requests")}
    return {
        page.id: Replayed(
            outcome=items[page.id]["outcome"],
            detail=items[page.id]["detail"],
            titles=[posting["title"] for posting in postings if posting["company"] == page.id],
            asked=asked,
            rendered=_on_the_wire(page.url) in rendered,
        )
        for page in pages
    }


def _on_the_wire(url):
    parts = urlsplit(url)
    return requote_uri(parts._replace(path=parts.path or "/", fragment="").geturl())


class _Recordings:
    """Routes that match a whole address. The same path with another query is another page."""

    def __init__(self, bodies):
        self._bodies = bodies

    def get(self, url, default):
        return self._bodies.get(url) or Reply(status=404)
