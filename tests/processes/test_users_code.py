"""The guarantees hold for a user's module, from its first import."""

import json
import os
import subprocess
import sys

import pytest

JOB = '''
import asyncio, json, pathlib, sys
from supervisor import Job, JobSettings, Need, Outcome, Task

class Tasks(Job[JobSettings]):
    """Makes the calls in tasks.json, each as an item: one by one, or all at once."""

    settings_type = JobSettings

    async def run(self, run):
        together, tasks = json.loads(pathlib.Path("tasks.json").read_text())
        calls = [self.call(run, str(n), **task) for n, task in enumerate(tasks)]
        for some in [calls] if together else [[call] for call in calls]:
            await asyncio.gather(*some)

    async def call(self, run, name, need={}, timeout=60, args=(), **fields):
        async with run.item(name) as item:
            task = Task(name="call", need=Need(**need), timeout=timeout, args=tuple(args), **fields)
            try:
                await item.finish(Outcome.OK, json.dumps(await item.call(task), default=str))
            except LookupError as error:
                await item.finish(Outcome.OK, json.dumps([error.type_name, error.code]))
'''
# Each module notes which process imported it.
HEAD = """
import os, pathlib, subprocess, sys, tempfile, threading, time
import supervisor
with open("imports", "a") as file:
    print(__name__, os.getpid(), file=file)
"""


class Site:
    """A plug-in's job, whose tasks are in loose modules that belong to no plug-in."""

    def __init__(self, project):
        self.project = project
        project.plug_in(entry="tasks = tasks_job:Tasks")
        project.write("site/tasks_job.py", JOB)
        project.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.configure()

    def configure(self, head=""):
        self.project.configure(f'{head}\n[jobs.work]\nkind = "tasks"\n')

    def module(self, name, text):
        return self.project.write(f"site/{name}.py", HEAD + text)

    def run(self, *tasks, together=False):
        tasks = [{"target": task} if isinstance(task, str) else task for task in tasks]
        self.project.write("tasks.json", json.dumps([together, tasks]))
        return sorted(self.project.json("run", "work")["items"], key=lambda i: int(i["name"]))

    def values(self, *tasks, **options):
        items = self.run(*tasks, **options)
        assert [item["detail"] for item in items if item["outcome"] != "ok"] == []
        return [json.loads(item["detail"]) for item in items]

    def imports(self, module):
        lines = (self.project.path / "imports").read_text().splitlines()
        return [int(pid) for name, pid in map(str.split, lines) if name == module]


@pytest.fixture
def site(project):
    return Site(project)


def test_a_module_that_misbehaves_at_import_costs_only_its_own_task(site):
    site.configure("[limits]\nchildren = 1")
    site.module("hangs", "time.sleep(600)")
    site.module("exits", "sys.exit(3)")
    site.module("raises", "1 / 0")
    site.module(
        "threads",
        "threading.Thread(target=time.sleep, args=[600]).start()\nf = threading.active_count",
    )
    site.module("wave", "time.sleep(600)")
    keeper_threads = {"target": "builtins:eval", "args": [KEEPER_THREADS]}
    first, hangs, exits, raises, threads, shadow, counted, last = site.run(
        "os:getppid",
        {"target": "hangs:f", "timeout": 1},
        "exits:f",
        "raises:f",
        "threads:f",
        {"target": "wave:f", "timeout": 1},  # not the standard library's
        keeper_threads,
        "os:getppid",
    )
    assert (hangs["outcome"], hangs["step"]) == ("timed_out", "import hangs")
    assert (shadow["outcome"], shadow["step"]) == ("timed_out", "import wave")
    assert 'hangs.py", line 6 in <module>' in hangs["stack"]
    assert (exits["outcome"], exits["step"]) == ("failed", "import exits")
    assert "sys.exit(3)" in exits["detail"]
    assert 'exits.py", line 6' in exits["stack"]
    assert len(site.imports("exits")) == 1
    assert (raises["outcome"], raises["step"]) == ("failed", "import raises")
    assert (threads["detail"], counted["detail"]) == ("2", "1")
    assert first["detail"] == last["detail"]  # One keeper saw it all through.
    assert site.project.leftovers() == []


