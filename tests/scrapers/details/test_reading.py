"""Reading a job's own page or record, and refusing what only stands in for it."""

import json
from dataclasses import replace

import pytest

from scrapers.boards import Posting, Request, Salary
from scrapers.boards.registry import boards, recognise
from scrapers.fetch.detail import read_job_page
from scrapers.pages.contacts import without_contacts
from scrapers.protocol import FetchSettings, PageRequest, PageResult, ScrapeError
from tests.helpers import shared
from tests.scrapers.details.job_pages import TEXT, at, declared, markup, plain

URL = "https://yard.example/jobs/7"
TITLE = "Senior Welder"
FILLER = "Our yard has built ships on this fjord since 1901, and is proud of each one of them. " * 3


def read(html, title=TITLE, url=URL):
    result, entry = PageResult(url), Posting("7", title, url)
    read_job_page(html, PageRequest(url, "", FetchSettings(), detail_of=entry), result)
    return result.detail


def test_markup_comes_first_and_then_the_main_text():
    other = markup("Senior Welder Assistant", url="/jobs/8", description="Another job")
    job = read(other + declared(TITLE, validThrough="2019-01-01", **at("Cambridge", "GB")))
    assert (job.description, job.countries) == (TEXT, ("GB",))
    # Markup without a description still gives its other fields.
    job = read(plain(TITLE, head=markup(TITLE, description="", **at("Wien", ""))))
    assert TEXT in job.description and job.countries == ("AT",)
    hidden = "<div hidden>This job is no longer available</div>"
    cookies = '<div id="cookie-banner">We use cookies</div>'
    text = read(plain(TITLE, f"{hidden}<p>{TEXT} Open until the position is filled.</p>{cookies}"))
    assert TEXT in text.description
    assert not any(word in text.description for word in ("About our", "cookies", "no longer"))


CARDS = "".join(
    f'<li><h2><a href="/jobs/{n}">{title}</a></h2><p>{FILLER}</p></li>'
    for n, title in enumerate([TITLE, "Software Engineer", "Sales Manager"])
)
NO_DESCRIPTIONS = {
    "is gone": [
        plain(TITLE, f"<p>Sorry, this position has been filled.</p><p>{FILLER * 5}</p>"),
        plain(TITLE, f"<p>Diese Stelle ist leider nicht mehr verfügbar. {FILLER}</p>"),
        plain("Page not found", f"<p>{FILLER}</p>", markup("Cook", url="/jobs/9")),
        declared(TITLE, description="This job is no longer available."),
    ],
    "in place of the job": [
        plain(TITLE, f"<p>Please sign in to view this job. {FILLER}</p>"),
        plain(TITLE, f"<p>You need to enable JavaScript to run this app. {FILLER}</p>"),
    ],
    "asks for a login": [plain(TITLE, f"<p>{FILLER}</p><form><input type=password></form>")],
    "bot challenge": [plain("Just a moment...", '<form id="challenge-form"></form>')],
    "error message": [plain(TITLE, f"<p>Something went wrong. {FILLER}</p>")],
    "has no description": [plain(TITLE, "<div id=app></div>"), ""],
    "does not name the job": [plain("Welcome", f"<p>{FILLER}</p>"), plain("Senior Cook")],
    "list of jobs": [plain("Open positions", f"<ul>{CARDS}</ul>")],
}


@pytest.mark.parametrize("reason", NO_DESCRIPTIONS)
def test_a_page_that_stands_in_for_the_job_is_refused(reason):
    for html in NO_DESCRIPTIONS[reason]:
        with pytest.raises(ScrapeError, match=reason):
            read(html, url="https://yard.example/careers")


@pytest.mark.parametrize(
    "contact",
    [
        "Ihre Ansprechpartnerin\nAnna Berg\nPersonalreferentin\n040 1234567",
        "Anna Berg\nTalent Partner\nanna.berg@yard.example",
        "Questions? Call Dr. Anna Berg on +49 (40) 123 45 67.",
        "Recruiter: Anna Berg",
    ],
)
def test_a_recruiter_is_not_kept(contact):
    pay = "- 50 000 - 60 000 EUR from 2026-03-01\n- Be the first contact for customers"
    assert without_contacts(f"{pay}\n{contact}\n- {TEXT}", "Welder") == f"{pay}\n- {TEXT}"
    assert "Berg" not in read(declared(TITLE, description=f"{TEXT}\n{contact}")).description


