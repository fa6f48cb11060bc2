"""Pay, type of employment and countries, as boards and pages give them."""

import json

import pytest

from scrapers.boards import Salary
from scrapers.boards.registry import boards
from scrapers.employment import employment_type
from scrapers.pages.reader import read_page
from scrapers.pay import salary, written_salary
from scrapers.places.locating import located
from tests.helpers import shared


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$170,000 – $300,000 / year", (170_000, 300_000, "$", "year")),
        ("USD $190,000.00 - USD $200,000.00 /Yr.", (190_000, 200_000, "USD", "year")),
        ("CA$102.8K – CA$137K", (102_800, 137_000, "CAD", None)),
        ("60-80k EUR p.a.", (60_000, 80_000, "EUR", "year")),
        ("3.500,50 € bis 4.000 € pro Monat", (3500.5, 4000, "EUR", "month")),
        ("Up to £45,000 per annum", (None, 45_000, "GBP", "year")),
        ("ab 18,50 €/h", (18.5, None, "EUR", "hour")),
        ("$2,000 bi-weekly", (2000, 2000, "$", None)),
        ("₹12,00,000", (1_200_000, 1_200_000, "INR", None)),
        *(
            (text, None)
            for text in ("Competitive", "N/A", "40 hours", "$20/h, 40 h a week", "€50k + 10% bonus")
        ),
    ],
)
def test_written_pay(text, expected):
    assert written_salary(text) == (expected and Salary(*expected))


@pytest.mark.parametrize("amounts", [(0, "0"), (9, 5), (True, None), (float("nan"), 10**400)])
def test_amounts_that_are_no_pay(amounts):
    assert salary(*amounts, "EUR", "year") is None


def test_types_of_employment():
    types = {
        "full_time": ["FULL_TIME", "FullTime", "full", "SALARIED_FT", "fulltime_permanent"],
        "part_time": ["Part-time", "Teilzeit"],
        "temporary": ["fulltime_fixed_term", "befristet"],
        "contract": ["CONTRACTOR", "Contract to hire"],
        "internship": ["Part-time Co-op", "INTERN"],
        "permanent": ["Permanent contract", "unbefristet"],
        "International": ["International"],
        None: ["OTHER", "", None, {}],
    }
    for expected, given in types.items():
        assert [employment_type(text) for text in given] == [expected] * len(given)