KEEPER_THREADS = "len((os := __import__('os')).listdir(f'/proc/{os.getppid()}/task'))"
HEAVY = """
import logging, signal
logging.basicConfig(filename="own.log")
calls = []

def fresh():
    calls.append(1)
    pathlib.Path(tempfile.gettempdir(), "litter").touch(exist_ok=False)
    return [len(calls), os.getpid(), tempfile.gettempdir()]

def fails():
    raise ValueError

def fills_its_allowance():
    return subprocess.run(["sleep", "0.5"]).returncode

def leaves_a_daemon():
    subprocess.run(["setsid", "-f", "sh", "-c", "echo $$ > pid; mv pid daemon; exec sleep 600"])
    while not os.path.exists("daemon"):
        time.sleep(0.01)

def daemon_lives():
    return os.path.exists(f"/proc/{int(open('daemon').read())}")

def crashes():
    os.kill(os.getpid(), signal.SIGSEGV)

def hangs():
    signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.1), open("had-grace", "w"), os._exit(1)))
    with supervisor.step("stall", 0.2):
        time.sleep(600)
"""


def test_one_import_serves_many_tasks_and_each_has_a_fresh_process(site):
    site.module("heavy", HEAVY)
    items = site.run(
        *["heavy:fresh"] * 5, "heavy:fails", "heavy:fills_its_allowance", "heavy:fresh"
    )
    assert [item["outcome"] for item in items] == ["ok"] * 5 + ["failed", "ok", "ok"]
    counts, pids, folders = zip(*(json.loads(i["detail"]) for i in items[:5]), strict=True)
    assert (set(counts), len(set(pids)), len(set(folders))) == ({1}, 5, 5)
    assert len(site.imports("heavy")) == 1
    assert site.project.leftovers() == []


def test_a_fork_of_a_template_is_contained_like_any_child(site):
    site.configure('[clocks]\ngrace = "2s"')
    site.module("heavy", HEAVY)
    targets = ["heavy:leaves_a_daemon", "heavy:daemon_lives", "heavy:crashes", "heavy:hangs"]
    left, lives, crashed, hung = site.run(*targets)
    assert (left["outcome"], lives["detail"]) == ("ok", "false")
    assert "killed by SIGSEGV" in crashed["detail"]
    assert (hung["outcome"], hung["step"]) == ("timed_out", "stall")
    assert " in hangs" in hung["stack"]
    assert (site.project.path / "had-grace").exists()
    assert site.project.leftovers() == []


def test_a_template_has_its_own_place_under_the_caps(site):
    site.configure("[limits]\nchildren = 3\nprocesses = 8")
    site.module("two", TWO_FUNCTIONS)
    task = {"target": "two:browses", "need": {"processes": 4}}
    whole_cap = {"target": "two:forks", "need": {"processes": 8}, "args": [7]}
    *spans, _ = site.values(task, task, task, whole_cap, together=True)
    assert max(sum(a <= began < b for a, b in spans) for began, _ in spans) == 1


def test_what_an_import_opens_is_never_shared_between_tasks(site):
    site.module(
        "opens", "file = open(__file__, 'rb', 0)\ndef f(): return len(file.read(6)), file.tell()"
    )
    assert site.values("opens:f", "opens:f") == [[6, 6], [6, 6]]
    assert "an import left an open file" in site.project.log()


def test_edited_code_is_in_force_at_the_next_run_and_is_no_upgrade(site):
    path = site.module("edited", "def f(): return 'one'")
    stamp = path.stat()
    site.project.serve()
    tasks = ["edited:f", {"target": "edited:f", "reuse": 9}]
    assert site.values(*tasks) == ["one", "one"]
    assert list(path.parent.glob("__pycache__/edited.*"))
    site.module("edited", "def f(): return 'two'")
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # as if in the same second
    assert site.values(*tasks) == ["two", "two"]
    assert site.project.json("status")["verdict"] == "healthy"


TWO_FUNCTIONS = """
def plain():
    return os.getpid()

def forks(count=4):
    for process in [subprocess.Popen(["sleep", "0.5"]) for _ in range(count)]:
        process.wait()

def browses():
    began = time.monotonic()
    time.sleep(0.2)
    return began, time.monotonic()
"""


