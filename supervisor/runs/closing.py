"""Closes a run's row, with the verdict that the stored evidence supports (G8)."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.errors import DatabaseError
from supervisor.outcomes import Verdict
from supervisor.records import RunSummary
from supervisor.runs.state import RunState
from supervisor.runs.trace import LONGEST_DETAIL
from supervisor.store.ownership import run_writes
from supervisor.store.ownership.owners import Fenced
from supervisor.store.ownership.run_writes import ITEMS_AT_ONCE, skip_in_steps
from supervisor.store.queries import history, triggers
from supervisor.success import RunEvidence, judge_run, work_done_in_job

T = TypeVar("T")


async def close_run(
    state: RunState,
    verdict: Verdict | None,
    *,
    opened_at: float,
    is_redo: bool,
    also: Callable[[sa.Connection], T],
) -> tuple[RunSummary, T]:
    """Wait for the run's writes, read its items back, and store its ending.

    `opened_at` is when its row was written, on `uptime`'s clock. `also` shares the transaction.
    """
    recorder, items = state.recorder, state.items
    now, seconds = recorder.writer.now(), uptime() - opened_at
    items.save_open_items()
    await recorder.drain()
    recorder.stop_recording()  # The job may have left tasks running.
    expected, never_finished = dict(items.counts), items.never_finished()

    def close(connection: sa.Connection, *, items_readable: bool) -> tuple[RunSummary, T]:
        stored: dict[str, int] = {}
        whole_job = None
        if items_readable:
            if 0 < never_finished <= ITEMS_AT_ONCE or recorder.lost_write:
                run_writes.skip_unfinished_items(connection, state.id, seconds)
            stored = history.count_items(connection, state.id)
            if is_redo:
                whole_job = state.whole_job or work_done_in_job(
                    history.latest_outcomes(connection, state.job, state.id)
                )
        evidence = RunEvidence(
            stored=stored,
            expected=expected,
            never_finished=never_finished,
            lost_write=recorder.lost_write,
            own_count=state.own_count,
            whole_job=whole_job,
            cluster_error=state.cluster_error,
        )
        ending = judge_run(verdict, evidence, state.settings._min_success())
        reason = state.log.secrets.for_row(ending.reason, LONGEST_DETAIL) or ""
        owner = recorder.writer.session.owner.id
        run_writes.close_run(
            connection,
            owner,
            state.id,
            ending._replace(reason=reason),
            stored,
            now=now,
            seconds=seconds,
            stack=state.stack,
        )
        if ending.success:
            triggers.add(connection, triggers.Trigger(state.job, state.id))
        return history.summary(connection, state.id), also(connection)

    try:
        if never_finished > ITEMS_AT_ONCE:
            await skip_in_steps(partial(recorder.submit, step="finish"), state.id, seconds)
        return await recorder.submit(partial(close, items_readable=True), "finish")
    except Fenced:
        raise
    except DatabaseError as error:
        # The table of items may be what is damaged. The run must still read `failed`.
        recorder.note_lost_write(error)
    closed = await recorder.submit(partial(close, items_readable=False), "finish")
    with contextlib.suppress(DatabaseError):  # The refusal may be over by now.
        await skip_in_steps(partial(recorder.submit, step="finish"), state.id, seconds)
    return closed