def test_a_job_as_a_recruiter_is_no_contact_section():
    advert = f"Technical Recruiter\n{TEXT}"
    text = f"{advert}\nYour recruiter\nAnn Lee"
    assert without_contacts(text, "Technical Recruiter (m/f/d)") == advert
    assert without_contacts(f"{TEXT}\nContact\nAnn Lee", "Contact Center Agent") == TEXT


def _recordings():
    for folder in (shared("scrapers/samples"), shared("scrapers/more-samples")):
        for sample in json.loads((folder / "manifest.json").read_text()):
            if sample["role"] == "detail":
                yield sample["file"], (sample, (folder / sample["file"]).read_bytes())


# The key and link of the job in the list, and the list's request where it is not the first.
ORACLE = "https://fa-euwp-saasfaprod1.fa.ocs.oraclecloud.com"
WORKDAY = "https://nvidia.wd5.myworkdayjobs.com/NVIDIAExternalCareerSite"
RECORDS = {
    "workday/nvidia-detail.json": (
        "JR2015916",
        f"{WORKDAY}/job/Israel-Yokneam/Senior-Software-Golang-Kubernetes-Engineer_JR2015916",
    ),
    "smartrecruiters/equinox-detail.json": (
        "744000137225639",
        "https://jobs.smartrecruiters.com/equinox/1",
    ),
    "bamboohr/giatec-detail.json": ("167", "https://giatecscientific.bamboohr.com/careers/167"),
    "rippling/pythian-detail.json": (
        "144f31c4-38a4-4666-97b4-2c88a3f123da",
        "https://ats.rippling.com/pythian/jobs/1",
    ),
    "eightfold/morganstanley-detail.json": (
        "549798858854",
        "https://morganstanley.eightfold.ai/careers?domain=morganstanley.com",
    ),
    "oracle/mayo-detail.json": (
        "386920",
        f"{ORACLE}/hcmUI/CandidateExperience/en/sites/CX_1/job/1",
    ),
}


def test_recorded_records_are_asked_for_and_read():
    recordings = dict(_recordings())
    for file, (key, url) in RECORDS.items():
        (sample, body), ref, entry = recordings[file], recognise(url), Posting(key, "", url)
        board = boards()[ref.board]
        if ref.board == "oracle":
            wanted = board.record_request(ref.slug, entry, Request(f"{ORACLE}/?siteNumber=CX_1,"))
            for part in (0, -1):  # The recording asks for chosen fields, in between.
                assert wanted.url.split("&")[part] == sample["original_url"].split("&")[part]
        else:
            wanted = board.record_request(ref.slug, entry, board.request(ref.slug))
            assert wanted.url == sample["original_url"]
        job = board.parse_record(ref.slug, entry, body)
        assert [job.title] == sample["expected"]["titles"]
        assert len(job.description) > 500 and job.location, file


def test_records_without_a_recording():
    adp, slug = boards()["adp"], "workforcenow.adp.com?cid=C&lang=en_US"
    entry = Posting("9_1", TITLE, "https://workforcenow.adp.com/x?cid=C&jobId=55")
    url = adp.record_request(slug, entry, adp.request(slug)).url
    assert url.endswith("/v1/job-requisitions/55?cid=C&lang=en_US&locale=en_US")
    record = {"itemID": "9_1", "requisitionTitle": TITLE, "requisitionDescription": TEXT}
    assert adp.parse_record(slug, entry, json.dumps(record)).description == TEXT
    assert adp.parse_record(slug, entry, b'{"itemID": "9_1"}') is None  # a closed job
    workable, entry = boards()["workable"], replace(entry, key="C1")
    assert workable.record_request("a", entry, None).url.endswith("/v2/accounts/a/jobs/C1")
    record = {"shortcode": "C1", "title": TITLE, "description": "Weld", "benefits": "Leave"}
    assert workable.parse_record("a", entry, json.dumps(record)).description == "Weld\nLeave"


@pytest.mark.parametrize(
    ("file", "countries", "salary"),
    [
        ("join/routinelabs-detail.html", ("DE",), None),
        ("successfactors/sap-detail.html", ("IN",), None),
        ("icims/buspatrol-detail.html", ("US",), Salary(190_000, 200_000, "USD", "year")),
        ("paylocity/sendcutsend-detail.html", ("US",), Salary(22, 40, "USD", "hour")),
        ("avature/bloomberg-detail.html", (), None),
    ],
)
def test_a_recorded_page(file, countries, salary):
    sample, body = dict(_recordings())[file]
    job = read(body.decode(), sample["expected"]["titles"][0], sample["original_url"])
    assert len(job.description) > 1000
    assert (job.countries, job.salary) == (countries, salary)
