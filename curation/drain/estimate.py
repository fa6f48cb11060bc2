"""What `run --dry-run` prints: the first request, and the likely cost of the rows that wait."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from curation.drain.settings import DrainSettings
from curation.model.settings import ModelSettings
from curation.model.tasks import ModelTaskFactory, RowToAsk
from supervisor import printable
from supervisor.shared import batched


@dataclass
class Estimate:
    rows: int = 0
    batches: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def add(self, rows: int, tokens: tuple[int, int]) -> None:
        self.rows += rows
        self.batches += 1
        self.input_tokens += tokens[0]
        self.output_tokens += tokens[1]

    def describe_batches(self) -> str:
        return "1 batch" if self.batches == 1 else f"{self.batches:,} batches"

    def describe_cost(self, model: ModelSettings) -> str:
        cost = model.cost(self.input_tokens, self.output_tokens)
        price = "" if cost is None else f", at a cost of {cost:,.4f}"
        return f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out{price}"


def describe_run(
    waiting: Iterable[RowToAsk],
    settings: DrainSettings,
    tasks: ModelTaskFactory,
    *,
    max_rows: float,
    at_once: int,
) -> str:
    """The text of a dry run. Every request is measured, as the first rows may be the shortest."""
    this_run, whole_job, model = Estimate(), Estimate(), settings.model
    first: list[RowToAsk] = []
    for batch in batched(waiting, settings.batch_size):
        tokens = tasks.estimate_tokens(batch)
        whole_job.add(len(batch), tokens)
        if taken := batch[: int(min(max_rows - this_run.rows, len(batch)))]:
            is_whole = len(taken) == len(batch)
            this_run.add(len(taken), tokens if is_whole else tasks.estimate_tokens(taken))
            first = first or taken
    if not first:
        return "No row is open, so there is nothing to send."
    lines = [
        f"POST {model.shown_url}",
        *json.dumps(tasks.body(first), ensure_ascii=False, indent=2).split("\n"),
        f"This run would take {this_run.rows:,} of {whole_job.rows:,} open rows, "
        f"in {this_run.describe_batches()}, up to {at_once} at once.",
        f"Roughly {this_run.describe_cost(model)}.",
        f"The whole job is {whole_job.rows:,} rows in {whole_job.describe_batches()}: "
        f"roughly {whole_job.describe_cost(model)}.",
        "That leaves out retries, and the tokens that a reasoning model spends on thinking.",
    ]
    if model.input_price is None:
        lines.append("For a cost, set the model's input_price and output_price.")
    return "\n".join(map(printable, lines))
