"""The targets of the panel's buttons. Each is an API route, followed by a redirect."""

from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from supervisor.outcomes import RunStatus
from supervisor.runs.params import split_params
from supervisor.web import api
from supervisor.web.context import Context
from supervisor.web.plugin import WebPlugin
from supervisor.web.queries import RunId

routes = WebPlugin()
Text = Annotated[str, Form()]


@routes.action("/jobs/{job}/runs")
def start_run(
    context: Context,
    job: str,
    only: Text = "",
    params: Text = "",
    failed: Annotated[bool, Form()] = False,
) -> Response:
    options = api.RunOptions(
        only=_lines(only) or None, failed=failed, params=split_params(_lines(params))
    )
    run = api.start_run(context, job, options).id
    return context.redirect(context.url("runs", run), f"Run {run} of {job} has started.")


@routes.action("/runs/{run}/cancel")
def cancel_run(context: Context, run: RunId, back: Text = "") -> Response:
    found = api.cancel_run(context, run)
    notice = f"Run {run} has ended: {found.status}."
    if found.status == RunStatus.RUNNING:
        notice = f"The supervisor on {found.host} will cancel run {run} within seconds."
    return context.redirect(back, notice)


@routes.action("/jobs/{job}/pause")
def pause_job(context: Context, job: str, back: Text = "") -> Response:
    api.pause_job(context, job)
    return context.redirect(
        back, f"{job} is paused. It starts no scheduled run until you resume it."
    )


@routes.action("/jobs/{job}/resume")
def resume_job(context: Context, job: str, back: Text = "") -> Response:
    api.resume_job(context, job)
    return context.redirect(back, f"{job} is back on its schedule.")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
