"""The routes of label jobs."""

from typing import Any, TypedDict, cast

from curation.backlog.tables import RowState
from curation.web.rows import Correction, JobRows, RowId
from curation.web.views import add_views
from supervisor.web import Context, Page, Paging, WebPlugin

plugin = WebPlugin(kinds=["label"], templates="curation.web")
add_views(plugin, "labels", str.strip)


class Label(TypedDict):
    """A row, as `labels show --json` prints it."""

    id: int
    key: str
    state: RowState
    answer: dict[str, Any] | None
    stale: bool
    corrected: list[str]
    correction_stale: bool
    cut: bool
    tries: int
    reason: str | None
    model: str | None
    prompt_version: str | None
    run: int | None
    answered_at: str | None
    row: dict[str, Any]


@plugin.api("GET", "/jobs/{job}/labels")
def list_labels(
    context: Context, job: str, paging: Paging, state: RowState | None = None, text: str = ""
) -> Page[Label]:
    """Rows with their answers. A page may be short or empty before the last."""
    return cast(Page[Label], JobRows.of(context, job).page(paging, state, text))


@plugin.api("POST", "/jobs/{job}/labels/{row}/corrections")
def correct_label(context: Context, job: str, row: RowId, correction: Correction) -> Label:
    """Set fields of a row's answer, as `labels set` does. No model overwrites them."""
    return cast(Label, JobRows.of(context, job).correct(row, correction.fields))
