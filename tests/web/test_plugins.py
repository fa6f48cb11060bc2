"""The plug-ins' routes and views, on one panel. No two tests change the same row."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from openapi_spec_validator import validate

from curation.cli import labels, terms
from curation.web.terms import MOST_WAITING_RESOLVES
from scrapers.cli import companies, postings
from scrapers.postings.tables import feeds
from supervisor import connect
from supervisor.cli.results import results_command
from tests.curation.mock_model import MockModel, answer_for
from tests.helpers import Project, wait_until
from tests.web import showroom
from tests.web.panel import HOSTILE, READ_TOKEN, Panel
from tests.web.showroom import AWKWARD, COMPANIES, FORMULA

VIEWS = [
    *("jobs/postings?show=all", "jobs/postings/1", "jobs/postings/4", "jobs/changes?all=true"),
    *("jobs/companies", "prices/results", "prices/results?item=Kettle", "visa/labels?edit=2"),
    *("visa/labels/3", "food/terms", "food/terms/2"),
]


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("room"), tmp_path_factory.mktemp("t"))
    model = MockModel()
    config = showroom.lay_out(project, model)

    def command(group, *words):
        line = [*words, "-c", str(config.path)]
        return CliRunner().invoke(group, line, catch_exceptions=False).stdout

    try:
        panel = Panel(project)
        yield SimpleNamespace(
            panel=panel,
            model=model,
            config=config,
            command=command,
            json=lambda *words: json.loads(command(*words, "--json")),
        )
        assert project.stderr(panel.process) == ""
    finally:
        project.close()
        model.close()


def titles(tab):
    return tab.page.locator("tbody th > a").all_inner_texts()


def test_the_routes_give_what_the_commands_print(room):
    all_of = room.panel.all_of
    validate(room.panel.description)
    for query, flags in {
        "": [],
        "all=true": ["--all"],
        "unwanted=true&since=7d": ["--unwanted", "--since", "7d"],
        "company=Acme": ["--company", "Acme"],
        "company=labs": ["--company", "labs"],
        "text=KÖLN": ["--text", "KÖLN"],
    }.items():
        found = all_of(f"/jobs/jobs/postings?{query}", limit=4)
        assert found and found == room.json(postings, "list", "jobs", *flags)
    assert all_of("/jobs/jobs/companies") == room.json(companies, "jobs")
    assert all_of("/jobs/jobs/companies?failing=true") == room.json(companies, "jobs", "--failing")
    assert all_of("/jobs/jobs/changes?all=true") == room.json(postings, "changes", "jobs", "--all")
    exported = room.command(results_command, "export", "prices").splitlines()
    assert all_of("/jobs/prices/results") == list(map(json.loads, exported))
    assert all_of("/jobs/visa/labels") == room.json(labels, "list", "visa")
    parked = room.json(labels, "list", "visa", "--state", "parked")
    assert all_of("/jobs/visa/labels?state=parked") == parked
    assert all_of("/jobs/food/terms?text=SALT") == [
        {"id": 1} | room.json(terms, "show", "food", "salt")
    ]
    for path, status in {
        "jobs/postings?since=soon": 400,
        "jobs/postings?after=12": 400,
        "jobs/changes?after=-1": 400,
        "visa/labels?state=gone": 400,
        "visa/terms": 404,
        "food/postings": 404,
    }.items():
        room.panel.api("GET", f"/jobs/{path}", status)


def test_a_pruned_feed_refuses_an_old_cursor_and_serves_a_new_reader(room):
    panel, changes = room.panel, room.json(postings, "changes", "jobs")
    first, last = changes[0]["cursor"], changes[-1]["cursor"]
    assert panel.api("GET", f"/jobs/jobs/changes?after={first}")["items"] == changes[1:]
    assert "has no cursor 5" in panel.api("GET", "/jobs/jobs/changes?after=5", 410)["error"]
    with connect(room.config, write=True) as connection:
        connection.execute(sa.update(feeds).values(pruned_through=last, wanted_pruned_through=last))
    assert panel.api("GET", f"/jobs/jobs/changes?after={first}", 410)["cause"] == "gone"
    assert panel.all_of("/jobs/jobs/changes") == changes
    nothing_new = {"items": [], "next": None, "cursor": last}
    assert panel.api("GET", f"/jobs/jobs/changes?after={last}") == nothing_new


def test_postings_changes_and_companies(room, new_tab):
    tab = new_tab(room.panel).sign_in(path="/jobs/jobs")
    page = tab.page
    text = tab.press("Companies", "link")
    assert titles(tab) == [COMPANIES[n] for n in (3, 2, 0, 1, 4)]
    assert f"HTTP 500 {HOSTILE}" in text and "3 in a row" in text and "greenhouse" in text
    assert "jobs: a board lists them; whole: the stated total of 3 was met" in text
    assert "did not answer" in tab.press("Read again: Cedar Cargo")  # It asks the supervisor.
    tab.open("/jobs/jobs/companies?name=ACME")
    assert titles(tab) == COMPANIES[:2]
    tab.press("3 open at Acme", "link")
    assert titles(tab) == ["Backend Engineer", "Sales Intern", "Data Analyst"]
    assert 'Not wanted: the title has "intern", of not_titles' in tab.press("Sales Intern", "link")

    tab.press("Postings", "link")
    assert titles(tab) == ["Backend Engineer", "Data Analyst", HOSTILE, FORMULA, "Welder"]
    text = tab.press(HOSTILE, "link")
    assert "javascript:alert(3)" in text and f"{HOSTILE}</textarea>\nsecond\\u202e line" in text
    assert "60,000 – 80,000.50 EUR per year" in tab.open("/jobs/jobs/postings/1")
    assert "may have closed unnoticed" in tab.open("/jobs/jobs/postings/7")
    assert "has no posting 1" in tab.open("/jobs/nojobs/postings/1", 404)
    tab.open("/jobs/jobs/postings")
    page.get_by_label("Words").fill("buyer")
    assert "No posting matches" in tab.press("Search")
    tab.press("Include unwanted and closed ones", "link")
    assert titles(tab) == ["Buyer"]

    tab.open("/jobs/jobs/postings?company=labs&limit=1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").press("Enter")
    exported = download.value.path().read_text()
    assert exported == room.command(postings, "export", "jobs", "--company", "labs")
    assert "'=HYPERLINK" in exported and download.value.suggested_filename == "jobs-postings.csv"
    tab.press("Next page", "link")
    assert titles(tab) == [FORMULA]

    tab.press("Changes", "link")
    assert titles(tab)[:3] == ["Welder", "Buyer", "Data Analyst"]
    assert "Sales Intern" not in titles(tab)
    assert "Sales Intern" in tab.press("Include unwanted ones", "link")


def test_results(room, new_tab):
    tab = new_tab(room.panel).sign_in(path="/jobs/prices")
    assert "the value is older" in tab.press("Results", "link")
    assert titles(tab) == ["Kettle", HOSTILE, "Sum"]
    assert json.dumps(HOSTILE) in tab.press(HOSTILE, "link")
    assert "there is more to look through" in tab.open("/jobs/prices/results?limit=1")
    assert "Kettle" in tab.press("Keep looking", "link")
    tab.page.get_by_label("name").fill("Kettle ")
    assert "may be out of date" in tab.press("Find")
    exported = room.panel.request("GET", "/jobs/prices/results/export?format=csv").text
    assert exported == room.command(results_command, "export", "prices", "--format", "csv")
    assert "unknown format" in tab.open("/jobs/prices/results/export?format=xls", 400)


def test_labels_are_corrected_in_place_and_reopened(room, new_tab):
    tab = new_tab(room.panel).sign_in(path="/jobs/visa")
    page, show = tab.page, lambda key: room.json(labels, "show", "visa", key)
    tab.press("Labels", "link")
    tab.press("Correct a2", "link")
    assert "Nothing was changed" in tab.press("Save")
    tab.press("Correct a2", "link")
    page.get_by_label("sponsors").select_option("false")
    assert "Corrected: sponsors." in tab.press("Save")
    assert page.url.endswith("/jobs/visa/labels#row-2")
    assert show("a2")["corrected"] == ["sponsors"]
    assert show("a2")["answer"] == {"sponsors": False, "proof": AWKWARD}

    # A field that changes while the form is open is not set back.
    tab.press("Correct a1", "link")
    path, change = "/jobs/visa/labels/1/corrections", {"fields": {"sponsors": False}}
    room.panel.api("POST", path, 403, json=change, token=READ_TOKEN)
    room.panel.api("POST", path, 400, json={"fields": {"sponsors": "no"}})
    room.panel.api("POST", "/jobs/novisa/labels/1/corrections", 404, json=change)
    assert room.panel.api("POST", path, json=change) == show("a1")
    page.get_by_label("proof").fill(HOSTILE)
    tab.press("Save")
    assert show("a1")["answer"] == {"sponsors": False, "proof": HOSTILE}
    tab.press("a1", "link")
    tab.press("Drop corrections and ask again")
    assert (show("a1")["state"], show("a1")["corrected"]) == ("open", [])

    tab.open("/jobs/visa/labels")
    assert HOSTILE in tab.press("Parked 3", "link")
    assert "2 reopened, for the next run to ask. Some are still" in tab.press("Reopen all parked")
    assert titles(tab) == ["a6"]
    tab.press("a6", "link")
    assert "It can't be asked" in tab.press("Ask again")
    assert "has just this name: a5" in tab.open("/jobs/visa/labels?state=closed&text=a5")


def test_a_parked_term_is_answered_by_hand(room, new_tab):
    tab = new_tab(room.panel, narrow=True).sign_in(path="/jobs/food/terms?state=parked")
    page, show = tab.page, lambda: room.json(terms, "show", "food", "quark")
    assert "the model refused" in tab.press("Correct quark", "link")
    page.get_by_role("textbox", name="canonical").fill("curd")
    page.get_by_label("vegan").select_option("no")
    assert "required, but missing: allergens" in tab.press("Save")
    page.get_by_label("Set allergens even if it is empty").check()  # The rest is as it was typed.
    assert "No term is parked" in tab.press("Save")
    assert show()["answer"] == {"canonical": "curd", "allergens": [], "vegan": "no"}
    tab.open("/jobs/food/terms/3")
    page.get_by_label("milk").press("Space")
    assert "Corrected: allergens." in tab.press("Save")
    change = {"fields": {"vegan": "maybe"}}
    term = room.panel.api("POST", "/jobs/food/terms/3/corrections", json=change)
    assert term["answer"] == {"canonical": "curd", "allergens": ["milk"], "vegan": "maybe"}
    tab.press("Ask again")
    assert (show()["state"], show()["answer"]) == ("open", term["answer"])


def test_a_correction_does_not_wait_out_the_clock_of_a_locked_database(room):
    path, change = "/jobs/food/terms/1/corrections", {"fields": {"vegan": "no"}}
    with connect(room.config, write=True):
        began = time.monotonic()
        assert room.panel.api("POST", path, 503, json=change)["cause"] == "database"
        assert time.monotonic() - began < room.config.db_clock
    assert room.json(terms, "show", "food", "salt")["answer"] == answer_for("salt")


def test_a_reader_on_a_phone_sees_every_view_and_no_action(room, new_tab):
    phone = new_tab(room.panel, narrow=True, color_scheme="dark").sign_in(READ_TOKEN)
    for view in VIEWS:
        phone.open(f"/jobs/{view}")
        assert phone.page.locator("main form[method=post] :is(button, select):enabled").count() == 0
    for view in ("postings", "changes", "companies"):
        assert "un the job" in phone.open(f"/jobs/nojobs/{view}")
    for view in ("noprices/results", "novisa/labels", "nofood/terms"):
        assert "un the job" in phone.open(f"/jobs/{view}")


def test_slow_resolves_starve_nothing(room):
    panel, path, answering = room.panel, "/jobs/food/resolve", threading.Event()
    known = {"salt": answer_for("salt")}
    panel.api("POST", path, 403, json={"label": "salt"}, token=READ_TOKEN)
    panel.api("POST", path, 400, json={"label": "salt", "wait": "soon"})
    room.model.behave = lambda request: answering.wait(90) and None
    slow, more = {"label": "salt, leek", "language": "en"}, 45 - MOST_WAITING_RESOLVES
    with ThreadPoolExecutor(45) as pool:  # more than the server has threads
        try:
            asked = [
                pool.submit(panel.request, "POST", f"/api/v1{path}", json=slow) for _ in range(45)
            ]
            wait_until(lambda: sum(request.done() for request in asked) == more, 60)
            assert panel.api("GET", "/jobs/food/terms?text=leek")["items"][0]["language"] == "en"
            assert panel.api("POST", path, json={"label": "salt"}) == known
            assert panel.api("POST", path, json=slow | {"wait": 60}) == known | {"leek": None}
            assert "waiting for the model" in panel.api("POST", path, 503, json=slow)["error"]
        finally:
            answering.set()
    answered = [request.result().json() for request in asked if request.result().ok]
    assert answered == [known | {"leek": answer_for("leek")}] * MOST_WAITING_RESOLVES
    assert room.model.asked() == ["leek"]
