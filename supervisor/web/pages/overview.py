"""The overview, and the list of all runs."""

from starlette.responses import Response

from supervisor.errors import DatabaseError
from supervisor.service.monitoring.snapshot import JobOverview
from supervisor.store.queries import history
from supervisor.web.context import Context
from supervisor.web.paging import Paging
from supervisor.web.plugin import WebPlugin
from supervisor.web.queries import live_counts, page_of_runs

routes = WebPlugin()
RECENT_RUNS = 20
QUICK_READ = 2.0  # seconds


@routes.page("/")
def overview(context: Context, paging: Paging) -> Response:
    after = paging.key(tuple[bool, str])
    jobs = [
        job for job in sorted(context.status.jobs, key=_order) if not after or _order(job) > after
    ]
    page, counts = paging.page(jobs, _order), live_counts(context)
    recent, trouble = {}, None
    try:
        with context.read(QUICK_READ) as connection:
            for job in page.items:
                recent[job.name] = history.list_runs(
                    connection, job.name, RECENT_RUNS, None, counts
                )
    except DatabaseError as error:  # The verdict matters most when the database is away.
        trouble = str(error)
    return context.render("overview.html", page=page, recent=recent, trouble=trouble)


@routes.page("/runs")
def runs(context: Context, paging: Paging) -> Response:
    return context.render("runs.html", page=page_of_runs(context, None, paging))


@routes.page("/verdict")
def verdict(context: Context) -> Response:
    """The header alone, which pages that don't update their content ask for."""
    return context.render("base.html")


def _order(job: JobOverview) -> tuple[bool, str]:
    """A sort key that puts failing jobs first."""
    return not (job.last and job.last.is_failure), job.name
