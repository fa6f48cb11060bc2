"""Seeded sequences of faulty reads, from a real site through the real crawl, judge and store.

No posting that is still listed is ever closed or stored twice, and good reads close the rest.
"""

import asyncio
import itertools
import random
import re
from urllib.parse import parse_qs, urlsplit

import pytest
import sqlalchemy as sa

from scrapers.catalog.company import Company
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import InlineRunner
from scrapers.crawl.source_selection import SourceSelector
from scrapers.postings.closing import judge, judge_failure
from scrapers.postings.companies import add_companies, load_companies
from scrapers.postings.store import save_result
from scrapers.postings.tables import metadata, postings
from supervisor import HostError, Outcome
from tests.scrapers.here import SETTINGS
from tests.scrapers.sites import Reply, page, redirect

SEEDS, RUNS = 30, 8
TITLES = ["Backend Engineer", "Sales Manager", "Data Analyst", "Product Designer", "Accountant"]
RANDOM_ID = "/jobs/x{id}f3a9c07be41d5a2"
LINKS = [
    "/jobs/{id}",
    "/jobs/{id}?crb={token}",
    "/s/{token}/jobs/{id}",
    "/jobs/{id};t={token}",
    "/jobs/{id}#t={token}",
    "http://{token}.acme.example/jobs/{id}",
    "/jobs/{id}?position={position}&amp;refId={token}",
    "/jobs/{id}?node={node}&amp;sig={token}",
    "/jobs/{id}/{slashes}",
    RANDOM_ID + "?store=10{store}",  # no token: a random id, beside a store's number
]
FAULTS = [
    *("error", "cut off", "blank page", "job left out"),  # short
    *("job moves up", "job goes"),  # shifted
    *("blank", "no openings"),  # empty
    *("home page", "job's page", "another list"),  # wrong page
]
# What a site says twice running is believed, so these never follow themselves.
BELIEVABLE = {"no openings", "another list"}


