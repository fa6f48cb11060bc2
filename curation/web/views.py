"""The panel's views and actions, which are the same for labels and for terms."""

from collections.abc import Callable
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Form, Request
from starlette.responses import Response

from curation.backlog import scans
from curation.backlog.answers import answer_of, corrections_of
from curation.backlog.tables import RowState
from curation.label.backlog import LabelBacklog
from curation.web import form
from curation.web.rows import JobRows, RowId
from supervisor import InputError, storable
from supervisor.web import Context, NotFound, Paging, WebPlugin

MOST_COUNTED = 1000

Text = Annotated[str, Form()]


async def _whole_form(request: Request) -> form.Sent:
    sent = await request.form()
    return {name: list(map(str, sent.getlist(name))) for name in sent}


def add_views(plugin: WebPlugin, segment: str, key_of: Callable[[str], str]) -> None:
    """Add the views under /jobs/JOB/SEGMENT. `key_of` gives the key that a search would name."""
    path = f"/jobs/{{job}}/{segment}"

    @plugin.page(path, tab=segment.capitalize())
    def rows_page(
        context: Context,
        job: str,
        paging: Paging,
        state: RowState | None = None,
        text: str = "",
        edit: int | None = None,
    ) -> Response:
        rows = JobRows.of(context, job)
        page = rows.page(paging, state, text)
        shown = [record["id"] for record in page.items]
        with context.read() as connection:
            counts = _counts(connection, rows)
            exact = rows.backlog.by_key(connection, key_of(text)) if text.strip() else None
        return context.render(
            "backlog.html",
            segment=segment,
            page=page,
            state=state,
            text=text,
            inputs=rows.backlog.rule.columns if isinstance(rows.backlog, LabelBacklog) else (),
            counts=counts,
            most_counted=MOST_COUNTED,
            exact=rows.record(exact) if exact and exact.id not in shown else None,
            opened=_opened(rows, edit) if edit is not None and edit in shown else None,
        )

    @plugin.action(f"{path}/reopen")
    def reopen_parked(context: Context, job: str, back: Text = "") -> Response:
        rows = JobRows.of(context, job)
        notice = f"{rows.reopen_parked():,} reopened, for the next run to ask."
        with context.read() as connection:
            if _counts(connection, rows)[RowState.PARKED]:
                notice += " Some are still parked: press again, or see each one's reason."
        return context.redirect(back, notice)

    @plugin.page(f"{path}/{{row}}")
    def row_page(context: Context, job: str, row: RowId) -> Response:
        opened = _opened(JobRows.of(context, job), row)
        return context.render("backlog_row.html", segment=segment, opened=opened, back="")

    @plugin.action(f"{path}/{{row}}")
    def save_correction(
        context: Context, job: str, row: RowId, sent: Annotated[form.Sent, Depends(_whole_form)]
    ) -> Response:
        rows, back = JobRows.of(context, job), "".join(sent.get("back", ()))
        try:
            if changes := form.changed_fields(rows.backlog.spec, sent):
                rows.correct(row, changes, storable("".join(sent.get("input", ()))) or None)
        except NotFound:
            raise
        except InputError as error:
            opened = _opened(rows, row, sent) | {"error": str(error)}
            response = context.render("backlog_row.html", segment=segment, opened=opened, back=back)
            response.status_code = 400
            return response
        notice = f"Corrected: {', '.join(changes)}." if changes else "Nothing was changed."
        return context.redirect(back or context.url("jobs", job, segment, row), notice)

    @plugin.action(f"{path}/{{row}}/reopen")
    def reopen_row(
        context: Context,
        job: str,
        row: RowId,
        back: Text = "",
        forget: Annotated[bool, Form()] = False,
    ) -> Response:
        if not JobRows.of(context, job).reopen(row, forget):
            return context.redirect(back, "It can't be asked, as its input is empty or too long.")
        dropped = "Its corrections are dropped. " if forget else ""
        return context.redirect(back, f"{dropped}The next run asks about it again.")


def _counts(connection: sa.Connection, rows: JobRows) -> dict[RowState, int]:
    states = (RowState.PARKED, RowState.OPEN, RowState.CLOSED)
    return {s: scans.count_up_to(connection, rows.backlog, s, MOST_COUNTED + 1) for s in states}


def _opened(rows: JobRows, row_id: int, sent: form.Sent | None = None) -> dict[str, Any]:
    """What the macro `whole_row` shows. With `sent`, its form is as the user left it."""
    with rows.context.read() as connection:
        row = rows.require(connection, row_id)
    spec, input_hash = rows.backlog.spec, rows.backlog.input_hash_of(row)
    if sent and sent.get("fields") != [form.fields_mark(spec)]:
        sent = None
    return {
        "record": rows.record(row),
        "input": rows.backlog.to_ask(row).input,
        "input_hash": input_hash,
        "is_outdated": bool(row.answer) and row.prompt_version != spec.version,
        "controls": form.controls(spec, (answer_of(row) or {}) | corrections_of(row), sent),
        "fields": form.fields_mark(spec),
        "error": None,
    }
