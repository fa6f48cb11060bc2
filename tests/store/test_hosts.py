"""Several supervisors on one PostgreSQL, and a PostgreSQL that misbehaves."""

import json
import os
import signal
from itertools import pairwise

import pytest

from tests.helpers import Project, wait_until
from tests.postgres import Postgres, Relay, connect, sql
from tests.service.test_serve import command

WAITS = {"site": ["waits_for", "go", "ready"]}
SHORT_LEASE = '[clocks]\ndb = "1.5s"\nlease = "5s"\n'


@pytest.fixture
def hosts(tmp_path, temp, postgres):
    url, pair = postgres.new_database(), []
    for name in "ab":
        (tmp_path / name).mkdir()
        pair.append(Project(tmp_path / name, temp, forks_commands=True))
        pair[-1].database = url
    yield pair
    for project in pair:
        project.close()


def statuses(url):
    return [status for (status,) in sql(url, "SELECT status FROM runs ORDER BY id")]


def test_two_that_start_at_once_migrate_safely_and_run_each_slot_once(hosts):
    jobs = command("cron", "true", 'cron = "* * * * * *"') + command(
        "every", "sleep 0.1", 'every = "0.1s"'
    )
    for host in hosts:
        host.configure('[clocks]\ndb = "8s"\n' + jobs)
    services = [host.start("serve") for host in hosts]
    wait_until(lambda: all(host.snapshot() for host in hosts), 60)
    url = hosts[0].database
    wait_until(lambda: sql(url, "SELECT count(*) >= 5 FROM runs WHERE job = 'cron'")[0][0])
    assert {host["pid"] for host in hosts[0].json("status")["hosts"]} == {s.pid for s in services}
    for service in services:
        service.terminate()
    assert [service.wait(60) for service in services] == [0, 0]
    for job in ("cron", "every"):
        runs = sql(
            url, "SELECT slot, started_at, ended_at FROM runs WHERE job = %s ORDER BY id", [job]
        )
        assert len({slot for slot, *_ in runs}) == len(runs)
        assert all(earlier[2] <= later[1] for earlier, later in pairwise(runs))
    assert "ERROR" not in hosts[0].log() + hosts[1].log()


def test_a_migration_that_is_slow_to_load_is_not_taken_for_a_frozen_writer(project, postgres):
    project.database = postgres.new_database()
    project.calls({"site": ["nothing"]}, '[clocks]\ndb = "2s"')
    hook = "lambda event, args: event == 'import' and args[0] == 'alembic' and time.sleep(2.5)"
    project.write("site/sitecustomize.py", f"import sys, time; sys.addaudithook({hook})")
    assert project.json("run", "work").get("status") == "succeeded"


def test_cancel_and_pause_work_from_a_host_that_does_not_own_the_run(hosts):
    owner, other = hosts
    for host in hosts:
        host.calls(WAITS, '[clocks]\ndb = "4s"', every="1ms")
    service = owner.serve()
    owner.ready()
    refused = other.cli("run", "work")
    assert (refused.returncode, f"pid {service.pid}" in refused.stderr) == (1, True)
    wait_until(lambda: [run["id"] for run in other.json("status")["live"]] == [1])
    other.cli("pause", "work")
    assert "asked" in other.cli("cancel", 1).stdout
    wait_until(lambda: owner.snapshot()["jobs"][0]["last"])
    assert owner.snapshot()["jobs"][0]["paused"]
    assert statuses(owner.database) == ["cancelled"]


@pytest.mark.parametrize("with_its_keeper", [False, True])
def test_a_frozen_owner_loses_its_children_first_then_its_run_and_is_fenced(hosts, with_its_keeper):
    frozen, other = hosts
    frozen.calls(
        {"site": ["daemon_then_hangs", 100, "ready"]},
        SHORT_LEASE + command("next", "true"),
        every="1h",
    )
    other.configure(SHORT_LEASE)
    other.serve()
    service = frozen.serve()
    keeper = frozen.keeper_of(frozen.ready())
    service.send_signal(signal.SIGSTOP)
    if with_its_keeper:
        keeper.suspend()
    wait_until(lambda: statuses(frozen.database) == ["interrupted"])
    assert frozen.mark.running("sleep 600") == []
    before = sql(frozen.database, "SELECT * FROM runs, run_items")
    assert "lease" in before[0][4]
    service.send_signal(signal.SIGCONT)
    wait_until(lambda: "joining again" in frozen.log())
    wait_until(lambda: not frozen.snapshot()["live"])
    assert sql(frozen.database, "SELECT * FROM runs, run_items") == before
    wait_until(lambda: frozen.cli("run", "next").returncode == 0)


