"""Makes sure that the gazetteer's index exists before a run's children need it."""

from dataclasses import replace
from pathlib import Path

from scrapers.places.gazetteer import find_index
from scrapers.protocol import FetchSettings
from supervisor import Run, Task
from supervisor.shared import prepare_workers

BUILD_CLOCK = 300.0


async def with_gazetteer(run: Run, settings: FetchSettings, state_dir: Path) -> FetchSettings:
    """The first run after an install has a child build it, outside any company's clock."""
    if (index := find_index(state_dir)) is None:
        run.log.info("building the index of places, which later runs will reuse")
        target = "scrapers.places.building:ensure_index"
        task = Task(target=target, args=(state_dir,), name="gazetteer", timeout=BUILD_CLOCK)
        index = await run.call(task)
    return replace(settings, gazetteer=index)


def require_on_workers(run: Run) -> None:
    """Have each worker build an index of its own, if it has none, outside any company's clock."""
    target = "scrapers.places.locating:own_index"
    prepare_workers(run, Task(target=target, name="gazetteer", timeout=BUILD_CLOCK))
