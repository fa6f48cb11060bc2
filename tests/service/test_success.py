"""G8: a run is a success only on evidence, and everything that reports on it says the same."""

import json

import pytest

from supervisor import ConfigError, RunStatus, Verdict, load_config, load_job
from supervisor.records import LatestOutcomes
from supervisor.success import RunEvidence, WorkDone, judge_run, work_done_in_job
from tests.helpers import wait_until
from tests.service.test_health import run as summary
from tests.service.test_serve import command
from tests.store.damage import damage_a_page
from tests.store.history import past_the_guards, rows

SUCCEEDED, PARTIAL = Verdict(RunStatus.SUCCEEDED), Verdict(RunStatus.PARTIAL, "some left")
METRICS = '[metrics]\ntextfile = "stepclock.prom"\n'


def stored(never_finished=0, lost_write=None, own_count=None, whole_job=None, **counts):
    return RunEvidence(
        stored=counts | ({"skipped": never_finished} if never_finished else {}),
        expected=counts,
        never_finished=never_finished,
        lost_write=lost_write,
        own_count=own_count,
        whole_job=whole_job,
    )


@pytest.mark.parametrize(
    ("verdict", "evidence", "share", "status", "success", "words"),
    [
        (None, stored(ok=3), 1, "succeeded", True, ""),
        (None, stored(), 1, "succeeded", True, ""),
        (None, stored(ok=97, timed_out=1), 0.5, "partial", True, "97 ok, 1 timed_out"),
        (None, stored(ok=10, failed=10), 0.5, "partial", True, ""),
        (None, stored(ok=9, failed=11), 0.5, "partial", False, "9 of 20 items worked"),
        (None, stored(ok=7, failed=93), 0.07, "partial", True, ""),
        (None, stored(incomplete=1, blocked=1), 0.5, "partial", True, ""),
        (None, stored(ok=1, failed=19), 0, "partial", True, ""),
        (None, stored(failed=20), 0, "partial", False, "20 failed"),
        (SUCCEEDED, stored(ok=1, failed=19), 0.5, "succeeded", False, "1 of 20"),
        (SUCCEEDED, stored(ok=2, skipped=8), 1, "succeeded", True, ""),
        (None, stored(ok=2, skipped=8), 0.5, "partial", False, "2 of 10"),
        (SUCCEEDED, stored(ok=1, never_finished=3), 0.5, "partial", False, "1 of 4"),
        (SUCCEEDED, stored(own_count=WorkDone(9, 9), ok=1, failed=5), 1, "succeeded", True, ""),
        (PARTIAL, stored(own_count=WorkDone(1, 9, "rows"), ok=1), 0.5, "partial", False, "9 rows"),
        (None, stored(ok=19, failed=1, lost_write="no room"), 0, "failed", False, "no room"),
        (SUCCEEDED, RunEvidence(stored={}, expected={"ok": 2}), 0, "failed", False, "had 2 ok"),
        (Verdict(RunStatus.CANCELLED, "by me"), stored(ok=1), 0, "cancelled", False, "by me"),
        (None, stored(whole_job=WorkDone(5, 5)), 0, "succeeded", False, ""),
        (None, stored(whole_job=WorkDone(1, 20), ok=1), 0.5, "succeeded", False, "the job's 20"),
        (None, stored(whole_job=WorkDone(10, 20), ok=1), 0.5, "succeeded", True, ""),
    ],
)
def test_the_judgement(verdict, evidence, share, status, success, words):
    ending = judge_run(verdict, evidence, share)
    assert (ending.status, ending.success) == (status, success)
    assert words in ending.reason


@pytest.mark.parametrize(
    ("full_run", "worked"),
    [(summary("partial", True), 3), (summary("partial"), 2), (summary("failed"), 1)],
)
def test_a_redo_trusts_less_of_a_full_run_that_went_wrong(full_run, worked):
    outcomes = {"a": "failed", "b": "ok", "c": "incomplete", "d": "blocked"}
    assert work_done_in_job(LatestOutcomes(full_run, outcomes, {"a": "ok"}))[:2] == (worked, 4)


@pytest.mark.parametrize(
    ("written", "share"),
    [('"80%"', 0.8), ('" 2.5 % "', 0.025), ("0", 0), ("0.9", 0.9), ('"100%"', 1)]
    + [(bad, None) for bad in ("50", "1", '"101%"', '"-1%"', '"half"', "nan", "true")],
)
def test_min_success_as_people_write_it(project, written, share):
    config = load_config(project.configure(command("a", "true", f"min_success = {written}")))
    if share is None:
        with pytest.raises(ConfigError, match=r"jobs\.a\.min_success: .*%"):
            load_job(config, "a")
    else:
        assert load_job(config, "a").settings.min_success == share


