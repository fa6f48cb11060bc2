"""The results of a `python` job: their route, their views and their export."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from supervisor.store.queries.results import ResultRecord, result_of, result_page
from supervisor.web.context import Context
from supervisor.web.download import download
from supervisor.web.paging import Page, Paging
from supervisor.web.plugin import WebPlugin

routes = WebPlugin(kinds=["python"])


@routes.api("GET", "/jobs/{job}/results")
def list_results(context: Context, job: str, paging: Paging) -> Page[ResultRecord]:
    """The latest value of each item. A page may be short or empty before the last."""
    with context.read() as connection:
        records, after = result_page(connection, job, paging.key(int) or 0, paging.limit)
    return Page(records, None if after is None else str(after))


@routes.page("/jobs/{job}/results", tab="Results")
def results_page(context: Context, job: str, paging: Paging, item: str = "") -> Response:
    if not item:
        return context.render("results.html", page=list_results(context, job, paging))
    with context.read() as connection:
        result = result_of(connection, job, item) or result_of(connection, job, item.strip())
    return context.render("result.html", item=item, result=result)


@routes.page("/jobs/{job}/results/export")
def export_results(context: Context, job: str, format: str = "jsonl") -> Response:
    def read_page(paging: Paging) -> Page[Mapping[str, object]]:
        page = list_results(context, job, paging)
        return Page(list(map(msgspec.structs.asdict, page.items)), page.next)

    return download(f"{job}-results", format, ResultRecord.__struct_fields__, read_page)
