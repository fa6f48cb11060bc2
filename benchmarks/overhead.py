"""What a contained child costs."""

from functools import partial
from statistics import median

from benchmarks import harness, scale_curation
from benchmarks.harness import Row, contend, each_round, interleave

TASKS = 1000
PEBBLE = "Pebble, sleep_unit=0.001"


def noop(tool, count, *settings):
    found = contend("noop", tool, count, *settings, peer=tool != "stepclock")
    assert found["processes"] == count, f"{tool} did not give each task a fresh process"
    return found["ms"]


def _through_a_run():
    with harness.project() as project:
        project.plug_in(entry="noop = benchmarks.noop_kind:NoopJob")
        jobs = (f'[jobs.j{n}]\nkind = "noop"\ncount = {n}\n' for n in (4, TASKS))
        project.configure("limits.children = 2\n" + "".join(jobs))
        project.serve()
        project.cli("run", "j4")
        run = project.json("run", f"j{TASKS}")
        assert len({item["detail"] for item in run["items"]}) == run["counts"]["ok"] == TASKS
        assert project.log().count("step=noop") == 4 + TASKS
    return run["seconds"] * 1000 / TASKS


def tasks(rounds):
    with harness.redis() as url:
        contenders = {
            "bare fork": partial(noop, "fork", TASKS),
            "stepclock, Executor": partial(noop, "stepclock", TASKS),
            "stepclock, a run": _through_a_run,
            PEBBLE: partial(noop, "pebble", TASKS, 0.001),
            "Pebble": partial(noop, "pebble", 40),
            "RQ, --quiet": partial(noop, "rq", 200, url, "--quiet"),
            "RQ": partial(noop, "rq", 200, url),
            "Celery, no gossip or heartbeat": partial(noop, "celery", 20, url, "tuned"),
            "Celery": partial(noop, "celery", 20, url),
        }
        ms = each_round(contenders, rounds, "ms a task")

    def row(measure, name, target):
        """The target holds for each round."""
        ratios = [ours / theirs for ours, theirs in zip(ms[name], ms[PEBBLE], strict=True)]
        figures = f"{median(ms[name]):.2f} ms", f"tuned Pebble {median(ms[PEBBLE]):.2f} ms"
        result = f"{min(ratios):.2f} to {max(ratios):.2f} x"
        return Row(measure, *figures, result, f"≤ {target} x", max(ratios) <= target)

    return [
        row("No-op task, through `Executor`", "stepclock, Executor", 0.6),
        row("No-op task, through a run", "stepclock, a run", 1),
    ]


def model(rounds):
    ideal = 8 / scale_curation.LATENCY
    settings = {"a child for each": "", "`batches_per_child = 100`": "batches_per_child = 100"}
    contenders = {
        name: lambda keys=keys: scale_curation.batches_a_second(600, 8, keys=keys)[0]
        for name, keys in settings.items()
    }
    return [
        Row(
            f"Model batches, {name}",
            f"{rate:.1f}/s",
            f"ideal {ideal:.0f}/s",
            f"{rate / ideal:.0%}",
            "≥ 95%",
            rate / ideal >= 0.95,
        )
        for name, rate in interleave(contenders, rounds, "batches/s").items()
    ]