def assert_nothing_is_green(project, service, monitor, status, words):
    """Runs the job "work", and asks everything that reports on it."""
    pings, done = monitor.pings, project.cli("run", "work", "--json")
    run = json.loads(done.stdout)
    assert (done.returncode, run["status"], run["success"]) == (1, status, False)
    assert words in run["reason"]
    health = project.json("status")
    assert health["verdict"] == "degraded"
    assert words in " ".join(health["reasons"])
    assert 'last_ok{job_name="work"} 0' in (project.path / "stepclock.prom").read_text()
    [alarm] = wait_until(lambda: monitor.webhooks)
    assert (alarm["event"], alarm["run"], alarm["reason"]) == ("failure", run["id"], run["reason"])
    service.terminate()  # It sends what it has to before it exits.
    assert service.wait(60) == 0
    assert monitor.pings == pings
    return run


def sites(good, bad):
    failing = {f"bad {n}": ["fails_unless", "mended"] for n in range(bad)}
    return {f"good {n}": ["nothing"] for n in range(good)} | failing


def test_nineteen_of_twenty_failing_is_no_success(project, monitor):
    project.calls(sites(1, 19), METRICS + monitor.config)
    service = project.serve()
    run = assert_nothing_is_green(project, service, monitor, "partial", "1 of 20 items worked")
    assert run["counts"] == {"ok": 1, "failed": 19}


def test_a_min_success_of_zero_asks_only_that_something_worked(project, monitor):
    project.calls(sites(1, 3), monitor.config, min_success="0%")
    assert project.json("run", "work")["success"]
    assert (monitor.pings, monitor.webhooks) == (1, [])


def test_redoing_the_one_site_that_works_does_not_clear_the_alarm(project, monitor):
    project.calls(sites(1, 3), monitor.config)
    project.serve()
    project.cli("run", "work")
    done = project.cli("run", "work", "--only", "good 0")
    assert (done.returncode, "1 of the job's 4 items" in done.stdout) == (0, True)
    assert project.json("status")["verdict"] == "degraded"
    project.write("mended", "")
    project.cli("run", "work", "--only", "bad 0")
    assert project.json("status")["verdict"] == "healthy"
    wait_until(lambda: monitor.pings and len(monitor.webhooks) == 2)
    events = [(webhook["event"], webhook["run"]) for webhook in monitor.webhooks]
    assert (monitor.pings, sorted(events)) == (1, [("failure", 1), ("recovery", 3)])


def add_a_required_column(project):
    with past_the_guards(project) as database:
        if project.database:
            database.execute("ALTER TABLE run_items ADD COLUMN team text NOT NULL")
        else:
            database.execute("ALTER TABLE run_items ADD COLUMN team text CHECK (team NOTNULL)")


def drop_rows_in_silence(project):
    with past_the_guards(project) as database:
        if project.database:
            database.execute(
                "CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql "
                "AS $$ BEGIN RETURN NULL; END $$; CREATE TRIGGER swallow BEFORE INSERT "
                "ON run_items FOR EACH ROW EXECUTE FUNCTION swallow()"
            )
        else:
            database.execute(
                "CREATE TRIGGER swallow BEFORE INSERT ON run_items BEGIN SELECT RAISE(IGNORE); END"
            )


@pytest.mark.parametrize("spoil", [add_a_required_column, drop_rows_in_silence])
def test_a_run_whose_items_the_database_does_not_take_has_failed(any_project, monitor, spoil):
    any_project.calls(sites(2, 0), METRICS + monitor.config, min_success="0%")
    service = any_project.serve()
    spoil(any_project)
    assert_nothing_is_green(any_project, service, monitor, "failed", "not all of its work")
    assert rows(any_project, "SELECT status, success FROM runs") == [("failed", False)]


