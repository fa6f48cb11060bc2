"""A real copy of stepclock and a plug-in, changed on disk while a supervisor runs them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, wait_until

CHANGED = "the installed code has changed since the supervisor started"
JOB = """
import asyncio, contextlib, importlib, os, pathlib
from supervisor import Job, JobSettings, Outcome, Task

class ShopSettings(JobSettings, frozen=True, kw_only=True):
    task: str
    warm_up: str | None = None
    imports: str | None = None

class Shop(Job[ShopSettings]):
    settings_type = ShopSettings

    async def run(self, run):
        if self.settings.warm_up:
            await run.call(Task(target=self.settings.warm_up, name="warm-up", timeout=60))
        pathlib.Path("ready").write_text("1")
        while not os.path.exists("go"):
            await asyncio.sleep(0.02)
        if self.settings.imports:
            with contextlib.suppress(Exception):
                importlib.import_module(self.settings.imports).mark()
        async with run.item("price") as item:
            value = await item.call(Task(target=self.settings.task, name="price", timeout=60))
            await item.finish(Outcome.OK, f"stored {value}")
"""
PRICES = """
import pathlib

def price():
    return "old"

def mark():
    pathlib.Path("ran-" + "old").touch()
"""
TASKS = """
def lazy():
    from shop import prices
    return prices.price()

def careless():
    try:
        return lazy()
    except Exception:
        return "nothing"
"""
CARELESS_IMPORT = """
try:
    from shop.prices import price
except Exception:
    def price():
        open("ran-without-prices", "w")
"""


@pytest.fixture
def site(project):
    """The folder that stepclock and the plug-in are both imported from."""
    project.plug_in(entry="shop = shop.job:Shop")
    site = project.path / "site"
    shutil.copytree(ROOT / "supervisor", site / "supervisor")
    (site / "shop").mkdir()
    modules = {"__init__": "", "job": JOB, "prices": PRICES, "tasks": TASKS}
    for name, text in {**modules, "careless": CARELESS_IMPORT}.items():
        (site / f"shop/{name}.py").write_text(text)
    (site / "beside.py").write_text(PRICES)
    (site / "sample-1.dist-info/RECORD").write_text("shop/job.py,,\nbeside.py,,\n")
    return site


def edit(path, old='"old"', new='"new"'):
    """In place, and with the size and time that it had: the least that an upgrade can show."""
    before, text = path.stat(), path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for cached in path.parent.glob(f"__pycache__/{path.stem}.*"):
        cached.unlink()


def reinstall(path, addition=""):
    """As pip does it."""
    text = path.read_text()
    path.unlink()
    path.write_text(text + addition)


def swap_two_fields(site):
    fields = ["    processes: int\n", "    threads: int\n"]
    edit(site / "supervisor/processes/protocol/messages.py", "".join(fields), "".join(fields[::-1]))


def run_across(project, upgrade, **settings):
    """Upgrade in the middle of a run under `serve`. Returns the run's one item."""
    keys = "".join(f'{key} = "{value}"\n' for key, value in settings.items())
    project.configure(f'[jobs.shop]\nkind = "shop"\n{keys}')
    project.serve()
    run = project.start("run", "shop", "--json")
    project.ready()
    upgrade()
    project.write("go", "")
    run = json.loads(run.communicate(timeout=60)[0])
    [item] = run["items"]
    assert run["success"] == (item["outcome"] == "ok")
    return item


def assert_refused(item, module):
    assert item["outcome"] == "host_error"
    assert item["detail"].startswith(f"{CHANGED} (module {module}); to mend it, restart stepclock")


@pytest.mark.parametrize(
    "task", ["shop.prices:price", "shop.tasks:lazy", "shop.tasks:careless", "shop.careless:price"]
)
def test_a_task_that_would_import_a_plug_ins_new_code_is_a_host_error(project, site, task):
    item = run_across(project, lambda: edit(site / "shop/prices.py"), task=task)
    assert_refused(item, "shop.prices")
    assert list(project.path.glob("ran-*")) == []


def test_so_is_one_whose_module_has_gone(project, site):
    item = run_across(project, (site / "shop/prices.py").unlink, task="shop.prices:price")
    assert_refused(item, "shop.prices")


def test_so_is_one_in_another_top_level_module_of_the_plug_in(project, site):
    item = run_across(project, lambda: edit(site / "beside.py"), task="beside:price")
    assert_refused(item, "beside")


def test_so_is_one_in_a_module_that_the_upgrade_brought(project, site):
    def upgrade():
        edit(site / "shop/prices.py")
        shutil.copy(site / "shop/prices.py", site / "shop/added.py")

    assert_refused(run_across(project, upgrade, task="shop.added:price"), "shop.prices")


