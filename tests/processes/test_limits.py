"""The supervisor's own time limits nest, whatever clocks the user sets."""

import itertools
import json

import psutil
import pytest

from supervisor import ConfigError, load_config
from supervisor.clocks import limits
from supervisor.clocks.ladder import check_own_limits


def test_they_nest_for_short_and_long_clocks_of_the_users():
    for grace, drain, db, notify in itertools.product([0.001, 0.25, 30, 86400], repeat=4):
        check_own_limits(grace=grace, drain=drain, db=db, notify=notify)


@pytest.mark.parametrize(
    ("name", "value", "outer"),
    [
        ("PRELOAD_LIMIT", 45, "keeper start"),
        ("START_LIMIT", 90, "executor answer"),
        ("HOST_ERROR_BACK_OFF", (30, 60), "executor answer"),
        ("WATCHDOG_ROUNDS", 20, "kill"),
        ("ANSWER_LIMIT", 60, "shutdown"),
        # These hold for the default grace, and not for this file's.
        ("pool_close_limit", lambda grace: 10, "pool close"),
        ("cancel_again_after", lambda grace: 2, "job's cancel"),
        ("notify_limit", lambda timeout, grace: timeout + 2, "notify wait"),
    ],
)
def test_a_limit_that_does_not_nest_is_refused_on_load(project, monkeypatch, name, value, outer):
    path = project.configure('[clocks]\ngrace = "6s"')
    load_config(path)
    monkeypatch.setattr(limits, name, value)
    with pytest.raises(ConfigError, match=f"the {outer} clock is .* must be above"):
        load_config(path)


@pytest.mark.slow
def test_a_cancelled_run_stays_open_until_a_long_grace_has_emptied_its_tree(project):
    """Closed any sooner, its job could start again beside what is left of it."""
    project.configure(
        '[clocks]\ngrace = "15s"\n[jobs.deaf]\nkind = "command"\n'
        'command = ["sh", "-c", "trap \'\' TERM; echo $$ >ready; exec sleep 600"]'
    )
    project.serve()
    run = project.start("run", "deaf", "--json")
    child = psutil.Process(project.ready())
    project.start("cancel", 1)
    assert json.loads(run.communicate(timeout=60)[0])["status"] == "cancelled"
    assert not child.is_running()