def test_an_item_whose_end_was_refused_until_its_run_closed_is_not_left_open(project):
    command = ["sh", "-c", "touch began; until [ -e go ]; do sleep 0.05; done"]
    project.configure(f'[jobs.a]\nkind = "command"\ncommand = {command}')
    run = project.start("run", "a")
    wait_until((project.path / "began").exists)
    wait_until(lambda: rows(project, "SELECT name FROM run_items"))
    with past_the_guards(project) as database:
        database.execute(
            "CREATE TRIGGER no BEFORE UPDATE ON run_items "
            "WHEN (SELECT status FROM runs) = 'running' BEGIN SELECT RAISE(ABORT, 'refused'); END"
        )
    project.write("go", "")
    assert run.wait(60) == 1
    assert rows(project, "SELECT status, outcome FROM runs, run_items") == [("failed", "skipped")]


def checkpoint(project):
    """Move all of the WAL into the main file."""
    with past_the_guards(project) as database:
        wait_until(lambda: not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])


@pytest.mark.parametrize("name", ["run_items", "sqlite_autoindex_run_items_1", "run_steps"])
def test_a_run_that_meets_a_damaged_page_has_failed(project, monitor, name):
    project.calls(sites(2, 0), METRICS + monitor.config)
    project.cli("run", "work")
    checkpoint(project)
    damage_a_page(project, name)
    assert_nothing_is_green(project, project.serve(), monitor, "failed", "malformed")


CARELESS = """
import asyncio
from supervisor import DatabaseError, Job, JobSettings, Outcome, RunStatus, Verdict

def refused(connection):
    connection.exec_driver_sql("INSERT INTO no_such_table VALUES (1)")

def duplicate(connection):
    connection.exec_driver_sql("INSERT INTO job_schedules (job, paused) VALUES ('work', false)")

def gives_up(connection):
    raise ValueError("not this one")

class Careless(Job):
    settings_type = JobSettings

    async def run(self, run):
        for name in "abc":
            async with run.item(name) as item:
                item.detail = 'a job may set this'
        try:
            await self.more(run)
        except (DatabaseError, ValueError):
            pass
        return Verdict(RunStatus.SUCCEEDED)

    async def more(self, run):
        {}
"""


def plug_in_careless(project, head, code):
    project.plug_in(entry="careless = careless:Careless")
    project.write("site/careless.py", CARELESS.format(code))
    project.configure(head + '[jobs.work]\nkind = "careless"\n')


@pytest.mark.parametrize(
    "code", ["await run.write(refused)", "await run.item('d').finish(Outcome.OK, write=refused)"]
)
def test_a_job_cannot_call_a_run_succeeded_whose_write_was_refused(project, monitor, code):
    plug_in_careless(project, METRICS + monitor.config, code)
    assert_nothing_is_green(project, project.serve(), monitor, "failed", "no_such_table")


@pytest.mark.parametrize(
    "code",
    [
        "await run.write(duplicate)",
        "await run.read(refused)",
        "await run.item('d').finish(Outcome.OK, write=gives_up)",
    ],
)
def test_an_error_that_a_job_may_expect_is_no_lost_write(any_project, code):
    plug_in_careless(any_project, "", code)
    run = any_project.json("run", "work")
    assert (run["status"], run["success"], run["counts"]["ok"]) == ("succeeded", True, 3)


@pytest.mark.parametrize("code", ["run.plan(['d'])", "await run.item('d').__aenter__()"])
def test_an_item_that_a_job_forgets_is_accounted_for(project, code):
    plug_in_careless(project, "", code)
    run = project.json("run", "work")
    assert (run["status"], run["counts"]) == ("partial", {"ok": 3, "skipped": 1})


def test_a_large_plan_is_stored_and_accounted_for_in_steps(project):
    plug_in_careless(project, "", "run.plan(map(str, range(12_000)))")
    run = project.json("run", "work")
    assert (run["counts"], run["success"]) == ({"ok": 3, "skipped": 12_000}, False)
    assert [item["name"] for item in run["items"][3:]] == list(map(str, range(12_000)))


def test_a_run_whose_end_is_refused_raises_one_alarm_at_once(project, monitor):
    project.configure('[clocks]\ndb = "4s"\n' + monitor.config + command("a", "true"))
    service = project.serve()
    with past_the_guards(project) as database:
        database.execute(
            "CREATE TRIGGER swallow BEFORE UPDATE ON runs BEGIN SELECT RAISE(IGNORE); END"
        )
    assert project.cli("run", "a").returncode == 1
    wait_until(lambda: monitor.webhooks)
    with past_the_guards(project) as database:
        database.execute("DROP TRIGGER swallow")
    wait_until(lambda: rows(project, "SELECT status FROM runs") == [("failed",)])
    service.terminate()
    service.wait(60)
    assert (len(monitor.webhooks), monitor.pings) == (1, 0)
