"""A job's page: its runs, with their durations and outcomes as a plot."""

import contextlib
from statistics import median

from starlette.responses import Response

from supervisor.config.file import normalize_kind
from supervisor.errors import ConfigError
from supervisor.runs.kinds import kind_named
from supervisor.service.monitoring.snapshot import JobOverview
from supervisor.web.context import Context
from supervisor.web.paging import PageRequest
from supervisor.web.plugin import WebPlugin
from supervisor.web.queries import page_of_runs

routes = WebPlugin()
RUNS_IN_A_PLOT = 50


@routes.page("/jobs/{job}")
def job_page(context: Context, job: str, after: str | None = None) -> Response:
    page = page_of_runs(context, job, PageRequest(after, RUNS_IN_A_PLOT))
    ended = [run for run in reversed(page.items) if run.seconds is not None]
    lengths = [run.seconds or 0 for run in ended]
    return context.render(
        "job.html",
        page=page,
        plotted=ended,
        longest=max(lengths, default=0),
        usual=median(lengths) if lengths else None,
        selectable=is_selectable(context.job(job)),
    )


def is_selectable(job: JobOverview) -> bool:
    """Whether a run of the job can be limited to some items."""
    with contextlib.suppress(ConfigError):
        return kind_named(normalize_kind(job.kind)).selectable
    return False
