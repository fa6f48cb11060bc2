"""Tells a job how much room its portable tasks have, as a cluster's workers come and go."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from supervisor.config.sections import uses_cluster
from supervisor.runs.run import Run
from supervisor.weight import Weight

LOOK_EVERY = 0.1


@contextmanager
def following_capacity(run: Run, resize: Callable[[Weight], None]) -> Iterator[None]:
    """Call `resize` with the run's caps now, and with each change until the block ends."""
    state = run._state

    async def follow(caps: Weight) -> None:
        while uses_cluster(state.settings):
            await asyncio.sleep(LOOK_EVERY)
            if caps != (caps := state.capacity()):
                resize(caps)

    resize(first := state.capacity())
    follower = asyncio.create_task(follow(first))
    try:
        yield
    finally:
        follower.cancel()
