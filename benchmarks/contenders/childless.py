"""`stepclock serve` whose items cost no child.

A run's first tasks are real, and the rest replay one of them. All else is the product's: listing,
judging, rows, steps and log lines.
"""

import asyncio
import re
import sys
from collections import Counter, defaultdict

from supervisor.cli.main import main
from supervisor.clocks.boottime import uptime
from supervisor.runs.state import RunState
from supervisor.weight import Weight

REAL_TASKS = 3  # The first may fetch robots.txt, or import the function.
COMPANY = re.compile(rb"/c\d{7}/")  # Of one length, so that it can be replaced within a pickle.

real_call = RunState.call
locks, real_tasks, models = defaultdict(asyncio.Lock), Counter(), {}


async def call(run, request, trace, *, portable):
    if not portable:
        return await real_call(run, request, trace, portable=False)
    if real_tasks[run] < REAL_TASKS:
        async with locks[run]:
            if real_tasks[run] < REAL_TASKS:
                result = await real_call(run, request, trace, portable=True)
                models[run] = result, [row.name for row in trace.step_rows()]
                real_tasks[run] += 1
                return result
    await asyncio.sleep(0)
    result, steps = models[run]
    for name in steps:
        trace.add_step(name, uptime(), uptime(), ok=True)
    if company := COMPANY.search(request.call):
        result = result._replace(payload=COMPANY.sub(company[0], result.payload))
    trace.ended(result)
    return result


if __name__ == "__main__":
    children = int(sys.argv[1])
    RunState.call = call
    RunState.capacity = lambda run: Weight(children, children, 32 * children, 256 * children)
    sys.argv[1:] = ["serve"]
    main()
