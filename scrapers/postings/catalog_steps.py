"""The table `catalog_steps`: a redo log for catalog edits that take several transactions.

Half an edit, such as one side of a swap of names, would mislead the next run's matching. So all
steps are logged before any is made, and each is deleted in the transaction that makes it. The next
run finishes a log that has its end mark, and discards one that has none.
"""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from scrapers.catalog.packing import unpack
from scrapers.identity.company_row import CompanyRow
from scrapers.postings.companies import write_companies
from scrapers.postings.tables import catalog_steps
from supervisor import Run


async def make_steps(run: Run, steps: Sequence[bytes]) -> None:
    """Write the packed rows of each step. Either all take effect or, after a kill, none."""
    if len(steps) == 1:
        await run.write(partial(_write_step, job=run.job, step=steps[0]), "sync")
    elif steps:
        for number, step in enumerate([*steps, None]):
            await run.write(partial(_log_step, job=run.job, number=number, step=step), "log-edit")
        await finish_steps(run, run.job)


async def finish_steps(run: Run, job: str) -> None:
    """Make or discard whatever steps of `job` are in the log."""
    while await run.write(partial(_take_step, job=job), "sync"):
        pass


def _log_step(connection: sa.Connection, job: str, number: int, step: bytes | None) -> None:
    connection.execute(catalog_steps.insert().values(job=job, number=number, companies=step))


def _take_step(connection: sa.Connection, job: str) -> bool:
    """Make or discard the job's first logged step. Returns whether there was one."""
    of_job, number = catalog_steps.c.job == job, catalog_steps.c.number
    steps = sa.select(number, catalog_steps.c.companies).where(of_job).limit(1)
    if (first := connection.execute(steps.order_by(number)).first()) is None:
        return False
    is_whole = connection.execute(steps.order_by(number.desc())).one().companies is None
    if is_whole and first.companies is not None:
        _write_step(connection, job, first.companies)
    connection.execute(catalog_steps.delete().where(of_job, number == first.number))
    return True


def _write_step(connection: sa.Connection, job: str, step: bytes) -> None:
    write_companies(connection, job, unpack(step, CompanyRow))