def test_a_module_that_is_added_with_no_other_change_may_run(project, site):
    def add():
        shutil.copy(site / "shop/prices.py", site / "shop/added.py")

    assert run_across(project, add, task="shop.added:price")["detail"] == "stored old"


def test_no_keeper_is_started_from_a_changed_engine(project, site):
    def upgrade():
        swap_two_fields(site)
        reinstall(site / "supervisor/processes/keeper/main.py", 'open("ran-new", "w")\n')

    item = run_across(project, upgrade, task="shop.prices:price")
    assert (item["outcome"], CHANGED in item["detail"]) == ("host_error", True)
    assert not (project.path / "ran-new").exists()


def test_a_keeper_that_has_loaded_a_changed_module_takes_no_task(project, site):
    def upgrade():
        reinstall(site / "supervisor/blame.py", "CHANGED = True\n")

    assert_refused(run_across(project, upgrade, task="shop.prices:price"), "supervisor.blame")


def test_the_supervisor_itself_imports_no_new_code(project, site):
    def upgrade():
        edit(site / "shop/prices.py")

    item = run_across(project, upgrade, task="os:getpid", imports="shop.prices")
    assert_refused(item, "shop.prices")
    assert list(project.path.glob("ran-*")) == []


def test_a_keeper_that_has_the_old_code_loaded_finishes_the_run_with_it(project, site):
    def upgrade():
        edit(site / "shop/prices.py")
        swap_two_fields(site)

    item = run_across(project, upgrade, task="shop.prices:price", warm_up="shop.prices:price")
    assert item["detail"] == "stored old"


def test_a_reinstall_of_the_same_version_is_no_change(project, site):
    def upgrade():
        for path in site.rglob("*.py"):
            reinstall(path)

    assert run_across(project, upgrade, task="shop.tasks:lazy")["detail"] == "stored old"
    assert project.json("status")["verdict"] == "healthy"


def test_the_service_asks_for_a_restart_and_starts_nothing_until_then(project, site):
    project.configure('[jobs.tick]\nkind = "command"\ncommand = ["true"]\nevery = "0.2s"')
    service = project.serve()
    wait_until(lambda: project.json("runs"))
    swap_two_fields(site)
    wait_until(lambda: CHANGED in " ".join(project.json("status")["reasons"]))
    wait_until(lambda: not project.snapshot()["live"])
    last = project.json("runs")[0]["id"]

    status, refused = project.json("status"), project.cli("run", "tick")
    assert status["verdict"] != "healthy"
    assert "restart" in " ".join(status["reasons"])
    assert (refused.returncode, CHANGED in refused.stderr) == (1, True)
    assert project.json("runs")[0]["id"] == last

    service.terminate()
    assert service.wait(60) == 0
    project.serve()
    wait_until(lambda: any(run["id"] > last and run["success"] for run in project.json("runs")))


@pytest.mark.slow
def test_a_rollback_lets_the_service_go_on(project, site):
    project.configure('[jobs.tick]\nkind = "command"\ncommand = ["true"]')
    project.serve()
    edit(site / "shop/prices.py")
    wait_until(lambda: project.json("status")["verdict"] != "healthy")
    edit(site / "shop/prices.py", '"new"', '"old"')
    wait_until(lambda: project.json("status")["verdict"] == "healthy")
    assert project.json("run", "tick")["status"] == "succeeded"


HOST = """
import sys
import supervisor
from supervisor import HostError

def ask(executor):
    error = executor.submit(int).exception(60)
    print(error.problem if isinstance(error, HostError) and not error.retry else error, flush=True)

kept = None
print("ready", flush=True)
for line in sys.stdin:
    if line == "kept\\n":
        ask(kept := kept or supervisor.Executor(1))
    else:
        with supervisor.Executor(1) as executor:
            ask(executor)
"""


@pytest.fixture
def ask_host(project, site):
    """Has a long-lived program make a call, through the Executor that it keeps or a new one."""
    command = [*project.mark.prefix, sys.executable, "-c", HOST]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=project.path, env=project.env, **pipes) as host:
        assert host.stdout.readline() == "ready\n"

        def ask(which):
            host.stdin.write(f"{which}\n")
            return host.stdout.readline().strip()

        yield ask


@pytest.mark.parametrize("module", ["processes.protocol.messages", "blame"])
def test_a_programs_running_executor_goes_on_and_a_new_one_names_the_upgrade(
    site, ask_host, module
):
    assert ask_host("kept") == "None"
    reinstall(site / f"supervisor/{module.replace('.', '/')}.py", "CHANGED = True\n")
    assert ask_host("kept") == "None"
    assert ask_host("new") == f"{CHANGED} (module supervisor.{module})"


def test_an_upgrade_between_a_programs_import_and_its_first_executor_is_noticed(site, ask_host):
    reinstall(site / "supervisor/errors.py", "CHANGED = True\n")
    assert ask_host("new") == f"{CHANGED} (module supervisor.errors)"
