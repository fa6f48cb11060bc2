"""Reads a `label` job's source a page at a time: to store it in a run, or for a dry run."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from curation.backlog.tables import RowState
from curation.label import sync
from curation.label.inputs import FittedInput
from curation.label.report import SourceReport
from curation.label.rows import RowParser, SourcePage, SourceRow
from curation.label.source import RowSource
from supervisor import Config, InputError, Job, Run, Task, connect, run_task, shared

# A file or a query, which a child reads, or a job that offers its rows.
Source = RowSource | Job[Any]


async def store_source(run: Run, config: Config, source: Source, parser: RowParser) -> SourceReport:
    """Store the source's rows. Rows that it lacks are gone only if all of it could be read."""
    report, reading = SourceReport(partial(run.log.warning, "{}")), sync.SourceSync(run.job)

    async def store(page: SourcePage) -> None:
        report.add(len(page), await run.write(partial(reading.store_page, page=page), "store"))

    after: int | None = 0
    if isinstance(source, RowSource):
        with shared.new_spool(config.state_dir) as spool:
            for warning in await run.call(_task(source, spool.address)):
                report.add_warning(warning)
            for page in spool.pages():
                await store(page)
    else:
        while after is not None:
            rows, after = await run.read(partial(source.rows, after=after), "source")
            await store(_parse_offered(parser, rows, report.rows))
    if report.rows and report.rows == report.skipped:
        raise InputError(f"no row could be read; the first is {report.first_skipped()}")
    after = 0 if report.is_whole else None
    while after is not None:
        gone, after = await run.write(partial(reading.sweep, after=after, now=run.now()), "store")
        report.gone += gone
    run.log.info("{}", report)
    return report


def waiting_rows(
    config: Config, job: str, source: Source, parser: RowParser, tell: Callable[[str], None]
) -> Iterator[FittedInput]:
    """The input of each row that a run would find open. Nothing is written.

    `tell` gets the source's warnings, and a line about the rows that a run would skip, park or cut.
    """
    keys: set[str] = set()
    skipped = parked = cut = 0
    for page in _read_pages(config, source, parser, tell):
        with connect(config) as connection:
            stored = sync.stored_rows(connection, job, page)
        for row in page:
            if not isinstance(row, SourceRow) or row.key in keys:
                skipped += 1
                continue
            keys.add(row.key)
            state = sync.next_state(stored.get(row.key), row)
            parked += state is RowState.PARKED
            if state is RowState.OPEN:
                cut += row.cut
                yield parser.rule.fit(json.loads(row.data))
    if skipped or parked or cut:
        tell(f"Of the source's rows, {skipped:,} would be skipped, {parked:,} parked, {cut:,} cut.")


def _read_pages(
    config: Config, source: Source, parser: RowParser, warn: Callable[[str], None]
) -> Iterator[SourcePage]:
    if isinstance(source, RowSource):
        with shared.new_spool() as spool:
            for warning in run_task(_task(source, spool.address)):
                warn(warning)
            yield from spool.pages()
        return
    for rows in shared.read_pages(config, source.rows):
        yield _parse_offered(parser, rows, 0)


def _task(source: RowSource, spool: shared.SpoolAddress) -> Task:
    target = "curation.label.source:spool_rows"
    return Task(target=target, args=(source, spool), name="source", timeout=source.seconds)


def _parse_offered(parser: RowParser, rows: list[dict[str, Any]], before: int) -> SourcePage:
    page = [parser.parse(f"row {number}", row) for number, row in enumerate(rows, before + 1)]
    parser.require_columns()
    return page
