"""Mixed work on two supervisors under random faults, and then the guarantees, from outside."""

import contextlib
import json
import random
import re
import statistics
import time
from bisect import bisect
from collections import Counter

import psutil
import psycopg

from tests.curation.mock_model import answer_for
from tests.helpers import wait_until
from tests.postgres import sql
from tests.soak import false_green
from tests.soak.havoc import CERTAIN, WEIGHTS, Havoc
from tests.soak.world import OVERLAP, World

PAUSE = 0.4
TERMS_A_FAULT = 30
# From the second quarter to the last. The first is for warming up.
MEMORY_GROWTH, DESCRIPTOR_GROWTH = 1.02, 4


def soak(*, seed, faults, tasks, limit, say=lambda text: None):
    """Returns the figures, and the violations, each of which must be 0."""
    with contextlib.ExitStack() as stack:
        world = World(stack)
        terms = faults * TERMS_A_FAULT
        world.prepare(terms)
        began = time.monotonic()
        struck, samples = _rage(world, random.Random(seed), faults, tasks, began + limit, say)
        figures = {"seconds": round(time.monotonic() - began), "faults": struck.total()}
        figures["exit statuses"] = _settle(world)
        growth = _growth(samples)
        figures |= {"tasks": _tasks(world), "by fault": dict(struck.most_common()), **growth}
        figures["runs"] = dict(sql(world.url, "SELECT status, count(*) FROM runs GROUP BY 1"))
        figures["rows closed"] = world.count("closings")
        figures["pings"] = len(world.pings.jobs)
        figures["runs that met a refusal"] = world.count(_MET_A_REFUSAL)
        violations = _violations(world, terms) | false_green.violations(world, _own_lines(world))
        violations["unclean stops"] = sum(map(bool, figures["exit statuses"]))
        violations["faults or tasks short of the goal"] = int(
            struck.total() < faults or figures["tasks"] < tasks
        )
        (memory, later_memory), (fds, later_fds) = growth.values()
        violations["growth in memory"] = int(later_memory > memory * MEMORY_GROWTH)
        violations["growth in descriptors"] = int(later_fds > fds + DESCRIPTOR_GROWTH)
        if any(violations.values()):
            say(_evidence(world))
        return figures, violations


def _tasks(world):
    return world.count("run_items WHERE start IS NOT NULL")


def _rage(world, chance, faults, tasks, deadline, say):
    havoc, struck, samples, done = Havoc(world, chance), Counter(), [], 0
    for host in world.hosts:
        host.service = host.serve()
    steady = psutil.Process(world.hosts[1].service.pid)
    while (struck.total() < faults or done < tasks) and time.monotonic() < deadline:
        time.sleep(chance.uniform(0, 2 * PAUSE))
        havoc.mend()
        world.hosts[0].keep_up()
        [fault] = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        fault = CERTAIN.get(struck.total(), fault)
        struck.update([fault] if havoc.strike(fault) else [])
        samples.append((steady.memory_info().rss / 2**20, steady.num_fds()))
        if len(samples) % 10 == 0:
            with contextlib.suppress(psycopg.OperationalError):
                done = _tasks(world)
        if len(samples) % 100 == 0:
            say(f"{struck.total()} faults, {done} tasks")
    havoc.mend(everything=True)
    return struck, samples


def _settle(world):
    """With the faults over, both must come right by themselves, and then stop."""
    first = world.hosts[0]
    wait_until(lambda: first.keep_up() or first.snapshot().get("pid") == first.service.pid, 60)
    since = sql(world.url, "SELECT max(id) FROM runs")[0][0] or 0
    worked = f"id > {since} AND success AND job <> '{false_green.DOOMED}'"
    ran = f"(SELECT DISTINCT job FROM runs WHERE {worked}) jobs"
    wait_until(lambda: world.count(ran) == 5, 150)
    for host in world.hosts:
        host.service.terminate()
    return [host.service.wait(60) for host in world.hosts]