class CareerSite:
    """A paged list of jobs, which has one `fault` for the length of a run."""

    def __init__(self, rng, link):
        self.rng, self.link, self.ids = rng, link, itertools.count(4100)
        self.page_size, self.states_total = rng.choice([4, 5, 50]), rng.random() < 0.5
        self.token_for_each_link = rng.random() < 0.5
        self.jobs = [self.new_job() for _ in range(rng.randint(7, 12))]
        self.begin_run(None)

    def new_job(self):
        return next(self.ids), self.rng.choice(TITLES)

    def begin_run(self, fault):
        self.fault, self.has_shifted = fault, False
        self.bad_page = self.rng.randint(1, -(-len(self.jobs) // self.page_size))

    def change_jobs(self):
        for _ in range(self.rng.randint(0, 2)):
            self.jobs.insert(self.rng.randrange(len(self.jobs)), self.new_job())
        for _ in range(self.rng.randint(0, 2) if len(self.jobs) > 6 else 0):
            self.jobs.pop(self.rng.randrange(len(self.jobs)))

    def routes(self):
        featured = self.cards(self.jobs[:3])
        id, title = self.jobs[0]
        text = f"<h1>{title}</h1><h2>Your tasks</h2><p>Work.</p><a href=/apply>Apply now</a>"
        return {
            "/careers": self.careers,
            "/": page(f"<h1>Acme</h1><h2>Open positions</h2>{featured}"),
            "/jobs/berlin": page(f"<h1>Open positions</h1>{featured}"),
            self.job_page(id): page(f"{text}<h2>Similar jobs</h2>{self.cards(self.jobs[1:4])}"),
        }

    def job_page(self, id):
        return RANDOM_ID.format(id=id) if self.link.startswith(RANDOM_ID) else f"/jobs/{id}"

    def cards(self, jobs):
        shared = self.rng.randbytes(8).hex()
        items = []
        for position, (id, title) in enumerate(jobs):
            token = self.rng.randbytes(8).hex() if self.token_for_each_link else shared
            link = self.link.format(
                id=id,
                token=token,
                position=position,
                node=int(token, 16) % 3,
                slashes=token.replace("a", "/a") + token,
                store=10 + id % 7,
            )
            items.append(f'<li><a href="{link}">{title}</a></li>')
        return f"<ul>{''.join(items)}</ul>"

    def careers(self, request):
        number = int(parse_qs(urlsplit(request.url).query).get("page", ["1"])[0])
        instead = {
            "blank": page("<h1>Careers</h1>"),
            "no openings": page("<h1>Careers</h1><p>There are currently no open positions.</p>"),
            "home page": redirect("/"),
            "job's page": redirect(self.job_page(self.jobs[0][0])),
            "another list": redirect("/jobs/berlin"),
        }
        if number == self.bad_page:
            instead |= {"error": Reply(status=404), "blank page": page("<h1>Careers</h1>")}
        if self.fault in instead:
            return instead[self.fault]
        if number == 2 and not self.has_shifted:
            self.shift()
        html = self.list_page(number)
        cut = self.fault == "cut off" and number == self.bad_page
        return html[: html.rindex("<li>") + 12] if cut else html

    def shift(self):
        self.has_shifted = True
        if self.fault == "job moves up":
            self.jobs.insert(0, self.jobs.pop())
        elif self.fault == "job goes" and len(self.jobs) > self.page_size + 1:
            self.jobs.pop(0)

    def list_page(self, number):
        end = number * self.page_size
        jobs = self.jobs[end - self.page_size : end]
        # Without a total, nothing tells a job that was left out from one that has gone.
        if self.fault == "job left out" and number == self.bad_page and self.states_total:
            jobs = jobs[1:]
        total = f"<p>{len(self.jobs)} jobs found</p>" if self.states_total else ""
        more = f'<a rel="next" href="?page={number + 1}">Next</a>' if end < len(self.jobs) else ""
        return page(f"<h1>Open positions</h1>{total}{self.cards(jobs)}{more}")


def scrape_and_store(connection, company, now):
    """Returns the judgement, and the job id and `closed_at` of every stored posting."""
    ((_, company_id, history),) = load_companies(connection, "jobs", [company])
    dispatcher = Dispatcher(InlineRunner(300), RunLimits(HostPacing(), children=1, browsers=1))
    selector = SourceSelector(company, history, SETTINGS, dispatcher)
    try:
        judgement = judge(asyncio.run(selector.run(now)), selector.history)
    except HostError as error:  # An odd page may be sent to the browser, and there is none here.
        judgement = judge_failure(Outcome.HOST_ERROR, str(error), selector.result, selector.history)
    save_result(connection, company_id, company, selector.result, judgement, now)
    rows = connection.execute(sa.select(postings.c.url, postings.c.closed_at))
    return judgement, [(job_id(url), closed_at) for url, closed_at in rows]


def job_id(url):
    """The id in a job's link. Whatever else a wrong page gave stands for itself."""
    return int(match[1]) if (match := re.search(r"/jobs/x?(\d+)", url)) else url


@pytest.mark.parametrize("seed", range(SEEDS))
def test_faulty_reads_never_close_a_listed_posting(direct, site, seed):
    rng = random.Random(seed)
    careers = CareerSite(rng, LINKS[seed % len(LINKS)])
    company, faults = Company("Acme", f"{site.url}/careers", robots=False), [None]
    while len(faults) <= RUNS:
        fault = rng.choice([*FAULTS, None, None])
        if not (fault in BELIEVABLE and fault == faults[-1]):
            faults.append(fault)
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        metadata.create_all(connection)
        add_companies(connection, "jobs", [company])
        for run, fault in enumerate([*faults, None, None]):
            careers.change_jobs()
            careers.begin_run(fault)
            site.routes = careers.routes()
            judgement, rows = scrape_and_store(connection, company, now=1e9 + 3600 * run)
            listed, story = {id for id, _ in careers.jobs}, (faults[: run + 1], judgement.detail)
            assert not [id for id, closed_at in rows if closed_at and id in listed], story
            assert len({id for id, _ in rows}) == len(rows), story
    assert judgement.outcome == "ok", story
    assert {id for id, closed_at in rows if not closed_at} == listed, story
