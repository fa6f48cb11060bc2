"""The panel in real Chromium: each view and action, with hostile text in names, errors and logs."""

import signal

import pytest
from playwright.sync_api import expect

from tests.helpers import wait_until
from tests.store.history import rows
from tests.web.panel import HOSTILE, READ_TOKEN, TOKEN, Panel
from tests.web.world import HUNG, lay_out

VIEWS = [
    *("/", "/runs", "/jobs/work", "/jobs/echo", "/jobs/work/names", "/runs/1", "/runs/1/log"),
    *("/runs/1/items", "/runs/1/items?outcome=failed", "/runs/1/items/4"),
]


def test_each_view_and_action(project, new_tab):
    lay_out(project)
    project.serve()
    panel = Panel(project)
    tab = new_tab(panel).sign_in("wrong", "/jobs/work")
    page = tab.page
    assert "That is not a token" in tab.check()
    page.get_by_label("Token").fill(TOKEN)
    assert "This job has no runs yet" in tab.press("Sign in")
    assert page.url == f"{panel.url}/jobs/work"
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and TOKEN not in cookie["value"] + page.content()

    # The page of a new run follows it to its end, by itself.
    assert "Run 1 of work has started" in tab.press("Run work")
    expect(page.locator("#heading .badge")).to_have_text("partial")
    tab.check()
    assert HUNG in page.locator("#timeline .marked", has_text="timed out").inner_text()
    hung, twins = page.locator("details.error").all()
    assert 'step "stall" timed out' in hung.locator(".log").inner_text()
    assert "in sleeps" in hung.locator("pre").inner_text()
    assert "stall" in hung.locator(".timeline .marked").last.inner_text()
    assert "2 items" in twins.inner_text() and "onerror=alert(1)" in twins.inner_text()
    assert "Run 2 of work has started" in tab.press("Redo the failed")
    assert len(panel.ended(2)["items"]) == 3

    tab.open("/jobs/work")
    assert page.locator("#plot .durations a").count() == 2
    page.get_by_text("Run with options").press("Enter")
    page.get_by_label("Only these items").fill("fine\n")
    tab.press("Start the run")
    assert panel.ended(3)["counts"] == {"ok": 1}
    tab.open("/jobs/echo")
    page.get_by_text("Run with options").press("Enter")
    page.get_by_label("Params").fill("no value")
    assert "write KEY=VALUE" in tab.press("Start the run")
    tab.press("Go back")
    page.locator("#options").evaluate("details => details.open = true")
    page.get_by_label("Params").fill(f"word={HOSTILE}")
    tab.press("Start the run")
    expect(page.locator("#log")).to_contain_text(f"said {HOSTILE}")
    tab.check()
    # A run is repeated with its params, or not at all.
    panel.ended(4)
    tab.open("/runs/4")
    tab.press("Run again")
    expect(page.locator("#log")).to_contain_text(f"said {HOSTILE}")
    panel.ended(5)
    panel.run_to_end("echo", params={"api_key": "not to be kept"})
    text = tab.open("/runs/6")
    assert "api_key=***" in text and "can't be sent again" in text and "Run again" not in text
    assert "Run the whole job" in tab.open("/runs/3")

    tab.open("/")
    assert "echo is paused" in tab.press("Pause echo")
    assert "echo is back on its schedule" in tab.press("Resume echo")
    # An update keeps the keyboard's place, and never turns the button under it into another.
    page.get_by_role("button", name="Run echo").focus()
    panel.api("POST", "/jobs/long/runs", 202)
    expect(page.locator("#live-7 tbody")).to_contain_text("left")
    expect(page.get_by_role("button", name="Run echo")).to_be_focused()
    assert "Run 7 has ended: cancelled" in tab.press("Cancel run 7")

    tab.open("/jobs/work")
    assert HUNG in tab.press("Names", "link")
    assert page.locator("tbody a").all_inner_texts() == ["https://127.0.0.1/jobs"]
    assert "Hello, fine" in tab.press("Greet")
    assert "twin two" in tab.open("/runs/1/items?outcome=failed&limit=1") + tab.press(
        "Next page", "link"
    )
    assert "there is no run 99" in tab.open("/runs/99", 404)
    assert "there is no job" in tab.open("/jobs/<img id=planted>", 404)

    phone = new_tab(panel, narrow=True, color_scheme="dark").sign_in(READ_TOKEN)
    for view in VIEWS:
        tab.open(view)
        phone.open(view)
        assert phone.page.locator("main button").count() == 0
    assert panel.request("POST", "/jobs/echo/pause", READ_TOKEN).status_code == 403
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example"):
        signed_in = panel.request(
            "POST", "/sign-in", None, data={"token": TOKEN, "next": elsewhere}
        )
        assert signed_in.headers["location"] == "/"
    assert "Token" in phone.press("Sign out (read only)")
    assert "Token" in phone.open("/runs/1")
    assert project.stderr(panel.process) == ""


@pytest.mark.slow
def test_a_frozen_supervisor_and_a_killed_panel_change_no_run(project, new_tab):
    lay_out(project)
    service = project.serve()
    panel = Panel(project)
    tab = new_tab(panel).sign_in()
    tab.press("Run long")
    project.ready()

    service.send_signal(signal.SIGSTOP)
    assert "nothing was done" in panel.api("POST", "/runs/1/cancel", 503)["error"]
    assert panel.api("GET", "/runs/1")["status"] == "running"
    assert "The supervisor has been silent" in tab.open("/")
    expect(tab.page.locator("h1")).to_have_text("stepclock is stalled")
    assert panel.api("GET", "/status")["verdict"] == "stalled"
    assert "The supervisor did not answer" in tab.press("Cancel run 1")
    service.send_signal(signal.SIGCONT)
    wait_until(lambda: panel.api("GET", "/status")["verdict"] == "healthy")

    tab.open("/runs/1")
    panel.process.kill()
    expect(tab.page.locator("#lost")).to_contain_text("Lost touch")
    expect(tab.page.locator("#verdict")).to_have_text("lost touch")
    Panel(project, listen=panel.url.removeprefix("http://"))
    assert rows(project, "SELECT status FROM runs") == [("running",)]
    project.write("go", "")
    expect(tab.page.locator("#heading .badge")).to_have_text("succeeded")
    expect(tab.page.locator("#lost")).to_be_hidden()
    expect(tab.page.locator("#verdict")).to_have_text("healthy")
