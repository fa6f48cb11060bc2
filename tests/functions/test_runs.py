"""`python` jobs with no browser, through the installed command."""

import json

import pytest

from supervisor import InputError, connect, load_config, load_job
from supervisor.store.queries import history, results
from tests.helpers import wait_until

WORK = """
import asyncio, os, pathlib, sys, time
from supervisor import log, step

def note(name, text=""):
    with open(name, "a") as file:
        print(os.getpid(), text, file=file)

note("imports")

class Refused(Exception):
    pass

async def connect(params):
    note("setups")
    yield {"loop": asyncio.get_running_loop(), "greeting": params.get("greeting")}
    note("clean-ups")

async def stall():
    await asyncio.Event().wait()

async def ask(item, state, files):
    name = item["name"]
    assert state["loop"] is asyncio.get_running_loop()
    note("calls", name)
    async with step("think"):
        if name == "hangs" and not os.path.exists("mended"):
            await stall()
        if name == "raises" or name == "flaky" and open("calls").read().count("flaky") == 1:
            raise Refused("not today")
    if name == "exits":
        sys.exit(0)
    if name == "keeps":
        (files / "shot.txt").write_text("kept")
        log("wrote it")
    odd = {"set": {1}, "huge": "x" * 2_000_000, "secret": os.environ["SHOP_TOKEN"]}
    return odd.get(name, {"n": item["n"], "said": state["greeting"], "version": 1})
"""
NAMES = ["hangs", "raises", "flaky", "plain", "exits", "set", "huge", "secret", "keeps"]