def parsed(board, slug, body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    page = boards()[board].parse(slug, boards()[board].request(slug), body)
    return [located(posting, None) for posting in page.postings]


def _join(row):
    state = {"company": {"domain": "a"}, "jobs": {"items": [row], "pagination": {"total": 1}}}
    data = json.dumps({"props": {"pageProps": {"initialState": state}}})
    return f'<script id="__NEXT_DATA__">{data}</script>'.encode()


def _deel(row):
    stream = json.dumps(json.dumps({"jobPostings": [row]}))
    return f"<script>self.__next_f.push([1,{stream}])</script>".encode()


ROW = {"id": 1, "title": "Welder", "text": "Welder", "idParam": "1-welder"}
ROW |= dict.fromkeys(
    ("url", "jobUrl", "hostedUrl", "absolute_url", "careers_url"), "https://a.example/1"
)
RANGE = {"min": "50000", "max": 60000, "currency": "EUR"}
ASHBY_PAY = {"minValue": 50000, "maxValue": 60000, "currencyCode": "EUR", "interval": "1 YEAR"}
ASHBY_PARTS = [
    {"compensationType": "Bonus", "minValue": 1},
    {"compensationType": "Salary"} | ASHBY_PAY,
]
# The answer with one job, whose pay is shown or hidden.
WITH_FLAG = {
    "ashby": lambda shown: {
        "jobs": [
            ROW
            | {"shouldDisplayCompensationOnJobPostings": shown}
            | {"compensation": {"summaryComponents": ASHBY_PARTS}}
        ]
    },
    "pinpoint": lambda shown: {
        "data": [
            ROW
            | {"compensation_visible": shown, "compensation_currency": "EUR"}
            | {"compensation_minimum": 50000.0, "compensation_maximum": 60000.0}
        ]
    },
    "join": lambda shown: _join(
        ROW
        | {"salaryAmountFrom": {"amount": 5_000_000, "currency": "EUR"}}
        | {"salaryAmountTo": {"amount": 6_000_000}, "settings": {"showSalary": shown}}
    ),
    "deel": lambda shown: _deel(
        ROW
        | {"isCompensationVisible": shown}
        | {
            "job": {
                "currentCompensation": {
                    "minAmount": 50000,
                    "maxAmount": 60000,
                    "currencyIsoCode": "EUR",
                }
            }
        }
    ),
}
CENTS = {"min_cents": 5_000_000, "max_cents": 6_000_000, "currency_type": "EUR"}
WITHOUT_FLAG = {
    "greenhouse": {"jobs": [ROW | {"pay_input_ranges": [CENTS]}]},
    "lever": [ROW | {"salaryRange": RANGE | {"interval": "per-year-salary"}}],
    "recruitee": {"offers": [ROW | {"salary": RANGE | {"period": "year"}}]},
    "teamtailor": {
        "items": [ROW | {"_jobposting": {"baseSalary": {"currency": "EUR", "value": ASHBY_PAY}}}]
    },
}


@pytest.mark.parametrize("board", [*WITH_FLAG, *WITHOUT_FLAG])
def test_a_board_gives_pay_unless_it_hides_it(board):
    (shown,) = parsed(board, "a", WITHOUT_FLAG.get(board) or WITH_FLAG[board](True))
    assert (shown.salary.min, shown.salary.max, shown.salary.currency) == (50_000, 60_000, "EUR")
    if board in WITH_FLAG:
        assert parsed(board, "a", WITH_FLAG[board](False))[0].salary is None


def test_json_ld_and_microdata():
    job = {"@type": "JobPosting", "title": "Welder", "url": "/jobs/1", "employmentType": ["INTERN"]}
    job["jobLocation"] = {
        "address": {"addressLocality": "Cambridge", "addressCountry": {"name": "GB"}}
    }
    job["applicantLocationRequirements"] = [{"@type": "Country", "name": "Ireland"}]
    job["baseSalary"] = {"currency": "GBP", "value": {"value": "15.50", "unitText": "HOUR"}}
    microdata = """<div itemscope itemtype="https://schema.org/JobPosting">
      <a itemprop="url" href="/jobs/1"><span itemprop="title">Welder</span></a>
      <meta itemprop="employmentType" content="INTERN">
      <p itemprop="jobLocation" itemscope><span itemprop="address" itemscope>
        <meta itemprop="addressLocality" content="Cambridge">
        <meta itemprop="addressCountry" content="GB"></span></p>
      <p itemprop="baseSalary" itemscope><meta itemprop="currency" content="GBP">
        <span itemprop="value" itemscope><meta itemprop="value" content="15.50">
        <meta itemprop="unitText" content="HOUR"></span></p></div>"""
    script = f'<script type="application/ld+json">{json.dumps(job)}</script>'
    for html, countries in ((script, ("GB", "IE")), (microdata, ("GB",))):
        (found,) = read_page(f"<title>Careers</title>{html}", "https://a.example/careers").postings
        found = located(found, None)
        assert (found.locations, found.countries) == (("Cambridge, GB",), countries)
        assert (found.employment_type, found.salary) == (
            ("internship", Salary(15.5, 15.5, "GBP", "hour"))
        )


# For each recording: the countries, the types of employment, and one salary among its postings.
RECORDED = {
    "samples/ashby/highlightta.json": ("CA", "full_time", (102_800, 137_000, "CAD", "year")),
    "samples/bamboohr/giatec.json": ("CA", "full_time internship", None),
    "samples/lever/leverdemo.json": ("IN US", "full_time", None),
    "samples/personio/rtc-rath.xml": ("DE", "full_time temporary", (18.5, None, "EUR", "hour")),
    "samples/recruitee/bunq.json": ("BG NL RO TR", "full_time internship temporary", None),
    "samples/smartrecruiters/equinox.json": ("US", "full_time part_time", None),
    "more-samples/adp/rockefeller.json": ("US", "full_time", (110_900, 120_000, "USD", "year")),
    "more-samples/breezy/matroid.json": (
        "US",
        "full_time part_time",
        (170_000, 300_000, "USD", "year"),
    ),
    "more-samples/deel/klarna.html": ("SE", "full_time", (611_050, 843_151, "SEK", None)),
    "more-samples/dvinci/aekno.json": ("DE", "full_time", None),
    "more-samples/gem/sennder.json": ("ES IT", "full_time", None),
    "more-samples/homerun/autokan.xml": ("NL", "full_time", (2500, 3000, "EUR", None)),
    "more-samples/jibe/jcpenney.json": ("US", "full_time", None),
    "more-samples/pinpoint/aawdc.json": ("", "contract full_time", (17, 18, "USD", "hour")),
}


@pytest.mark.parametrize("file", RECORDED)
def test_a_recorded_list(file):
    board, (countries, types, pay) = file.split("/")[1], RECORDED[file]
    found = parsed(
        board, "a.example?cid=1" if board == "adp" else "a", shared(f"scrapers/{file}").read_bytes()
    )
    assert set(countries.split()) <= {code for posting in found for code in posting.countries}
    assert set(types.split()) <= {posting.employment_type for posting in found}
    assert not pay or Salary(*pay) in [posting.salary for posting in found]
