"""A job board's catalog over five runs of the service, one of which is killed."""

import json
import secrets
from collections import Counter

import pytest
from click.testing import CliRunner

from scrapers.cli import postings
from tests.helpers import wait_until
from tests.notifications.conftest import smtp  # noqa: F401
from tests.scrapers.news.reader import by_id, content, replay
from tests.scrapers.sites import LONG_CLOCKS, Reply, page

LEVER = "https://api.lever.co/v0/postings/acme"
SMART = "https://api.smartrecruiters.com/v1/companies/globex/postings"
INITECH, HOOLI = "https://initech.example", "https://hooli.example"
CATALOG = {
    "Acme": "https://jobs.lever.co/acme",  # Its list has descriptions.
    "Globex": "https://jobs.smartrecruiters.com/globex",  # Each job has a record.
    "Initech": f"{INITECH}/careers",  # Each job has a page.
    "Hooli": f"{HOOLI}/careers",  # So it has here, with a new token in each link.
}
JOB = """
details = true
retries = 0
notify = "{}&to=me@acme.example"
keep = {{ titles = ["engineer"], countries = ["Germany"] }}
"""


class World:
    """The four companies' sites. A job's number says whose it is: 41xx is Acme's, and so on."""

    def __init__(self, site):
        self.site, self.jobs, self.fetched, self.broken = site, {}, [], {}
        for first in (4100, 4200, 4300, 4400):
            self.jobs |= {first + n: f"Software Engineer {first + n}" for n in (1, 2, 3)}
            self.jobs[first + 4] = f"Sales Manager {first + 4}"
        site.routes[LEVER] = lambda _: [self._lever_row(n) for n in self._of(41)]
        site.routes[SMART] = lambda _: {
            "totalFound": len(self._of(42)),
            "content": [self._smart_row(n) for n in self._of(42)],
        }
        site.routes[CATALOG["Initech"]] = lambda _: self._list(43, "")
        site.routes[CATALOG["Hooli"]] = lambda _: self._list(44, f"?t={secrets.token_hex(8)}")
        for n in range(1, 9):
            site.routes[f"{SMART}/{4200 + n}"] = self._detail
            site.routes[f"{INITECH}/jobs/{4300 + n}"] = self._detail
            site.routes[f"{HOOLI}/jobs/{4400 + n}"] = self._detail

    def _of(self, company):
        return [number for number in self.jobs if number // 100 == company]

    def _lever_row(self, n):
        link = f"{CATALOG['Acme']}/{n}"
        return {"id": str(n), "text": self.jobs[n], "hostedUrl": link, "description": f"About {n}"}

    def _smart_row(self, n):
        return {"id": str(n), "name": self.jobs[n], "location": {"city": "Berlin", "country": "de"}}

    def _list(self, company, token):
        cards = (f'<li><a href="/jobs/{n}{token}">{self.jobs[n]}</a>' for n in self._of(company))
        return page(f"<h1>Open positions</h1><ul>{''.join(cards)}</ul>")

    def _detail(self, request):
        n = int(request.url.partition("?")[0][-4:])
        self.fetched.append(n)
        if n in self.broken:
            return self.broken[n](request)
        if n // 100 == 42:
            return self._smart_row(n) | {"jobAd": {"sections": {"job": {"text": f"About {n}"}}}}
        job = {"@type": "JobPosting", "title": self.jobs[n], "description": f"About {n}"}
        job["jobLocation"] = {"address": {"addressCountry": "US" if n == 4303 else "DE"}}
        return page(f'<script type="application/ld+json">{json.dumps(job)}</script>')


@pytest.mark.slow
def test_the_feed_the_digests_and_the_details_through_five_runs(scraping, site, smtp):  # noqa: F811
    project, world, seen = scraping.project, World(site), []
    settings = {"head": LONG_CLOCKS, "job": JOB.format(smtp.url)}

    def ask(*words):
        """A `postings` command, in this process to spare its start-up."""
        words = [*map(str, words), "--json", "-c", str(project.path / "stepclock.toml")]
        return json.loads(CliRunner().invoke(postings, words, catch_exceptions=False).stdout)

    def news():
        """What a reader that keeps its cursor is told, and the details that were fetched."""
        after = seen[-1]["cursor"] if seen else 0
        changes = ask("changes", "jobs", "--after", after)
        seen.extend(changes)
        assert content(replay(seen)) == content(by_id(ask("list")))
        told = {}
        for change in changes:
            told.setdefault(int(change["posting"]["title"][-4:]), []).append(change["event"])
        fetched, world.fetched = sorted(world.fetched), []
        return {number: " ".join(events) for number, events in told.items()}, fetched

    def run():
        assert project.json("run", "jobs")["counts"]["ok"] == 4
        return news()

    def mails():
        subjects = [mail["Subject"].rpartition(": ")[2].rstrip(")") for mail in smtp.mails]
        smtp.mails.clear()
        return subjects

    scraping.behind_proxy()
    project.env["NO_PROXY"] = "127.0.0.1"
    scraping.prepare(CATALOG, **settings)
    service = project.serve()

    # 1. All is new. One page fails, and one reveals that its job is abroad.
    world.broken[4302] = lambda _: Reply(status=500)
    with_details = [company + n for company in (4200, 4300, 4400) for n in (1, 2, 3)]
    told = dict.fromkeys([4101, 4102, 4103], "new") | dict.fromkeys(with_details, "new edited")
    assert run() == (told | {4302: "new", 4303: "new closed"}, with_details)
    assert mails() == ["11 in the first read of 4 companies"]

    # 2. Jobs are added, edited and closed, and the page works again.
    world.broken.clear()
    world.jobs |= {4105: "Data Engineer 4105", 4201: "Lead Engineer 4201", 4405: "Cook 4405"}
    gone = {number: world.jobs.pop(number) for number in (4102, 4402)}
    told = {4105: "new", 4201: "edited", 4102: "closed", 4402: "closed", 4302: "edited"}
    assert run() == (told, [4201, 4302])
    assert mails() == ["1 new, 1 edited, 2 closed"]

    # 3. The supervisor is killed after the lists, between two details.
    world.jobs |= {4305: "Test Engineer 4305", 4306: "Site Engineer 4306"}
    world.broken[4306] = site.hang
    del world.jobs[4203]
    project.json("run", "jobs", "--no-wait")
    wait_until(lambda: 4306 in world.fetched, 120)
    service.kill()
    service.wait(30)
    assert news() == ({4305: "new edited", 4306: "new", 4203: "closed"}, [4305, 4306])
    assert mails() == []

    # 4. A company is renamed, and closed jobs come back. The killed run's news is sent too.
    world.broken.clear()
    world.jobs |= gone
    renamed = {name.replace("Hooli", "Hooli GmbH"): url for name, url in reversed(CATALOG.items())}
    scraping.prepare(renamed, **settings)
    project.serve()
    assert run() == ({4102: "reopened", 4402: "reopened", 4306: "edited"}, [4306])
    assert mails() == ["2 new, 2 reopened, 1 closed"]

    # 5. Nothing has changed, but that a company leaves the catalog.
    del renamed["Globex"]
    scraping.prepare(renamed, **settings)
    assert project.json("run", "jobs")["counts"]["ok"] == 3
    assert (news(), mails()) == (({4201: "closed", 4202: "closed"}, []), [])

    # A reader from nothing gets the same events, and with --all, exactly what is stored.
    whole = ask("changes", "jobs")
    assert [(c["cursor"], c["event"]) for c in whole] == [(c["cursor"], c["event"]) for c in seen]
    stored = by_id(ask("list", "--all"))
    everything = ask("changes", "jobs", "--all")
    assert by_id(change["posting"] for change in everything) == stored
    assert Counter(row["company"] for row in stored.values()) == {
        "Acme": 5,
        "Globex": 4,
        "Initech": 6,
        "Hooli GmbH": 5,
    }
    assert all(row["description"] == f"About {row['title'][-4:]}" for row in replay(whole).values())
    refused = {row["title"]: row["why"] for row in ask("why", "--text", "430")}
    assert refused["Software Engineer 4303"] == "it is in US, outside countries"
    assert refused["Sales Manager 4304"] == "the title has none of titles"
