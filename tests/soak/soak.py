"""One seed's soak: mixed work under random faults, and then the guarantees, from outside."""

import contextlib
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import psycopg

from tests.helpers import wait_until
from tests.soak import blame, checks, false_green, functions, labels, progress
from tests.soak.havoc import BY_NAME, FAULTS, Havoc
from tests.soak.jobs import DOOMED, WORKING
from tests.soak.trees import Trees
from tests.soak.watch import Watch
from tests.soak.world import World

TERMS_A_SECOND = 12  # as many as `words` can close
# The draw waits while it is so many faults ahead of the work.
HEAD_START = 25
SETTLE_LIMIT = 150
# A kind of fault that was due so many times must have hit at least once.
DUE = 10


class Plan(NamedTuple):
    seed: int
    faults: int
    work: float  # ok items for each fault
    pause: float  # the mean seconds between two faults
    limit: float  # seconds
    first: tuple[str, ...] = ()  # the names of faults to strike before any is drawn


class Result(NamedTuple):
    figures: dict
    violations: dict[str, list]  # every check, with what broke it
    evidence: Path | None


def soak(plan, say=print):
    with contextlib.ExitStack() as stack:
        world = World(stack)
        try:
            figures, violations = _soak(world, plan, say)
        except BaseException:
            say(f"the soak itself broke off; see {_keep_evidence(world, plan, {})}")
            raise
        broken = {name: found for name, found in violations.items() if found}
        report = {"figures": figures, "violations": broken}
        return Result(figures, violations, _keep_evidence(world, plan, report) if broken else None)


def _keep_evidence(world, plan, report):
    folder = Path(tempfile.mkdtemp(prefix=f"stepclock-soak-seed-{plan.seed}-"))
    (folder / "report.json").write_text(json.dumps(report, indent=1, default=str))
    world.keep_evidence(folder)
    return folder


def _soak(world, plan, say):
    world.import_terms(round(min(plan.limit, 1.5 * plan.faults * plan.pause) * TERMS_A_SECOND))
    world.sql("".join(part.AUDIT for part in (checks, false_green, functions, labels, blame)))
    wait_until(world.keep_up, 120)
    watch, began = Watch(world), time.time()
    strikes = _rage(world, plan, watch, say)
    ended, worked = time.time(), progress.ok_items(world)
    struck = Counter(str(strike.fault) for strike in strikes)
    violations = _settle(world) | _stop(world) | _shortfalls(plan, struck, worked)
    violations |= checks.violations(world) | functions.violations(world) | labels.violations(world)
    violations |= false_green.violations(world, checks.own_lines(world))
    violations |= blame.violations(world, strikes) | progress.violations(world, began, ended)
    figures = {
        "seconds": round(ended - began),
        "faults": {name: struck[name] for name in BY_NAME},
        "jobs": progress.by_job(world),
        "counts": {
            "ok items during the faults": worked,
            "terms closed": world.count("closings"),
            "label rows closed": world.count("labellings"),
            "values stored": world.count("stores"),
            "reads by a recipe": world.count("run_items WHERE detail ~ 'via recipe'"),
            "pings": len(world.far_end.pings),
            "runs that met a refusal": world.count(false_green.MET_A_REFUSAL),
            "items lost with a worker": world.count("run_items WHERE detail ~ 'was lost'"),
        },
        **watch.figures(),
    }
    return figures, violations | watch.violations()


def _rage(world, plan, watch, say):
    """Strike faults until there have been enough, with enough work between them."""
    chance, first = random.Random(plan.seed), [BY_NAME[name] for name in plan.first]
    weights = [fault.weight for fault in FAULTS]
    began = due = counted_at = said_at = time.monotonic()
    worked, havoc = 0, Havoc(world, chance)
    strikes = havoc.strikes
    try:
        while (now := time.monotonic()) < began + plan.limit:
            if now > counted_at + 3:
                with contextlib.suppress(psycopg.OperationalError):
                    counted_at, worked = now, progress.ok_items(world)
            if now > said_at + 60:
                said_at = now
                say(f"{now - began:.0f} s: {len(strikes)} faults, {worked} ok items")
            if len(strikes) >= plan.faults and worked >= plan.faults * plan.work:
                break
            world.keep_up()
            watch.sample(look := Trees())
            if (len(strikes) - HEAD_START) * plan.work > worked:
                due = now + plan.pause
            elif havoc.strike(first[0] if first else chance.choices(FAULTS, weights)[0], look):
                del first[:1]
                world.source.edit(chance)
                due = max(due, now - 1) + chance.uniform(0, 2 * plan.pause)
            time.sleep(max(due - time.monotonic(), 0.05))
    finally:
        havoc.close()
        lines = (f"{s.began:.3f} {s.ends:.3f} {s.fault}: {s.where}\n" for s in strikes)
        (world.folder / "strikes.txt").write_text("".join(lines))
    return strikes


def _settle(world):
    """With the faults over, everything must come right by itself."""
    since, deadline = world.sql("SELECT max(id) FROM runs")[0][0], time.monotonic() + SETTLE_LIMIT
    query = f"SELECT DISTINCT job FROM runs WHERE id > {since} AND success AND job <> '{DOOMED}'"
    while True:
        is_up = world.keep_up()
        waiting = set(WORKING) - {job for (job,) in world.sql(query)}
        waiting |= {f"{s.name}'s cluster" for s in world.supervisors if not _sees_all(s, world)}
        if (is_up and not waiting and not labels.unanswered(world)) or time.monotonic() > deadline:
            return {"not right again after the faults": sorted(waiting)}
        time.sleep(0.5)


def _sees_all(supervisor, world):
    """Whether its status has every worker as ready, and no other."""
    listed = (supervisor.snapshot().get("cluster") or {}).get("workers", [])
    return [(w["name"], w["state"]) for w in listed] == [(w.name, "ready") for w in world.workers]


def _stop(world):
    """The supervisors stop first. A worker must then empty itself, without being stopped."""
    unclean, deadline = _terminate(world.supervisors), time.monotonic() + 15
    while (left := _work_left(world)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return {"work left on idle workers": left, "unclean stops": unclean + _terminate(world.workers)}


def _terminate(nodes):
    for node in nodes:
        node.service.terminate()
    for node in nodes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            node.service.wait(60)
    return [(node.name, node.service.returncode) for node in nodes if node.service.returncode != 0]


def _work_left(world):
    left = []
    for worker in world.workers:
        pid = worker.service.pid
        own = {pid, *(keeper.pid for keeper in Trees().of(pid, "keeper"))}
        left += [str(process) for process in worker.mark.alive() if process.pid not in own]
        left += worker.temp.iterdir()
    return left


def _shortfalls(plan, struck, worked):
    share = plan.faults / sum(fault.weight for fault in FAULTS)
    goals = {"faults": (struck.total(), plan.faults), "ok items": (worked, plan.faults * plan.work)}
    return {
        "short of the goal": [(name, *pair) for name, pair in goals.items() if pair[0] < pair[1]],
        "faults that never hit": [
            name
            for name, fault in BY_NAME.items()
            if not struck[name] and (fault.weight * share >= DUE or name in plan.first)
        ],
    }
