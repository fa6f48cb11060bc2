"""What `show` and `ps` say of a failure, wherever in a run it happens."""

import json
import sys

from supervisor.cli import run_reading
from supervisor.config.file import load_config
from supervisor.store.connect import connect
from supervisor.store.queries import run_items
from tests.helpers import wait_until
from tests.web.history import add_large_run

PROGRAM = """
from supervisor import step
try:
    with step("optional"):
        raise KeyError
except KeyError:
    pass
with step("outer"), step("load-overlay"):
    {}["missing"]
"""


def test_a_commands_exception_names_its_step_and_keeps_its_traceback(project):
    command = json.dumps([sys.executable, str(project.write("program.py", PROGRAM))])
    project.configure(f'[jobs.own]\nkind = "command"\ncommand = {command}\n')
    [item] = project.json("run", "own")["items"]
    assert (item["step"], item["detail"][-19:]) == ("load-overlay", "KeyError: 'missing'")
    assert 'program.py", line 9' in project.cli("show", 1).stdout


def test_equal_errors_are_shown_once_with_one_traceback(project):
    calls = {f"site{n}": ["fails_unless", "absent"] for n in range(19)}
    project.calls(calls | {"odd": ["segfaults"]})
    project.cli("run", "work")
    shown = project.cli("show", 1).stdout
    assert (shown.count("Traceback"), shown.count("and 16 more: ")) == (1, 1)
    assert "odd: the child was killed by SIGSEGV" in shown


def test_a_hang_outside_any_item_has_a_name_a_step_and_a_stack(project):
    project.plug_in(entry="calls = tests.sample_kind:PreparesJob")
    job = '[jobs.{}]\nkind = "calls"\ntimeout = "{}"\ncalls.first = ["sleeps", {}]\n'
    project.configure(job.format("step", "60s", 0.2) + job.format("whole", "6s", 100))
    project.serve()
    whole = project.start("run", "whole", "--json")
    [child] = wait_until(lambda: [c for c in project.json("ps") if c["step"] == "stall"])
    assert child["name"] == "prepare" and child["processes"]
    assert 'step "stall" timed out' in project.json("run", "step")["reason"]
    assert '"prepare" in step "stall"' in json.loads(whole.communicate(timeout=60)[0])["reason"]
    for run in (1, 2):
        assert " in sleeps" in project.cli("show", run).stdout


def test_a_large_run_is_shown_from_a_sample_and_its_json_is_whole(project):
    project.write("own.py", "def numbers(): return range(2100)\ndef f(item): 1 / 0")
    project.configure('[jobs.big]\nkind = "python"\nfunction = "own:f"\nitems = "own:numbers"')
    for run in (project.json("run", "big"), project.json("show", 1)):
        assert [item["name"] for item in run["items"]] == [str(n) for n in range(2100)]

    large = add_large_run(project, "big", 12_000)
    with connect(load_config(project.path / "stepclock.toml")) as connection:
        sample = run_reading.read_sample(connection, run_items.run_clock(connection, large, 0))
    assert len(sample.items) <= 3 * run_reading.PAGE + 1
    assert len(sample.items) + sample.left_out.total() == 12_000
    shown = project.cli("show", large).stdout
    assert all(text in shown for text in ("item 6001", "and 11970 more", "and at least "))
