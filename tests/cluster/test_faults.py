"""G1 to G3 and G7 on a cluster, while its workers, scheduler and supervisor are killed and frozen.

The tests share one scheduler, one worker and one service, and each leaves them as it found them.
"""

import contextlib
import json
import re
import shutil
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.cluster.hosts import DaskCluster
from tests.helpers import ROOT, Project, kill_together, wait_until

JOBS = """
[jobs.{name}]
kind = "python"
function = "gated:act"
items = "gated:items"
items_per_child = 1
cluster = true
{keys}
"""


class World:
    def __init__(self, folder):
        self.cluster = DaskCluster(folder).start_scheduler()
        self.worker = self.add_worker("one", "--children", "3")
        (folder / "supervisor").mkdir()
        self.project = project = Project(
            folder / "supervisor", Path(tempfile.mkdtemp(prefix="t")), forks_commands=True
        )
        project.plug_in(entry="repeatable = tests.cluster.portable_kind:RepeatableJob")
        shutil.copy(ROOT / "tests/cluster/gated.py", project.path)
        keys = {"once": "", "again": "retries = 1", "brief": 'item_timeout = "2s"'}
        keys["prepared"] = 'setup = "gated:prepare"'
        project.configure(
            self.cluster.section(lease="6s", wait="8s")
            + "".join(JOBS.format(name=name, keys=text) for name, text in keys.items())
            + '[jobs.repeatable]\nkind = "repeatable"\ncluster = true\n'
        )
        self.service = None

    def add_worker(self, name, *flags, path="", **env):
        worker = self.cluster.add_worker(name, *flags)
        worker.env |= env
        worker.env["PYTHONPATH"] = f"{path}:{ROOT}".lstrip(":")
        return worker.launch()

    def heal(self):
        for process in (self.worker.process, self.cluster.scheduler, self.service):
            if process and process.poll() is None:
                process.send_signal(signal.SIGCONT)
        if self.cluster.scheduler.poll() is not None:
            self.cluster.start_scheduler()
        if self.worker.process.poll() is not None:
            self.worker.launch()
        if not self.service or self.service.poll() is not None:
            self.service = self.project.serve()
        wait_until(lambda: self.states() == {"one": "ready"} and not self.report()["fault"], 90)

    def report(self):
        return self.project.snapshot().get("cluster") or {"workers": [], "fault": "no report"}

    def states(self):
        return {worker["name"]: worker["state"] for worker in self.report()["workers"]}

    def waiting(self):
        return sum(run["waiting"] for run in self.project.snapshot()["live"])

    def start(self, job, items):
        params = ["--param", f"folder={self.notes}", "--param", f"items={items}"]
        started = self.project.cli("run", job, "--no-wait", *params)
        assert started.returncode == 0, started.stderr
        return int(started.stdout)

    def calls(self, count=0):
        """The calls so far, once there are `count`."""
        path = self.notes / "calls"
        wait_until(lambda: path.read_text().count("\n") >= count, 60)
        return [json.loads(line) for line in path.read_text().splitlines()]

    def open_gate(self):
        (self.notes / "gate").touch()

    def ended(self, run):
        wait_until(lambda: re.search(rf"run={run} run (?!started)", self.project.log()), 90)
        return self.project.json("show", run)

    def close(self):
        self.project.close()
        self.cluster.close()
        shutil.rmtree(self.project.temp, ignore_errors=True)


@pytest.fixture(scope="module")
def shared_world(tmp_path_factory):
    with contextlib.closing(World(tmp_path_factory.mktemp("cluster"))) as world:
        yield world


@pytest.fixture
def world(shared_world, tmp_path):
    world, world.notes = shared_world, tmp_path
    (tmp_path / "calls").touch()
    world.heal()
    yield world
    world.open_gate()
    for extra in world.cluster.workers[1:]:
        extra.close()
        shutil.rmtree(extra.path)
    del world.cluster.workers[1:]
    said = world.project.stderr(world.service) + world.worker.said()
    assert not re.search(r"Traceback(?!.*\n.*/gated\.py)", said)  # but for the user's own


def alive(calls):
    found = []
    for pid in (pid for call in calls for pid in call["pids"]):
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [pid] if psutil.Process(pid).status() != "zombie" else []
    return found


def outcomes(run):
    return {item["name"]: item["outcome"] for item in run["items"]}


