"""The snapshot is a stored format, which other releases read and write."""

import json
import os
import socket

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux.identity import identify, pid_space
from supervisor.records import to_json
from supervisor.service.monitoring.snapshot import VERSION, read_snapshot
from tests.helpers import ROOT
from tests.postgres import sql
from tests.service.test_serve import command
from tests.store.history import past_the_guards

RELEASED = ROOT / "tests/release/released/live"


def holds(new, old):
    """Whether `new` has all that `old` has, at any depth."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_the_released_form_is_read_whole():
    for name in ("status.json", "run_owners.snapshot"):
        text = (RELEASED / name).read_text()
        snapshot = read_snapshot(text)
        assert snapshot.version == 1
        assert holds(json.loads(to_json(snapshot)), json.loads(text))


def test_status_shows_a_running_supervisor_of_the_release_and_asks_for_its_restart(project):
    project.configure("")
    (project.path / "state").mkdir()
    me, now = identify(os.getpid()), uptime()
    pulse = json.loads((RELEASED / "pulse").read_text())
    pulse |= {**me._asdict(), "pid_space": pid_space(), "turned": now + 100, "wrote": now + 100}
    snapshot = json.loads((RELEASED / "status.json").read_text()) | {"identity": me, "at": now}
    project.write("state/pulse", json.dumps(pulse))
    project.write("state/status.json", json.dumps(snapshot))
    status = project.json("status")
    assert (status["verdict"], [run["job"] for run in status["live"]]) == ("degraded", ["long"])
    assert '"broken" failed in run 3' in status["reasons"][0]
    assert "restart it" in status["notes"][0]


def test_hosts_of_other_releases_share_a_database(project, postgres):
    project.database = postgres.new_database()
    project.configure(command("a", "true"))
    released = (RELEASED / "run_owners.snapshot").read_text()
    later = json.loads(released) | {"version": VERSION + 1, "host": "web-2", "more": {"new": 1}}
    for _ in range(3):
        project.cli("pause", "a")
    with past_the_guards(project) as database:
        for owner, snapshot in enumerate((released, json.dumps(later), '{"host": 7}'), 1):
            database.execute(
                "UPDATE run_owners SET snapshot = %s, ended_at = NULL, pid_space = 'far/1', "
                "seen_at = now() + '1 h', lease_until = now() + '1 h' WHERE id = %s",
                [snapshot, owner],
            )
    project.serve()
    assert [other["host"] for other, _ in project.snapshot()["hosts"]] == ["web-1", "web-2"]
    status = project.json("status")
    assert {host["host"] for host in status["hosts"]} == {socket.gethostname(), "web-1", "web-2"}
    # What the release reads of another host's snapshot is all still there.
    [(ours,)] = sql(project.database, "SELECT snapshot FROM run_owners WHERE id = 4")
    assert json.loads(released).keys() <= json.loads(ours).keys()