def _growth(samples):
    quarter = max(len(samples) // 4, 1)
    spans = (samples[quarter : 2 * quarter], samples[-quarter:])
    return {
        name: [round(statistics.median(sample[column] for sample in span), 1) for span in spans]
        for column, name in enumerate(("resident MiB", "descriptors"))
    }


def _violations(world, terms):
    count, url = world.count, world.url
    marked = sql(url, "SELECT pid, at FROM markings WHERE NOT lease_over AND by_owner IS NOT true")
    closed = sql(url, "SELECT term, answer FROM terms WHERE state = 'closed'")
    reported = sql(url, _REPORTED)[0][0]
    return {
        "surviving processes": sum(len(host.mark.alive()) for host in world.hosts),
        "temp files": len(list(world.temp.iterdir())),
        "live runs marked by another": sum(at < world.killed.get(pid, 1e18) for pid, at in marked),
        "runs ended twice": count("(SELECT FROM markings GROUP BY run HAVING count(*) > 1) twice"),
        "slots run twice": count("(SELECT FROM runs GROUP BY job, slot HAVING count(*) > 1) twice")
        + _repeats(world, "exclusive", "ran")
        + _repeats(world, "each-second", "ticked"),
        "overlaps": count(f"runs WHERE job = 'exclusive' AND reason ~ 'status {OVERLAP}'"),
        "runs left running": count("runs WHERE status = 'running'"),
        "runs that lost their end": count("runs WHERE reason ~ 'did not keep its end'"),
        "items left open": count(_LEFT_OPEN),
        "rows lost": terms
        - count("terms WHERE state <> 'parked'")
        + max(reported - len(closed), 0),
        "rows closed twice": count("closings") - len(closed),
        "rows with another's answer": sum(json.loads(a) != answer_for(t) for t, a in closed),
        "postings closed by a fault": count(
            "postings WHERE closed_at IS NOT NULL OR reopened_at IS NOT NULL"
        ),
        "tracebacks and stray lines": sum(
            "Traceback" in line or not _OUR_FORM.match(line) for line in _own_lines(world)
        ),
    }


_OUR_FORM = re.compile(r"\S+Z [A-Z]+ |stepclock: ")
_MET_A_REFUSAL = f"runs WHERE job <> '{false_green.DOOMED}' AND reason ~ 'refused by the soak'"
# A run that is closed while its item rows are refused cannot mark them as skipped.
_LEFT_OPEN = """
    run_items i WHERE outcome IS NULL AND NOT EXISTS (
        SELECT FROM markings JOIN refusals ON 'run_items' = ANY(tables)
        WHERE run = i.run_id AND during && tstzrange(to_timestamp(at - 2), to_timestamp(at))
    )
"""
_REPORTED = r"""
    SELECT coalesce(sum(substring(detail FROM '^(\d+) closed')::int), 0)
    FROM run_items JOIN runs ON id = run_id WHERE job = 'words'
"""


def _repeats(world, job, file):
    """How often a command really started again before its job's next run.

    Run by run: in the totals, one that was killed before it could start would hide a repeat.
    """
    query = "SELECT extract(epoch FROM started_at)::float FROM runs WHERE job = %s ORDER BY 1"
    runs = [began for (began,) in sql(world.url, query, [job])]
    starts = [bisect(runs, float(at)) for at in (world.folder / file).read_text().split()]
    return len(starts) - len(set(starts) - {0})


def _own_lines(world):
    """The supervisors' standard error, but for what they say of an item's child."""
    files = [path for host in world.hosts for path in host.path.glob("stderr-*")]
    return [
        line for path in files for line in path.read_text().splitlines() if " item=" not in line
    ]


def _evidence(world):
    left = [
        *(p.as_dict(["pid", "status", "cmdline"]) for h in world.hosts for p in h.mark.alive()),
        *world.temp.iterdir(),
    ]
    odd = [line for line in _own_lines(world) if " INFO " not in line and " WARNING " not in line]
    return "\n".join(map(str, [*left, *odd[-200:]]))