def test_a_hang_on_a_worker_is_killed_and_comes_back_with_its_step_lines_and_stack(world):
    run = world.ended(world.start("brief", "a"))
    [item] = run["items"]
    assert (item["outcome"], item["step"], item["worker"]) == ("timed_out", "at the gate", "one")
    assert "gated.py" in item["stack"] and "in act" in item["stack"]
    [step] = [step for step in item["steps"] if step["name"] == "at the gate"]
    assert step["seconds"] > 0 and 0 < step["start"] < run["seconds"]
    assert "working on a" in world.project.log()
    assert set(world.calls(1)[0]["pids"]).isdisjoint(p.pid for p in world.project.mark.alive())
    assert world.worker.work_left() == []


def test_a_workers_cap_holds_across_runs_and_a_cancel_reaches_it(world):
    first, second = world.start("once", "a b c"), world.start("again", "d e")
    wait_until(lambda: world.waiting() == 2 and len(world.calls()) >= 3)
    assert len(world.calls()) == 3
    for run in (second, first):
        assert world.project.cli("cancel", run).returncode == 0
        assert world.ended(run)["status"] == "cancelled"
    assert alive(world.calls()) == [] and world.worker.work_left() == []


def test_a_killed_workers_items_are_done_again_only_where_that_is_allowed(world):
    runs = {job: world.start(job, job) for job in ("once", "again", "repeatable")}
    first = world.calls(3)
    world.worker.process.kill()
    wait_until(lambda: world.worker.leftovers() == [])
    world.open_gate()
    world.worker.process.wait(10)
    world.worker.launch()
    ended = {job: world.ended(run) for job, run in runs.items()}
    assert {job: outcomes(run)[job] for job, run in ended.items()} == {
        "once": "host_error",
        "again": "ok",
        "repeatable": "ok",
    }
    [lost] = ended["once"]["items"]
    assert 'worker "one" was lost' in lost["detail"] and lost["step"] == "at the gate"
    assert sorted(call["item"] for call in world.calls()[len(first) :]) == ["again", "repeatable"]
    exported = world.project.cli("results", "export", "again").stdout.splitlines()
    assert [row["value"] for row in map(json.loads, exported) if row["item"] == "again"] == [
        "AGAIN"
    ]


def test_a_worker_that_died_with_its_keepers_sweeps_up_at_its_next_start(world):
    run, calls = world.start("once", "a"), world.calls(1)
    kill_together(psutil.Process(world.worker.process.pid), *world.worker.mark.keepers())
    world.worker.process.wait(10)
    assert alive(calls)
    world.worker.launch().wait_to_join()
    assert alive(calls) == [] and world.worker.work_left() == []
    assert outcomes(world.ended(run)) == {"a": "host_error"}


def test_a_frozen_workers_keepers_end_its_tasks_before_another_worker_repeats_them(world):
    run, calls = world.start("again", "a"), world.calls(1)
    world.add_worker("two", "--children", "1")
    wait_until(lambda: world.states().get("two") == "ready", 60)
    world.worker.process.send_signal(signal.SIGSTOP)
    # Dask still lists the frozen worker, and may give it this one.
    other = world.start("once", "b")
    wait_until(lambda: alive(calls) == [])
    assert world.states()["one"] == "silent"
    world.open_gate()
    for ended in (world.ended(run), world.ended(other)):
        assert [(item["outcome"], item["worker"]) for item in ended["items"]] == [("ok", "two")]
    assert [call["overlaps"] for call in world.calls()] == [False] * 3


@pytest.mark.slow
def test_a_cancel_that_a_frozen_worker_cannot_confirm_says_so(world):
    run, calls = world.start("once", "a"), world.calls(1)
    world.worker.process.send_signal(signal.SIGSTOP)
    world.project.cli("cancel", run)
    assert world.ended(run)["status"] == "cancelled"
    assert f'run={run} item="a" worker "one" has not confirmed the kill' in world.project.log()
    wait_until(lambda: alive(calls) == [])


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_worker_ends_the_tasks_of_a_supervisor_that_has_gone(world, number):
    run, calls = world.start("once", "a"), world.calls(1)
    world.service.send_signal(number)
    wait_until(lambda: alive(calls) == [] and world.worker.work_left() == [])
    if number == signal.SIGKILL:
        world.service.wait(10)
    world.heal()
    ended = world.ended(run)
    if number == signal.SIGKILL:
        assert ended["status"] == "interrupted"
    else:
        assert outcomes(ended) == {"a": "host_error"} and not ended["success"]
        assert "the function may have run" in ended["items"][0]["detail"]
    assert len(world.calls()) == 1