def test_functions_of_one_module_each_have_their_own_allowance(site):
    site.configure("[limits]\nchildren = 3\nbrowsers = 1")
    site.module("two", TWO_FUNCTIONS)
    plain = {"target": "two:plain", "reuse": 9}
    forks = {"target": "two:forks", "reuse": 9, "need": {"processes": 32, "threads": 32}}
    browses = {"target": "two:browses", "reuse": 9, "need": {"browser": True}}
    first, _, again = site.values(plain, forks, plain)
    assert first == again
    spans = site.values(*[plain] * 3, *[browses] * 4, together=True)[3:]
    assert max(sum(a <= began < b for a, b in spans) for began, _ in spans) == 1


def test_a_plug_in_that_starts_playwright_is_told_what_it_needs(site):
    site.module("page", "from tests.faults import page_spins as f")
    [item] = site.run({"target": "page:f", "args": [60]})
    assert item["outcome"] == "over_limit"
    assert "Need(processes=32, threads=320, browser=True)" in item["detail"]


LEAKS = """
def f():
    threading.Thread(target=time.sleep, args=[600]).start()
    time.sleep(0.02)
    return threading.active_count()
"""


def test_a_warm_child_that_leaks_in_quick_tasks_is_replaced(site):
    site.module("leaks", LEAKS)
    items = site.run(*[{"target": "leaks:f", "reuse": 99}] * 40)
    assert max(int(item["detail"]) for item in items if item["outcome"] == "ok") < 30


OWN_CLASSES = """
class Missing(LookupError):
    def __init__(self, *, code):
        self.code = code

class Price:
    def __str__(self): return 'costs 3'

def raises(): raise Missing(code=7)
def returns(): return Price()
"""


def test_the_supervisor_imports_no_users_module_to_read_a_result(site):
    (site.project.path / "elsewhere").mkdir()
    site.project.write("elsewhere/classes.py", HEAD + OWN_CLASSES)
    site.project.env["PYTHONPATH"] += f":{site.project.path / 'elsewhere'}"
    site.module("beside", OWN_CLASSES)  # part of the plug-in, as in an editable install
    raised, returned, own = site.run("classes:raises", "classes:returns", "beside:returns")
    assert own["detail"] == '"costs 3"'
    assert json.loads(raised["detail"]) == ["classes.Missing", 7]
    assert returned["outcome"] == "failed"
    assert "returned a classes.Price" in returned["detail"]
    assert len(site.imports("classes")) == 1


WARM = """
import asyncio
from supervisor.processes.child.reporting import at_warm_end

async def note():
    await asyncio.sleep(0.2)
    supervisor.log(f"cleaned up {os.getpid()}")

async def tidy():
    at_warm_end(note, 30)
    return os.getpid(), id(asyncio.get_running_loop())

def stuck():
    time.sleep(600)

def untidy():
    at_warm_end(stuck, 0.2)
"""


def test_a_warm_child_keeps_one_event_loop_and_cleans_up_on_a_clock(site):
    site.configure("[limits]\nchildren = 1")
    site.module("warm", WARM)
    site.module("other", WARM)
    tidy, untidy = {"target": "warm:tidy", "reuse": 2}, {"target": "other:untidy", "reuse": 9}
    used_up, again, evicted, _, last = site.values(tidy, tidy, tidy, untidy, tidy)
    assert used_up == again
    log = site.project.log().partition("run succeeded")[0]
    assert [log.count(f"cleaned up {pid}") for pid, _ in (used_up, evicted, last)] == [1, 1, 1]
    assert 'clean-up failed: step "clean-up" timed out' in log
    assert " in stuck" in log
    assert site.project.leftovers() == []


def test_a_keeper_imports_no_users_board(site):
    site.project.plug_in("boards", "mine = my_board:Mine")
    site.module("my_board", "")
    code = "import scrapers.fetch.http, scrapers.fetch.browser.render, scrapers.api"
    subprocess.run(
        [sys.executable, "-c", code], cwd=site.project.path, env=site.project.env, check=True
    )
    assert not (site.project.path / "imports").exists()