def test_a_killed_owners_job_is_not_taken_over_while_its_children_still_live(hosts):
    killed, other = hosts
    clocks = '[clocks]\ndb = "2s"\nlease = "200s"\ngrace = "100s"\n'
    deaf = "trap '' TERM; echo $$ >ready; until [ -e go ]; do sleep 0.05; done"
    killed.configure(clocks + command("deaf", deaf))
    other.configure(clocks + command("next", "true"))
    owner = killed.start("run", "deaf")
    killed.ready()
    owner.kill()
    owner.wait(10)
    other.cli("run", "next")
    assert statuses(other.database) == ["running", "succeeded"]
    killed.write("go", "")
    wait_until(lambda: not killed.leftovers())
    other.cli("run", "next")
    assert statuses(other.database)[0] == "interrupted"


@pytest.mark.parametrize("outage", ["restart", "cut", "silence"])
def test_an_outage_shorter_than_the_lease_ends_no_run_and_loses_no_result(project, outage, request):
    server = Postgres() if outage == "restart" else request.getfixturevalue("postgres")
    relay = Relay(server.new_database())
    project.database = relay.url
    calls = {**WAITS, "long": ["waits_for", "go2"]}
    project.calls(calls, '[clocks]\ndb = "2s"\nlease = "60s"')
    try:
        run = project.start("run", "work", "--json")
        child = project.ready()
        {
            "restart": server.stop,
            "cut": relay.cut,
            "silence": lambda: setattr(relay, "silent", True),
        }[outage]()
        project.write("go", "")
        wait_until(lambda: not os.path.exists(f"/proc/{child}"))
        if outage != "cut":
            wait_until(lambda: project.json("status")["verdict"] == "stalled")
        relay.silent = False
        if outage == "restart":
            server.start()
        project.write("go2", "")
        assert json.loads(run.communicate(timeout=60)[0])["counts"] == {"ok": 2}
    finally:
        relay.close()
        if outage == "restart":
            server.close()


def test_a_server_that_is_not_there_is_a_clear_error_without_the_password(project):
    project.database = "postgresql://me:hunter22@127.0.0.1:1/x"
    project.configure(command("a", "true"))
    result = project.cli("run", "a")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    status = project.cli("status")
    assert (status.returncode, "of other hosts the database says" in status.stdout) == (3, True)
    assert "hunter22" not in result.stderr + status.stdout + project.log()


def test_a_sqlite_state_is_copied_whole(project, postgres):
    curate = (
        '[jobs.c]\nkind = "curate"\n[jobs.c.model]\nbase_url = "http://127.0.0.1:1"\nname = "m"'
    )
    calls = {"good": ["nothing"], "hung": ["sleeps", 0.1]}
    project.calls(calls, curate)
    project.cli("run", "work")
    project.cli("terms", "import", "c", project.write("terms.csv", "term\nmilk\nsalt\n"))
    before = [project.json("show", 1), project.json("terms", "status", "c")]
    url = postgres.new_database()
    assert project.cli("database", "copy", url).returncode == 0
    assert "already has rows" in project.cli("database", "copy", url).stderr
    project.database = url
    project.calls(calls, curate)
    assert [project.json("show", 1), project.json("terms", "status", "c")] == before
    assert project.json("run", "work")["id"] == 2


@pytest.mark.parametrize("table", ["runs", "run_items"])
@pytest.mark.slow
def test_a_panels_row_lock_reads_as_a_stall_and_costs_no_other_host_its_lease(hosts, table):
    owner, other = hosts
    owner.calls(WAITS, SHORT_LEASE, every="1h")
    other.configure(SHORT_LEASE + command("next", "true"))
    service = owner.serve()
    other.serve()
    owner.ready()
    with connect(owner.database) as panel:
        wait_until(lambda: panel.execute(f"SELECT FROM {table} FOR UPDATE").rowcount)
        owner.write("go", "")
        wait_until(lambda: owner.json("status")["verdict"] == "stalled")
        service.kill()
        lapsed = "SELECT lease_until + '1 s' < now() FROM run_owners WHERE pid = %s"
        wait_until(lambda: sql(owner.database, lapsed, [service.pid])[0][0])
        assert other.json("run", "next")["status"] == "succeeded"
    wait_until(lambda: statuses(owner.database)[0] == "interrupted")
