"""Collects a stepclock's public surface as facts: lines of text that a later version must keep.

The same code records them from the release and finds them in the checkout. Exit statuses are
asserted on the way, by `Deployment.cli`.
"""

import json
import re
from importlib.metadata import entry_points
from pathlib import Path

from tests.release.deployment import HERE, wait_until

COMMANDS = (
    "cancel,check,companies,database,database copy,database panel-role,demo,doctor,exec,init,"
    "install,logs,pause,postings,postings export,postings list,ps,resume,run,runs,scrape,serve,"
    "show,status,terms,terms export,terms import,terms reopen,terms resolve,terms set,terms show,"
    "terms status"
)
MONITORING = """
[metrics]
textfile = "metrics.prom"
[notify]
webhook = "@FAR@/hook"
ping = "@FAR@/ping"
"""
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def broken(released, facts):
    """The released facts that no longer hold."""
    return [line for line in released if line not in facts and not _requires_less(line, facts)]


def _requires_less(line, facts):
    """A parameter that has gained a default breaks nobody."""
    head, found, names = line.partition(" requires:")
    now = [fact.partition(found)[2] for fact in facts if found and fact.startswith(head + found)]
    return bool(now) and set(now[0].split()) <= set(names.split())


def python_facts(deployment):
    python = Path(deployment.command).with_name("python")
    done = deployment.execute(python, HERE / "plugin/pinned_surface.py")
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout))


def plugin_facts(deployment):
    deployment.install_plugin()
    deployment.configure('[jobs.own]\nkind = "pinned"\npatience = "90s"\nroom = "1MB"\n')
    run = deployment.json("run", "own", "--word", "kept")
    assert (run["status"], run["items"][0]["detail"]) == ("succeeded", "b")
    assert deployment.cli("pinned").split() == ["note", "kept"]
    found = deployment.json("scrape", "http://hirely.example/acme")
    assert (found["source"], len(found["postings"])) == ("hirely:acme", 4)
    return set(json.loads((deployment.path / "handed.json").read_text()))


def entry_point_facts(deployment):
    groups = ("stepclock.jobs", "stepclock.tables", "stepclock.commands")
    return {f"{group}: {name}" for group in groups for name in entry_points(group=group).names}


def flag_facts(deployment):
    facts = set()
    for command in ["", *COMMANDS.split(",")]:
        path = f"stepclock {command}".strip()
        options = deployment.cli(*command.split(), "--help").partition("\nOptions:\n")[2]
        for flags, value in re.findall(r"(?m)^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)( \S+)?", options):
            for flag in re.split(", | / ", flags):
                facts.add(f"{path} {flag}{' VALUE' if value else ''}")
                if "|" in value:
                    choices = re.findall(r"\w+", value)
                    facts.update(f"{path} {flag} {choice}" for choice in choices)
    return facts


def fields(path, value):
    """Each field's path and, unless it is null here, its type."""
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from fields(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from fields(f"{path}[]", inner)
    elif value is not None:
        yield f"{path}: {JSON_TYPES[type(value)]}"


def data_facts(deployment):
    """The output of the commands that need no service."""
    d = deployment
    d.cli("run", "mine")
    d.cli("run", "food", "--limit", 3, "--concurrency", 1)
    outputs = {
        "check": d.json("check"),
        "run": d.json("run", "germany", status=1),
        "run --dry-run": d.json("run", "hello", "--dry-run"),
        "run of no job": d.json("run", "nothing", status=2),
        "status of no file": d.json("status", "-c", "nothing.toml", status=3),
        "runs": d.json("runs"),
        "show": d.json("show", 3),
        "postings list": d.json("postings", "list"),
        "postings export": d.jsonl("postings", "export"),
        "companies": d.json("companies"),
        "scrape": d.json("scrape", "https://job-boards.greenhouse.io/acme"),
        "terms status": d.json("terms", "status", "food"),
        "terms export --state open": d.jsonl("terms", "export", "food", "--state", "open"),
        "terms export": d.jsonl("terms", "export", "food", "--provenance"),
        "terms resolve": d.json("terms", "resolve", "food", "Water, honey"),
        "terms show": d.json("terms", "show", "food", "honey"),
    }
    facts = {fact for name, value in outputs.items() for fact in fields(name, value)}
    for job, found in [*outputs["check"]["jobs"].items(), ("db", outputs["check"]["database"])]:
        facts.update(f"clock {name} of {job} = {s:g}" for name, s in found["clocks"].items())
    for command in (["postings", "export"], ["terms", "export", "food", "--format", "csv"]):
        header = d.cli(*command).splitlines()[0].lstrip("\ufeff").split(",")
        facts.update(f"{command[0]} export: CSV column {n} is {c}" for n, c in enumerate(header))
    return facts


def service_facts(deployment):
    """What a live service shows: status, ps, the metrics, the webhook and the ping."""
    d, far_end = deployment, deployment.far_end
    d.configure(MONITORING)
    d.cli("pause", "often")
    d.cli("status", status=2)
    service = d.serve()
    d.cli("run", "hello")
    wait_until(lambda: far_end.pings)
    d.cli("run", "broken", status=1)
    wait_until(lambda: far_end.webhooks)
    wait_until(lambda: d.json("status", status=None)["verdict"] == "degraded")
    d.cli("status", status=1)
    status = d.start_long_run()
    outputs = {
        "status": status,
        "ps": wait_until(lambda: [child for child in d.json("ps") if child["processes"]]),
        "webhook": far_end.webhooks[0],
    }
    (d.path / "mended").touch()
    d.cli("run", "broken")
    wait_until(lambda: len(far_end.webhooks) == 2)
    assert [body["event"] for body in far_end.webhooks] == ["failure", "recovery"]
    wait_until(lambda: d.json("status", status=None)["verdict"] == "healthy")
    d.cli("status")
    d.cli("cancel", status["live"][0]["id"])
    metrics = d.path / "metrics.prom"
    wait_until(lambda: 'status="cancelled"' in metrics.read_text())
    samples = re.findall(r"(?m)^(stepclock_\w+)(\{.*\})? ", metrics.read_text())
    service.terminate()
    assert service.wait(60) == 0
    (d.path / "small.toml").write_text('[jobs.a]\nkind = "command"\ncommand = ["no-such-program"]')
    outputs["doctor"] = d.json("doctor", "-c", "small.toml", status=1)
    return {
        *(fact for name, value in outputs.items() for fact in fields(name, value)),
        *(f"metric {name} {re.findall(r'[{,]([a-z_]+)=', labels)}" for name, labels in samples),
    }


COLLECTORS = {
    "python": python_facts,
    "plugin": plugin_facts,
    "entry-points": entry_point_facts,
    "flags": flag_facts,
    "data": data_facts,
    "service": service_facts,
}
