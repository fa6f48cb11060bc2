import json
import os
import pty
import subprocess

import pytest

from tests.helpers import STEPCLOCK


def test_init_writes_a_file_that_works_and_is_never_overwritten(project):
    assert project.cli("init").returncode == 0
    assert project.cli("check").returncode == 0
    assert project.json("runs") == []
    assert project.cli("run", "hello").returncode == 0
    assert project.cli("init").returncode == 2
    assert all(finding["ok"] for finding in project.json("doctor"))


def test_a_run_has_the_same_shape_everywhere(any_project):
    any_project.calls({"good": ["nothing"], "hung": ["sleeps", 0.2], "bad": ["segfaults"]})
    result = any_project.cli("run", "work", "--json")
    run = json.loads(result.stdout)
    assert (result.returncode, run["id"], run["job"], run["status"]) == (1, 1, "work", "partial")
    outcomes = [(item["name"], item["outcome"], item["step"]) for item in run["items"]]
    assert outcomes == [
        ("good", "ok", None),
        ("hung", "timed_out", "stall"),
        ("bad", "failed", "call"),
    ]
    shown = any_project.json("show", 1)
    assert [step["name"] for step in shown["items"][1]["steps"]] == ["stall", "call"]
    assert any_project.json("runs") == [{key: run[key] for key in run if key != "items"}]
    assert 'job=work run=1 item="hung" step=stall ms=' in any_project.log()


def test_the_runs_clock_stops_everything_and_done_counts_only_what_was(project):
    calls = {"good": ["nothing"], "hung": ["sleeps", 100], "unreached": ["nothing"]}
    project.calls(calls, "[limits]\nchildren = 1", timeout="6s")
    run = project.json("run", "work")
    assert (run["status"], run["counts"]) == ("timed_out", {"ok": 1, "timed_out": 1, "skipped": 1})
    assert '"hung" in step "stall"' in run["reason"]
    assert project.leftovers() == []


def test_only_and_failed_redo_part_of_a_run(project):
    project.calls({"A": ["nothing"], "B": ["fails_unless", "b"], "C": ["fails_unless", "c"]})
    project.serve()

    def redo(*flags):
        return [item["name"] for item in project.json("run", "work", *flags)["items"]]

    assert redo() == ["A", "B", "C"]
    project.write("b", "")
    assert redo("--only", "b") == ["B"]
    assert redo("--failed") == ["C"]
    misspelt = project.cli("run", "work", "--only", "Z")
    assert (misspelt.returncode, "no item is named" in misspelt.stderr) == (2, True)


def test_the_timeline_singles_out_the_hung_item_with_its_stack(project):
    project.calls({**{f"fine {n}": ["nothing"] for n in range(40)}, "Hung GmbH": ["sleeps", 1]})
    project.cli("run", "work")
    shown = project.cli("show", 1).stdout
    bars = {
        line.split("│")[0].strip(): line.count("█") for line in shown.splitlines() if "█" in line
    }
    assert max(bars, key=bars.get) == "Hung GmbH"
    assert all(
        words in shown for words in ("33 more (33 ok)", 'step "stall" timed out', "in sleeps")
    )


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (("run", "helo"), 2, 'did you mean "hello"?'),
        (("run", "hello", "--failed"), 2, "a command job has no --failed"),
        (("run", "hello", "--until-done"), 2, "a command job has no --until-done"),
        (("show", "99"), 2, "there is no run 99"),
        (("stauts",), 2, 'did you mean "status"?'),
        (("check", "-c", "missing.toml"), 2, "cannot read"),
    ],
)
def test_a_mistake_gets_a_message_and_with_json_one_value(project, args, status, words):
    project.configure('[jobs.hello]\nkind = "command"\ncommand = ["true"]')
    result = project.cli(*args, "--json")
    assert result.returncode == status
    assert words in result.stderr
    assert words in json.loads(result.stdout)["error"]


def test_doctor_says_what_is_wrong_and_how_to_mend_it(project):
    project.write("file", "")
    places = 'log_dir = "file/logs"\nmetrics.textfile = "missing/a.prom"\n'
    project.configure(places + '[jobs.a]\nkind = "command"\ncommand = ["no-such"]')
    project.write("supervisor-4.2.egg-info", "Name: supervisor\nVersion: 4.2\n")
    project.env["PYTHONPATH"] = str(project.path)
    failed = [finding for finding in project.json("doctor") if not finding["ok"]]
    subjects = ["package", "log_dir", "metrics.textfile", "a: program"]
    assert [finding["subject"] for finding in failed] == subjects
    assert all(finding["remedy"] for finding in failed)


def test_a_terminal_gets_a_progress_bar(project):
    project.calls({"quick": ["nothing"], "slow": ["sleeps", 60]})
    ours, theirs = pty.openpty()
    env = {**project.env, "TERM": "xterm", "COLUMNS": "120"}
    run = subprocess.Popen([STEPCLOCK, "run", "work"], cwd=project.path, env=env, stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        # The read fails once the command has ended.
        while b"1/2 done; slow: stall" not in shown:
            shown += terminal.read(4096)
        run.terminate()
        assert run.wait(60) == 1


def test_a_plug_in_that_cannot_be_imported_costs_only_its_own_jobs(project):
    project.plug_in(entry="broken = no_such_module:Job")
    project.write("terms.csv", "term\nmilk\n")
    model = '[jobs.a.model]\nbase_url = "http://127.0.0.1:1"\nname = "m"'
    project.configure(f'[clocks]\nbrowser = "90s"\n[jobs.a]\nkind = "curate"\n{model}')
    project.cli("terms", "import", "a", "terms.csv").check_returncode()
    assert project.cli("run", "a", "--dry-run", "--concurrency", 2).returncode == 0
    project.configure('[jobs.a]\nkind = "broken"')
    assert 'cannot load the job kind "broken"' in project.cli("run", "a").stderr


def test_a_commands_own_lines_are_shown_and_step_timings_only_when_asked_for(project):
    project.configure('[jobs.a]\nkind = "command"\ncommand = ["echo", "epoch=2 step=100"]')
    shown = project.cli("run", "a").stderr
    assert ("epoch=2 step=100" in shown, "step=command" in shown) == (True, False)
    assert "step=command" in project.cli("run", "a", "--verbose").stderr
