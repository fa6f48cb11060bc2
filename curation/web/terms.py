"""The routes of curate jobs."""

import threading
from typing import TYPE_CHECKING, Any, TypedDict

import pydantic

from curation.api import Answers, resolve_for, wait_seconds
from curation.backlog.normalize import key_of
from curation.backlog.overlay import TermRecord
from curation.backlog.tables import RowState
from curation.job import CurateJob
from curation.web.rows import Correction, JobRows, RowId
from curation.web.views import add_views
from supervisor import StepclockError, load_job
from supervisor.web import Context, Page, Paging, WebPlugin

# Each holds one of the server's 40 threads while it waits for the model.
MOST_WAITING_RESOLVES = 8

plugin = WebPlugin(kinds=["curate"], templates="curation.web")
add_views(plugin, "terms", key_of)
_waiting = threading.BoundedSemaphore(MOST_WAITING_RESOLVES)

if TYPE_CHECKING:
    Term = dict[str, Any]
else:
    Term = TypedDict("Term", {"id": int} | TermRecord.__annotations__)


class LabelToResolve(pydantic.BaseModel, extra="forbid", strict=True):
    """The arguments of `terms resolve`."""

    label: str
    language: str | None = None
    wait: float | str | None = pydantic.Field(
        None, description='The most time to give the model: seconds, or as "500ms".'
    )


@plugin.api("GET", "/jobs/{job}/terms")
def list_terms(
    context: Context, job: str, paging: Paging, state: RowState | None = None, text: str = ""
) -> Page[Term]:
    """Terms with their answers. A page may be short or empty before the last."""
    return JobRows.of(context, job).page(paging, state, text)


@plugin.api("POST", "/jobs/{job}/terms/{row}/corrections")
def correct_term(context: Context, job: str, row: RowId, correction: Correction) -> Term:
    """Set fields of a term's answer, as `terms set` does. No model overwrites them."""
    return JobRows.of(context, job).correct(row, correction.fields)


@plugin.api("POST", "/jobs/{job}/resolve")
def resolve_label(context: Context, job: str, asked: LabelToResolve) -> Answers:
    """Each term of a label, with its answer or null. Unknown terms go to the model.

    While too many requests wait for the model, another gets only the answers that are known. If it
    gave no `wait` and a term has none, it gets 503.
    """
    curate = load_job(context.config, job, CurateJob)
    wait = None if asked.wait is None else wait_seconds(asked.wait)
    may_wait = wait != 0 and _waiting.acquire(blocking=False)
    try:
        answers = resolve_for(
            curate, asked.label, language=asked.language, wait=wait if may_wait else 0
        )
    finally:
        if may_wait:
            _waiting.release()
    if wait != 0 and None in answers.values():
        curate.settings.model.key()  # Without its key, this process could never name a term.
        if wait is None and not may_wait:
            raise StepclockError(
                f"{MOST_WAITING_RESOLVES} requests are waiting for the model already; "
                "try again, or give a `wait` to get the answers that are known"
            )
    return answers
