"""Addresses and rows that need special care, and the ids of postings that are already stored."""

import pytest

from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.boards.mocks import MOCKS
from tests.scrapers.here import scrape
from tests.scrapers.sites import listing, page

STUB = {"bulletFields": ["R9"]}


def workday(rows):
    """Workday's API: it refuses a limit above 20, and states its total on the first page only."""

    def answer(request):
        offset, limit = request.json["offset"], min(request.json["limit"], 20)
        return {"total": 0 if offset else len(rows), "jobPostings": rows[offset : offset + limit]}

    return answer


def welder(requisition):
    path = f"/job/Oslo/Welder_{requisition}"
    return {"title": "Welder", "externalPath": path, "bulletFields": [requisition.split("-")[0]]}


def test_workdays_stubs_are_skipped_but_renamed_fields_are_no_empty_board(site, proxied):
    host = "https://acme.wd1.myworkdayjobs.com"
    api, stub = f"{host}/wday/cxs/acme/All/jobs", STUB | {"postedOn": "Posted Today"}
    site.routes[api] = workday([stub, *(welder(f"R{n}") for n in range(19)), stub])
    found = scrape(f"{host}/All")
    assert (found.outcome, len(found.postings)) == ("ok", 19)
    site.routes[api] = workday([STUB | {"name": "Welder", "path": "/job/Oslo/Welder_R9"}])
    assert scrape(f"{host}/All").outcome == "failed"


def test_a_catalog_of_workday_addresses_is_read_through_workdays_api(scraping, site):
    acme, shared = "https://acme.wd1.myworkdayjobs.com", "https://wd3.myworkdaysite.com"
    osv = "https://osv-acme.wd5.myworkdayjobs.com"
    apis = {
        f"{acme}/External": f"{acme}/wday/cxs/acme/External/jobs",
        f"{acme}/en-US/Boats/job/Oslo/Welder_R1": f"{acme}/wday/cxs/acme/Boats/jobs",
        f"{acme}/us-emplsv": f"{acme}/wday/cxs/acme/us-emplsv/jobs",
        f"{shared}/recruiting/acme/All": f"{shared}/wday/cxs/acme/All/jobs",
        f"{osv}/Careers": f"{osv}/wday/cxs/osv_acme/Careers/jobs",
        "https://acme.example/careers": f"{acme}/wday/cxs/acme/Linked/jobs",
    }
    site.routes |= dict.fromkeys(apis.values(), workday([welder(f"R{n}") for n in range(45)]))
    site.routes["https://acme.example/careers"] = page(f'<a href="{acme}/Linked">Open roles</a>')

    found = scraping.read_all({url: url for url in apis})

    for url, api in apis.items():
        assert (found[url].outcome, len(found[url].postings)) == ("ok", 45), found[url].detail
        assert found[url].source.startswith("workday:")
        assert [seen.json["offset"] for seen in site.asked(api)] == [0, 20, 40]


def test_workday_rows_without_a_job_and_reposted_jobs_cost_no_posting(scraping, site):
    rows = [STUB, *(welder(f"R{n}") for n in range(100, 120)), welder("R120-1"), STUB]
    site.routes["https://acme.wd1.myworkdayjobs.com/wday/cxs/acme/All/jobs"] = workday(rows)
    first = scraping.read("https://acme.wd1.myworkdayjobs.com/All")
    assert (first.outcome, len(first.postings)) == ("ok", 21), first.detail

    rows[1], rows[-2] = welder("R100-1"), welder("R120-2")
    del rows[2]
    second = scraping.read("https://acme.wd1.myworkdayjobs.com/All")

    assert second.outcome == "ok", second.detail
    open_ids = {posting.id for posting in second.postings}
    assert open_ids == {posting.id for posting in first.postings if "R101" not in posting.url}


def test_a_workday_list_of_rows_without_jobs_is_no_empty_board(site, proxied):
    site.routes["https://acme.wd1.myworkdayjobs.com/wday/cxs/acme/All/jobs"] = workday([STUB] * 3)
    assert scrape("https://acme.wd1.myworkdayjobs.com/All").outcome == "incomplete"


def test_a_greenhouse_prospect_post_is_left_out(site, proxied):
    site.routes[greenhouse_api("acme")] = board = greenhouse(1, 2)
    board["jobs"][0]["internal_job_id"], board["jobs"][1]["internal_job_id"] = None, 7
    found = scrape("https://boards.greenhouse.io/acme")
    assert (found.outcome, [posting.key for posting in found.postings]) == ("ok", ["2"])


def test_a_workable_job_with_an_office_row_and_a_remote_row_is_remote(site, proxied):
    job = {"shortcode": "C1", "title": "Welder"}
    rows = [job | {"city": "Oslo", "telecommuting": False}, job | {"telecommuting": True}]
    site.routes["https://apply.workable.com/api/v1/widget/accounts/acme"] = {"jobs": rows}
    (posting,) = scrape("https://apply.workable.com/acme").postings
    assert (posting.location, posting.remote) == ("Oslo", True)


def test_personio_with_its_feed_switched_off_is_read_from_its_page(scraping, site):
    site.routes["https://acme.jobs.personio.de/"] = listing([1, 2, 3])
    found = scraping.read("https://acme.jobs.personio.de/")
    assert (found.outcome, len(found.postings)) == ("ok", 3), found.detail


def test_personios_section_on_the_contact_person_is_left_out(site, proxied):
    part = "<jobDescription><name>{}</name><value>{}</value></jobDescription>".format
    parts = part("Kontakt mit Kunden", "Viel") + part("Dein Ansprechpartner:", "Rita")
    site.routes["https://acme.jobs.personio.de/xml"] = f"""<workzag-jobs><position><id>1</id>
        <name>Welder</name><jobDescriptions>{parts}</jobDescriptions></position></workzag-jobs>"""
    (posting,) = scrape("https://acme.jobs.personio.de/").postings
    assert posting.description == "Kontakt mit Kunden\nViel"


def test_check_names_a_filter_that_is_not_applied(scraping):
    scraping.prepare({"Acme": "https://jobs.lever.co/acme?location=Berlin"})
    done = scraping.project.cli("check")
    assert done.returncode == 0
    assert "location" in done.stdout + done.stderr


@pytest.mark.slow
def test_postings_read_from_a_page_keep_their_ids_when_its_board_takes_over(scraping, site):
    url = "https://careers-acme.icims.com/jobs/search"
    site.routes |= MOCKS["icims"].routes([1, 2])
    before = scraping.read({"url": url, "selector": "h3"})
    after = scraping.read(url)
    assert (before.source, after.source) == ("page", "icims:careers-acme.icims.com")
    assert {p.id for p in after.postings} == {p.id for p in before.postings} != set()
