import csv
import json
import os
from types import SimpleNamespace

import pytest

from tests.scrapers.sites import Site


@pytest.fixture
def new_site():
    sites = []

    def start(host="127.0.0.1"):
        sites.append(Site(host))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def site(new_site):
    return new_site()


class Scraping:
    """A project with one scrape job, `jobs`."""

    def __init__(self, project, site):
        self.project = project
        self.site = site

    def prepare(self, companies, head="", job=""):
        """`companies` maps a name to a URL, a path on the site, or a whole catalog row."""
        columns = ["name", "url", "country", "selector", "browser", "robots"]
        with (self.project.path / "companies.csv").open("w") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            for name, given in companies.items():
                row = {"name": name} | (given if isinstance(given, dict) else {"url": given})
                writer.writerow(row | {"url": self.site.url * (row["url"][0] == "/") + row["url"]})
        self.project.configure(
            f'{head}\n[jobs.jobs]\nkind = "scrape"\ncatalog = "companies.csv"\n{job}\n'
        )

    def behind_proxy(self):
        self.project.env |= self.site.as_proxy(self.project.path)

    def run(self, *args):
        """The run's items by name."""
        run = self.project.json("run", "jobs", *args)
        assert run["status"] in ("succeeded", "partial"), run
        assert not list(self.project.temp.iterdir())
        return {item["name"]: item for item in run["items"]}

    def read_all(self, urls, head="", job=""):
        """One real run of `urls` by name, answered by the site. Postings are as exported."""
        self.behind_proxy()
        self.project.env["NO_PROXY"] = "127.0.0.1"
        self.prepare(urls, head or "[limits]\nchildren = 2", job)  # Each keeper is slow to start.
        items, postings, companies = self.run(), self.postings(), self.companies()
        return {
            name: SimpleNamespace(
                outcome=item["outcome"],
                detail=item["detail"],
                source=companies[name]["source"],
                postings=[SimpleNamespace(**row) for row in postings.get(name, [])],
            )
            for name, item in items.items()
        }

    def read(self, url):
        return self.read_all({"Acme": url})["Acme"]

    def postings(self, *args):
        """The exported postings by company."""
        result = self.project.cli("postings", "export", "jobs", "--format", "jsonl", *args)
        assert result.returncode == 0, result.stderr
        found = {}
        for row in map(json.loads, result.stdout.splitlines()):
            found.setdefault(row["company"], []).append(row)
        return found

    def companies(self):
        return {row["name"]: row for row in self.project.json("companies")}


@pytest.fixture
def scraping(project, site):
    return Scraping(project, site)


@pytest.fixture
def any_scraping(any_project, site):
    return Scraping(any_project, site)


@pytest.fixture
def direct(monkeypatch):
    """For scrapes in this process: no proxy that the machine may have."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxied(direct, site, monkeypatch, tmp_path_factory):
    """For scrapes in this process: every URL is answered by `site`."""
    for name, value in site.as_proxy(tmp_path_factory.mktemp("ca")).items():
        monkeypatch.setenv(name, value)
