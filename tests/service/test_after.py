"""Jobs in a row, and runs that are started with params or not waited for."""

import json

import pytest

from supervisor import ConfigError, JobSettings, connect, load_config
from supervisor.config.order import check_order
from supervisor.service.daemon.schedule import Now, Schedule
from supervisor.store.ownership.run_writes import NewRun, NotStarted, ScheduledStart, open_run
from supervisor.store.queries.job_state import JobState
from supervisor.store.queries.triggers import Trigger
from tests.helpers import Project, wait_until
from tests.postgres import sql
from tests.service.test_serve import command, lines
from tests.store.history import rows

NOTES = "echo $STEPCLOCK_AFTER_RUN >> followed"


def followed(project):
    return list(map(int, lines(project, "followed")))


def job_status(project, name):
    return next(job for job in project.snapshot()["jobs"] if job["name"] == name)


def test_each_success_is_followed_once_across_a_kill_and_no_failure_is(any_project):
    project = any_project
    first = command("a", "test ! -e broken") + command("b", "true")
    project.configure(first + command("next", NOTES, 'after = ["a", "b"]'))
    by_hand = project.cli("run", "a")
    assert '"next" runs after this once `stepclock serve` is up' in by_hand.stderr
    service = project.serve()
    wait_until(lambda: rows(project, "SELECT count(*) FROM runs WHERE success") == [(2,)])
    project.cli("pause", "next")
    owed = [project.json("run", "b")["id"], project.json("run", "a")["id"]]
    project.write("broken", "")
    assert project.json("run", "a")["status"] == "failed"
    assert "paused, 2 owed" in project.cli("status").stdout
    service.kill()
    service.wait(10)
    project.serve()
    project.cli("resume", "next")
    wait_until(lambda: len(followed(project)) == 3 and not job_status(project, "next")["running"])
    assert followed(project) == [1, *owed]
    assert rows(project, "SELECT * FROM job_triggers") == []
    runs = project.json("runs", "--job", "next")
    assert [(run["after_run"], run["scheduled"]) for run in runs][-1] == (1, True)
    assert "when a or b succeeds" in project.cli("status").stdout


def test_two_hosts_follow_each_success_once_even_if_its_host_lacks_the_follower(
    tmp_path, temp, postgres
):
    url, hosts = postgres.new_database(), []
    source = command("source", "true", 'every = "0.05s"')
    follower = command("source", "true") + command("next", "true", 'after = "source"')
    try:
        for name, jobs in (("b", follower), ("c", follower), ("a", source)):
            (tmp_path / name).mkdir()
            hosts.append(host := Project(tmp_path / name, temp, forks_commands=True))
            host.database = url
            host.configure('[clocks]\ndb = "4s"\n' + jobs)
            host.serve()
        wait_until(lambda: sql(url, "SELECT count(*) > 8 FROM runs WHERE job = 'source'")[0][0])
        host.cli("pause", "source")
        done = (
            "SELECT NOT EXISTS (SELECT FROM job_triggers)"
            " AND NOT EXISTS (SELECT FROM runs WHERE status = 'running')"
        )
        wait_until(lambda: sql(url, done)[0][0], 60)
    finally:
        for host in hosts:
            host.close()
    successes = sql(url, "SELECT id FROM runs WHERE job = 'source' AND success ORDER BY id")
    after = "SELECT (options->>'after_run')::int FROM runs WHERE job = 'next' ORDER BY id"
    assert sql(url, after) == successes


def test_a_run_by_hand_stands_for_what_is_owed_and_a_taken_trigger_starts_nothing(project):

    path = project.configure(command("a", "true") + command("next", NOTES, 'after = "a"'))
    project.cli("run", "a")
    project.cli("run", "next", "--param", "only=some")
    assert rows(project, "SELECT job, run_id FROM job_triggers") == [("next", 1)]
    project.cli("run", "next")
    assert rows(project, "SELECT * FROM job_triggers") == []
    late = NewRun("next", "command", {}, ScheduledStart(None, trigger=Trigger("a", 1)))
    with pytest.raises(NotStarted, match="already"), connect(load_config(path), write=True) as db:
        open_run(db, 1, late, 0)


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ({"a": ["a"]}, '"a" runs after "a"'),
        ({"a": ["c"], "b": ["a"], "c": ["b"]}, '"a" runs after "c" runs after "b" runs after "a"'),
        ({"germany": [], "visa": ["germny"]}, 'no job "germny".*germany'),
    ],
)
def test_a_cycle_or_an_unknown_job_is_refused(after, message):
    with pytest.raises(ConfigError, match=message):
        check_order(after)


def test_check_refuses_a_cycle(project):
    project.configure(command("a", "true", 'after = "b"') + command("b", "true", 'after = "a"'))
    result = project.cli("check")
    assert (result.returncode, "cycle" in result.stderr) == (2, True)


def test_a_plug_ins_own_keys_after_and_min_success_stay_its_own():
    class Own(JobSettings, frozen=True, kw_only=True):
        after: str = ""
        min_success: int = 3

    assert Schedule(Own(kind="own", after="2024-01-01")).describe() is None
    assert Own(kind="own")._min_success() == 0.5
    assert JobSettings(kind="command", min_success=0.9)._min_success() == 0.9


def test_triggers_do_not_starve_a_turn_that_is_due():
    schedule = Schedule(JobSettings(kind="command", every=60, after="a"))
    state = JobState(last_full_run=(7, 1000), trigger=Trigger("a", 8))
    assert schedule.next_run(state, Now(1010, 10)).start.trigger == Trigger("a", 8)
    assert schedule.next_run(state, Now(1070, 70)).start.key == "after:7"


def test_no_wait_prints_the_id_and_params_arrive_as_text_but_secrets_are_not_stored(project):
    script = "printenv STEPCLOCK_PARAM_MY_CITY STEPCLOCK_PARAM_TOKEN | tee got; exec sleep 600"
    project.configure(command("slow", script))
    alone = project.cli("run", "slow", "--no-wait")
    assert (alone.returncode, "stepclock serve" in alone.stderr) == (1, True)
    project.serve()
    for bad in ("city", "=x", "a b=c"):
        assert project.cli("run", "slow", "--param", bad).returncode == 2
    params = ("--param", "my-city=$(id) a=b", "--param", "token=hunter22")
    assert project.cli("run", "slow", "--no-wait", *params).stdout == "1\n"
    wait_until(lambda: "***" in project.log())
    wait_until(lambda: (project.path / "got").read_text() == "$(id) a=b\nhunter22\n")
    assert "already running" in project.json("run", "slow", "--no-wait")["error"]
    [(status, options)] = rows(project, "SELECT status, options FROM runs")
    stored = {"params": {"my-city": "$(id) a=b", "token": "***"}}
    assert (status, json.loads(options), "hunter22" in project.log()) == ("running", stored, False)