def test_running_work_outlasts_the_scheduler_and_new_work_is_a_host_error(world):
    run = world.start("once", "a")
    world.calls(1)
    world.cluster.kill_scheduler()
    wait_until(lambda: f"scheduler at {world.cluster.address} is away" in str(world.report()))
    status = world.project.json("status")
    assert status["verdict"] != "healthy" and "is away" in " ".join(status["reasons"])
    [item] = world.ended(world.start("repeatable", "b"))["items"]
    assert item["outcome"] == "host_error" and "is away" in item["detail"]
    world.open_gate()
    assert outcomes(world.ended(run)) == {"a": "ok"}
    world.heal()
    assert outcomes(world.ended(world.start("once", "c"))) == {"c": "ok"}
    assert [call["item"] for call in world.calls()] == ["a", "c"]


@pytest.mark.parametrize("job", ["repeatable", "again", "prepared"])
def test_a_worker_that_fails_every_task_costs_the_run_no_item_and_is_named(world, job):
    world.add_worker("sick", "--children", "3", NO_ROUTE="1")
    wait_until(lambda: world.states().get("sick") == "ready", 60)
    run = world.start(job, " ".join("abcdefgh"))
    wait_until(lambda: re.search(f'run={run} .*worker "sick" is passed over', world.project.log()))
    waiting = 5 if job == "repeatable" else 3  # A `python` job takes up no more than fit.
    wait_until(lambda: world.waiting() == waiting and len(world.calls()) == 3)
    world.open_gate()
    assert [(i["outcome"], i["worker"]) for i in world.ended(run)["items"]] == [("ok", "one")] * 8
    wait_until(lambda: world.states() == {"one": "ready", "sick": "failing"})
    status = world.project.json("status")
    assert status["verdict"] == "degraded"
    assert re.search(f"worker sick is failing: .*logs --run {run}`", " ".join(status["reasons"]))
    logged = world.project.cli("logs", "--run", run).stdout
    assert ("No space left" if job == "prepared" else "no route to any host") in logged


def test_a_ticket_that_dask_repeats_runs_nothing(world):
    from distributed import Client

    world.add_worker("two", "--children", "3")
    wait_until(lambda: world.states().get("two") == "ready", 60)
    run = world.start("once", "a")
    world.calls(1)
    with Client(world.cluster.address, set_as_default=False) as client:
        [(address, [key])] = [held for held in client.processing().items() if held[1]]
        # As when a worker's heartbeats stop reaching the scheduler, but its link lasts.
        client.sync(client.scheduler.unregister, address=address, stimulus_id="test")
        wait_until(lambda: times_placed(client, key) == 2 and not any(client.processing().values()))
    world.open_gate()
    assert outcomes(world.ended(run)) == {"a": "ok"}
    assert len(world.calls()) == 1


def times_placed(client, key):
    story = client.sync(client.scheduler.get_story, keys_or_stimuli=[key])
    return sum(its == key and state == "processing" for its, _, state, *_ in story)


def test_a_worker_of_another_build_is_refused_by_the_modules_name(world, tmp_path):
    shutil.copytree(ROOT / "curation", tmp_path / "other/curation")
    with (tmp_path / "other/curation/job.py").open("a") as module:
        module.write("# edited\n")
    other = world.add_worker("other", path=tmp_path / "other")
    wait_until(lambda: world.states().get("other") == "refused", 60)
    assert "module curation.job differs" in str(world.report())
    wait_until(lambda: "module curation.job differs" in other.said())
    world.open_gate()
    run = world.ended(world.start("once", "a b c d"))
    assert {(item["outcome"], item["worker"]) for item in run["items"]} == {("ok", "one")}


def test_a_worker_that_is_told_to_stop_finishes_its_tasks_and_leaves_nothing(world):
    run = world.start("once", "a")
    world.calls(1)
    world.worker.process.terminate()
    wait_until(lambda: world.states() == {"one": "refused"})
    world.open_gate()
    assert outcomes(world.ended(run)) == {"a": "ok"}
    assert world.worker.process.wait(30) == 0 and world.worker.leftovers() == []
