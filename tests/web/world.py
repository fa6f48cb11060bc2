"""A project with one of everything that the panel shows."""

from tests.web.panel import HOSTILE

HUNG = f"hung {HOSTILE}"
CALLS = {
    "fine": ["nothing"],
    "javascript:alert(3)": ["nothing"],
    "https://127.0.0.1/jobs": ["nothing"],
    HUNG: ["sleeps", 0.3],
    "twin one": ["fails_unless", HOSTILE],
    "twin two": ["fails_unless", HOSTILE],
}
OTHER_JOBS = """
[jobs.long]
kind = "command"
command = ["sh", "-c", "echo $$ >ready; until [ -e go ]; do sleep 0.05; done"]

[jobs.echo]
kind = "command"
command = ["sh", "-c", "echo \\"said $STEPCLOCK_PARAM_WORD\\""]
cron = "0 0 29 2 *"
"""


def lay_out(project, head=""):
    """The jobs "work", whose items are CALLS; "long", which waits for a file "go"; and "echo"."""
    project.calls(CALLS, head + OTHER_JOBS)
    points = "[stepclock.web]\nsample = tests.web.sample:plugin"
    project.plug_in(entry=f"calls = tests.sample_kind:CallsJob\n{points}")
