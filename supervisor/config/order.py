"""Checks the order that the jobs' `after` keys give."""

import graphlib
from collections.abc import Mapping, Sequence

from supervisor.errors import ConfigError
from supervisor.text import suggest


def check_order(after: Mapping[str, Sequence[str]]) -> None:
    """Raise ConfigError if a job runs after one that does not exist, or after itself."""
    for job, upstreams in after.items():
        for upstream in upstreams:
            if upstream not in after:
                hint = suggest(upstream, [name for name in after if name != job] or after)
                raise ConfigError(f'jobs.{job}.after: there is no job "{upstream}"; {hint}')
    try:
        graphlib.TopologicalSorter(after).prepare()
    except graphlib.CycleError as error:
        cycle = " runs after ".join(f'"{job}"' for job in reversed(error.args[1]))
        raise ConfigError(f"after makes a cycle, which would never stop: {cycle}") from None