def job(name, function, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join([f"[jobs.{name}]", 'kind = "python"', f'function = "{function}"', *lines, ""])


def lines(project, name):
    path = project.path / name
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def by_name(run):
    return {item["name"]: item for item in run["items"]}


def stored(project, name):
    with connect(load_config(project.path / "stepclock.toml")) as connection:
        return {r.item: r for r in results.result_page(connection, name, limit=10_000)[0]}


def test_each_item_has_its_own_ending_and_a_redo_runs_the_edited_code(project):
    project.write("work.py", WORK)
    project.write("t.csv", "n,name\n" + "".join(f"{n},{name}\n" for n, name in enumerate(NAMES)))
    keys = {"items": "t.csv", "setup": "work:connect", "item_timeout": "1s", "retries": 1}
    text = job("w", "work:ask", **keys, concurrency=1, min_success="10%")
    project.configure(text + 'env.SHOP_TOKEN = "hunter2-hunter2"\n')
    service = project.serve()

    run = project.json("run", "w", "--param", "greeting=hi")
    items = by_name(run)
    assert (run["status"], run["counts"]) == ("partial", {"ok": 4, "failed": 4, "timed_out": 1})
    assert items["hangs"]["step"] == items["raises"]["step"] == "think"
    assert "in stall" in items["hangs"]["stack"]
    assert items["raises"]["detail"] == "work.Refused: not today (attempt 2)"
    assert 'raise Refused("not today")' in items["raises"]["stack"]
    assert "sys.exit(0)" in items["exits"]["detail"]
    assert "type set" in items["set"]["detail"] and "limit is" in items["huge"]["detail"]
    assert 'item="keeps" wrote it' in project.log()
    assert 'item="secret" its value holds a secret' in project.log()
    assert (project.path / "state/files/w/1/keeps/shot.txt").read_text() == "kept"
    assert not (project.path / "state/files/w/1/plain").exists()

    calls = [name for _, name in lines(project, "calls")]
    assert [calls.count(name) for name in NAMES] == [2, 2, 2, 1, 2, 1, 1, 1, 1]
    assert calls[:3] == NAMES[:3], "an item that backs off leaves its place to the next"
    callers = {pid for pid, _ in lines(project, "calls")}
    importers = [pid for [pid] in lines(project, "imports")]
    assert sorted(importers) == sorted(callers) == sorted(p for [p] in lines(project, "setups"))
    assert len(importers) <= 3, "only a kill costs a new child"

    exported = project.cli("results", "export", "w").stdout
    values = {row["item"]: row for row in map(json.loads, exported.splitlines())}
    assert values.keys() == {"flaky", "plain", "secret", "keeps"}
    assert values["plain"]["value"] == {"n": "3", "said": "hi", "version": 1}
    assert (values["plain"]["run"], values["secret"]["value"]) == (1, "***")

    project.write("mended", "")
    project.write("work.py", WORK.replace('"version": 1', '"version": 2'))
    before = len(lines(project, "clean-ups"))
    redo = project.json("run", "w", "--failed")
    assert list(by_name(redo)) == ["hangs", "raises", "exits", "set", "huge"]
    assert len(lines(project, "clean-ups")) == before + 1

    project.write("work.py", WORK.replace('name == "raises"', 'name == "plain"'))
    assert project.json("run", "w", "--only", "PLAIN")["counts"] == {"failed": 1}
    latest = stored(project, "w")
    assert (latest["hangs"].value["version"], latest["hangs"].run) == (2, 2)
    assert (latest["plain"].run, latest["plain"].last_outcome) == (1, "failed")

    loaded = load_job(load_config(project.path / "stepclock.toml"), "w")
    with connect(loaded.config) as connection:
        rows, after = loaded.rows(connection, 0)
    assert after is None
    assert {row[loaded.row_key]: row.get("n") for row in rows}["plain"] == "3"
    assert loaded.dry_run({"failed": True}).split("\n")[:-1] == [
        *("raises", "plain", "exits", "set", "huge")
    ]
    with pytest.raises(InputError, match='did you mean "plain"'):
        loaded.dry_run({"only": ["plian"]})
    service.terminate()
    service.wait(30)
    assert not project.leftovers()


COUNTING = """
import os, time

def numbers():
    yield from range(6000)

def double(item):
    with open("calls", "a") as file:
        print(item, file=file)
    if item == 30 and not os.path.exists("go"):
        open("ready", "w").write(str(os.getpid()))
        time.sleep(600)
    if item % 100 == 7:
        raise ValueError(item)
    return item * 2
"""


def test_an_interrupted_run_goes_on_from_where_it_was(any_project):
    project = any_project
    project.write("work.py", COUNTING)
    project.configure(job("w", "work:double", items="work:numbers", concurrency=1, resume=True))
    first = project.start("run", "w", "-q")
    project.ready()
    wait_until(lambda: len(stored(project, "w")) == 29)
    wait_until(lambda: [r["total"] for r in project.snapshot().get("live", [])] == [6000])
    first.kill()
    first.wait(10)
    wait_until(lambda: not project.leftovers())
    project.write("go", "")
    project.write("work.py", COUNTING.replace("range(6000)", "range(120)"))

    run = project.json("run", "w")
    assert list(by_name(run)) == ["7", *map(str, range(30, 120))]
    assert (run["counts"], run["success"]) == ({"ok": 89, "failed": 2}, True)
    expected = {str(n): 2 * n for n in range(120) if n % 100 != 7}
    assert {name: result.value for name, result in stored(project, "w").items()} == expected
    with connect(load_config(project.path / "stepclock.toml")) as connection:
        paged, after = [], 0
        while after is not None:
            page, after = results.result_page(connection, "w", after, limit=7)
            paged += [result.item for result in page]
        assert sorted(paged) == sorted(expected)
        counts, marked = history.summary(connection, 1).counts, history.count_items(connection, 1)
    assert counts == marked == {"ok": 29, "failed": 1, "skipped": 5970}


BROKEN = {
    "hangs": "import time\ntime.sleep(600)\n",
    "exits": "import sys\nsys.exit(3)\n",
    "work": """
import atexit, concurrent.futures, sys, time
def numbers(): return range(100)
def half_a_list():
    yield 1
    raise OSError("the list broke off")
def down(item): raise ConnectionError("the site is down")
def login():
    print("logging in")
    time.sleep(600)
def main():
    out = open("out", "w")
    atexit.register(out.write, "and exit")
    concurrent.futures.ThreadPoolExecutor().submit(lambda: time.sleep(0.2) or out.write("thread "))
    sys.modules[__name__].out = out
    sys.exit(0)
def wrong(url): pass
""",
}


def test_code_that_cannot_work_stops_its_run_and_is_named(project):
    for name, text in BROKEN.items():
        project.write(f"{name}.py", text)
    many = {"items": "work:numbers", "concurrency": 1}
    project.configure(
        job("hangs", "hangs:f", **many, setup_timeout="1s", retries=2)
        + job("login", "work:down", **many, setup="work:login", setup_timeout="2s")
        + job("down", "work:down", **many, stop_after_failures=5)
        + job("half", "work:down", items="work:half_a_list")
        + job("main", "work:main")
        + job("exits", "exits:f")
        + job("wrong", "work:wrong", **many)
    )
    project.env.pop("PYTHONUNBUFFERED", None)
    project.serve()
    started = {
        n: project.start("run", n, "--json") for n in ("hangs", "login", "down", "half", "main")
    }
    runs = {
        name: json.loads(process.communicate(timeout=60)[0]) for name, process in started.items()
    }

    for name, step, frame in (("hangs", "import", "hangs.py"), ("login", "setup", "in login")):
        run = runs[name]
        assert (run["status"], run["counts"]) == ("failed", {"timed_out": 1, "skipped": 99})
        assert f'could not start: step "{step}" timed out' in run["reason"]
        assert frame in run["items"][0]["stack"]
    assert runs["down"]["counts"] == {"failed": 5, "skipped": 95}
    assert "5 failures in a row; the last: ConnectionError" in runs["down"]["reason"]
    assert (runs["half"]["status"], runs["half"]["counts"]) == ("failed", {})
    assert "the list broke off" in runs["half"]["reason"]
    assert (runs["main"]["status"], list(by_name(runs["main"]))) == ("succeeded", ["main"])
    assert (project.path / "out").read_text() == "thread and exit"
    assert "logging in" in project.log()

    config = load_config(project.path / "stepclock.toml")
    for name, message in {
        "hangs": r'step "import" timed out .*hangs.py, line 2\)',
        "exits": r"sys.exit\(3\) .*exits.py, line 2",
    }.items():
        with pytest.raises(InputError, match=message):
            load_job(config, name).check()
    [finding] = load_job(config, "wrong").diagnose()
    assert not finding.ok and "needs the argument `url`" in finding.detail
