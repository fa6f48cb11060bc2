"""The `label` job kind: stores the rows of its source, and drains those whose input is new."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from curation.job import DrainJob
from curation.label.inputs import InputRule
from curation.label.rows import RowParser
from curation.label.settings import LabelSettings
from curation.prompt.spec import PromptSpec, load_prompt_spec
from curation.sources.diagnosis import diagnose_source
from supervisor import (
    Config,
    ConfigError,
    Finding,
    Job,
    Rung,
    Verdict,
    fit_ladder,
    load_job,
    shared,
)

if TYPE_CHECKING:
    from curation.label.backlog import LabelBacklog
    from curation.label.reading import Source
    from supervisor import Run

DEFAULT_SOURCE_CLOCK = 280.0


class LabelJob(DrainJob[LabelSettings]):
    """Labels the rows of a file, a query or another job."""

    settings_type = LabelSettings
    clock_names = (*DrainJob.clock_names, "source")
    example = """\
# [jobs.visa]
# kind = "label"
# rows = "ads.csv"
# key = "code"
# input = ["title", "text"]
# prompt = "prompt.txt"
# schema = "fields.json"
#
# [jobs.visa.model]
# base_url = "http://127.0.0.1:8080/v1"
# name = "my-model"
"""

    def __init__(self, name: str, settings: LabelSettings, config: Config) -> None:
        super().__init__(name, settings, config)
        cuts = settings.overlong == "cut"
        self.input_rule = InputRule(tuple(settings.input), settings.max_input, cuts)
        if settings.from_job == name or settings.from_job not in (None, *config.job_tables):
            others = ", ".join(job for job in config.job_tables if job != name) or "there is none"
            raise ConfigError(f'"from_job" must name another job of this file ({others})')

    @cached_property
    def key_column(self) -> str:
        return self.settings.key or self._offering_job().row_key

    def ladder(self) -> list[Rung]:
        *inner, run = super().ladder()
        return [*inner, run] if self.settings.from_job else [*inner, self._source_clock(), run]

    def prompt_spec(self) -> PromptSpec:
        schema = self.settings.schema
        spec = load_prompt_spec(
            self.settings.prompt,
            schema,
            default_prompt=schema,  # Never read: with no prompt, the schema is the prompt.
            default_schema=schema,
            echoes_term=False,
            output=self.settings.model.output,
        )
        if shared.fold_header(self.key_column) in map(shared.fold_header, spec.fields):
            raise ConfigError(f'{schema} has a field "{self.key_column}", which is the job\'s key')
        return spec

    def backlog(self) -> "LabelBacklog":
        from curation.label.backlog import LabelBacklog

        return LabelBacklog(self.name, self.prompt_spec(), self.key_column, self.input_rule)

    def secrets(self) -> Iterable[str]:
        return [*super().secrets(), *shared.database_passwords(self.settings)]

    def check(self) -> list[str]:
        from curation.label.source import check_header

        if self.settings.from_job:
            self._offering_job()
        elif (path := self.settings.rows) and os.path.isfile(path):
            check_header(path, self._parser(), self.settings.encoding, self.settings.sheet)
        return super().check()

    def diagnose(self) -> list[Finding]:
        source = diagnose_source("rows", self.settings.rows, self.settings.database_env)
        return [*super().diagnose(), *source]

    def dry_run(self, options: Mapping[str, Any]) -> str:
        from curation.label.reading import waiting_rows

        notes: list[str] = []
        rows = waiting_rows(self.config, self.name, self._source(), self._parser(), notes.append)
        estimate = self.describe_run(rows, options)
        return "\n".join([estimate, *notes])

    async def run(self, run: "Run") -> Verdict:
        from curation.label.reading import store_source

        drain = self.new_drain(run, self.backlog())
        source = await store_source(run, self.config, self._source(), self._parser())
        verdict = await drain.run()
        # `min_success` is judged on the worse of the two shares.
        closed, sent = drain.rows_done
        if not sent or source.usable * sent < closed * source.rows:
            shared.report_work_done(run, source.usable, source.rows, "rows")
        return source.added_to(verdict)

    def _parser(self) -> RowParser:
        return RowParser(self.key_column, self.input_rule)

    def _source_clock(self) -> Rung:
        return fit_ladder([self.clock("source", DEFAULT_SOURCE_CLOCK), self.run_clock()])[0]

    def _source(self) -> "Source":
        from curation.label.source import RowSource

        settings, folder = self.settings, self.config.path.parent
        if settings.from_job:
            return self._offering_job()
        return RowSource(
            parser=self._parser(),
            path=settings.rows,
            encoding=settings.encoding,
            sheet=settings.sheet,
            query=shared.query_from_keys(settings, folder) if settings.query else None,
            seconds=self._source_clock().seconds,
        )

    def _offering_job(self) -> Job[Any]:
        job = load_job(self.config, self.settings.from_job or "")
        if not job.row_key:
            kind = job.settings.kind
            raise ConfigError(f'from_job names "{job.name}", a {kind} job, which offers no rows')
        return job
