"""A project whose scrape, python, label and curate jobs have stored a little of everything."""

import json
import time

from curation.backlog import store
from curation.backlog.answers import NewAnswer, Provenance
from curation.backlog.base import RowFailure
from curation.backlog.normalize import parse_term
from curation.label.rows import RowParser
from curation.label.sync import SourceSync
from scrapers.catalog.company import Company
from scrapers.evidence import EndProof, Evidence, JobsProof
from scrapers.history import CompanyHistory
from scrapers.posting import Posting, Salary
from scrapers.postings.closing import Judgement
from scrapers.postings.companies import add_companies
from scrapers.postings.store import save_result
from scrapers.result import ScrapeResult
from supervisor import Outcome, connect, load_config, load_job
from supervisor.store.queries import results
from tests.curation.mock_model import answer_for
from tests.web import stock
from tests.web.panel import HOSTILE

FORMULA = '=HYPERLINK("https://a.example") Engineer'
# Browsers and templates each rewrite some of this, and none of that may count as a change.
AWKWARD = f"\n{HOSTILE}</textarea>\r\nsecond\u202e line "
COMPANIES = ["Acme", "Acme Labs", f"Birch {HOSTILE}", "Cedar Cargo", "Dune Energy"]
EMPTY_JOBS = {"nojobs": "jobs", "noprices": "prices", "novisa": "visa", "nofood": "food"}


def lay_out(project, model):
    """Each job has a twin in EMPTY_JOBS that has stored nothing."""
    tables = twins = stock.jobs(project, model.url)
    for twin, job in EMPTY_JOBS.items():
        twins = twins.replace(f"[jobs.{job}]", f"[jobs.{twin}]")
    config = load_config(project.configure(tables + twins))
    with connect(config, write=True) as connection:
        _scrape(connection)
        _store_results(connection)
        _label(connection, load_job(config, "visa"))
        _curate(connection, load_job(config, "food"))
    return config


def _scrape(connection):
    def posting(title, **more):
        return Posting(title, title, more.pop("url", f"https://a.example/{len(title)}"), **more)

    def save(number, postings, days_ago, outcome=Outcome.OK, detail="", streak=0):
        company = listed[number - 1]
        whole = Evidence(JobsProof.BOARD, EndProof.TOTAL_MET, total=len(postings))
        evidence = {Outcome.OK: whole, Outcome.INCOMPLETE: Evidence(JobsProof.BOARD)}.get(outcome)
        judgement = Judgement(
            outcome,
            detail or f"{len(postings)} postings via greenhouse",
            CompanyHistory(source="greenhouse", streak=streak),
            closes=outcome is Outcome.OK,
            evidence=evidence,
        )
        result = ScrapeResult(company.url, postings={one.key: one for one in postings})
        save_result(connection, number, company, result, judgement, time.time() - days_ago * 86400)

    listed = [Company(name, f"https://{n}.example") for n, name in enumerate(COMPANIES)]
    add_companies(connection, "jobs", listed)
    backend = posting(
        "Backend Engineer",
        location="Berlin",
        countries=("DE",),
        remote=True,
        employment_type="full_time",
        salary=Salary(60000, 80000.5, "EUR", "year"),
        description="We build boats.\n\nYou will:\n- write Python\n- review code",
    )
    hostile = posting(HOSTILE, url="javascript:alert(3)", location=HOSTILE, description=AWKWARD)
    save(1, [backend, posting("Buyer"), posting("Sales Intern")], 9)
    save(2, [hostile, posting(FORMULA)], 9)
    save(1, [backend, posting("Data Analyst", location="Köln"), posting("Sales Intern")], 0)
    save(3, [posting("Welder")], 0, Outcome.INCOMPLETE, "1 posting of a stated 40")
    save(4, [], 0, Outcome.FAILED, f"HTTP 500 {HOSTILE}", streak=3)


def _store_results(connection):
    failure = results.NewResult("prices", "Never", 2, 1, Outcome.TIMED_OUT, None)
    results.save(connection, failure)
    values = {
        "Kettle": {"price": "19.99", "stock": 3},
        HOSTILE: {HOSTILE: [HOSTILE]},
        "Sum": "=1+1",
    }
    for item, value in values.items():
        new = results.NewResult("prices", item, 1, time.time(), Outcome.OK, json.dumps(value))
        results.save(connection, new)
    results.save(connection, failure._replace(item="Kettle"))


def _label(connection, job):
    """a1 and a2 are closed, the third and a4 parked, a5 is open, and a6 can't be sent."""
    keys = ["a1", "a2", HOSTILE, "a4", "a5"]
    ads = [{"code": key, "title": f"Job {key}", "text": "We sponsor visas."} for key in keys]
    ads[1]["text"] = AWKWARD
    ads.append({"code": "a6", "title": "", "text": ""})
    parser, backlog = RowParser("code", job.input_rule), job.backlog()
    SourceSync("visa").store_page(connection, [parser.parse("a row", ad) for ad in ads])
    answers = [
        NewAnswer(row.key, json.dumps({"sponsors": True, "proof": proof}), row.input_hash)
        for row, proof in zip(
            backlog.open_rows(connection, None, 2), ["we do", AWKWARD], strict=True
        )
    ]
    backlog.close(connection, answers, Provenance("mock", backlog.spec.version, 1, time.time()))
    backlog.record_failures(connection, [RowFailure(key, 3, HOSTILE, True) for key in keys[2:4]])


def _curate(connection, job):
    """Salt and the second are closed, and quark is parked."""
    terms, backlog = [parse_term(term) for term in ("salt", HOSTILE, "quark")], job.backlog()
    store.add(connection, "food", terms)
    answers = {term: json.dumps(answer_for(term.term)) for term in terms[:2]}
    provenance = Provenance("mock", backlog.spec.version, 1, time.time())
    store.save_answers(connection, "food", answers, provenance)
    backlog.record_failures(connection, [RowFailure("quark", 3, "the model refused", True)])
