"""Tokens and money: what a run has spent, and whether it can afford more."""

from curation.model.messages import Reply
from curation.settings import CurateSettings


class Meter:
    def __init__(self, settings: CurateSettings) -> None:
        self._settings = settings
        self._input = self._output = self._rows = 0

    @property
    def tokens(self) -> int:
        return self._input + self._output

    def add(self, reply: Reply, rows: int) -> None:
        self._input += reply.input_tokens
        self._output += reply.output_tokens
        self._rows += rows if reply.output_tokens else 0

    def tokens_for(self, rows: int) -> float | None:
        """What so many rows are likely to take, once the server has answered any."""
        return self.tokens * rows / self._rows if self._rows else None

    def bars(self, rows: int, beside: int = 0) -> str | None:
        """The budget that `rows` more would pass, with `beside` rows already on their way."""
        if not self._rows and beside:
            growth = float("inf")  # The first batch goes alone, to show what one costs.
        else:
            growth = 1 + (rows + beside) / self._rows if self._rows else 1
        settings = self._settings
        for name, budget, spent in (
            ("tokens_per_run", settings.tokens_per_run, self.tokens),
            ("cost_per_run", settings.cost_per_run, settings.model.cost(self._input, self._output)),
        ):
            if budget and (growth == float("inf") or (spent or 0) * growth > budget):
                return f"the budget is spent ({name} = {budget})"
        return None

    def __str__(self) -> str:
        cost = self._settings.model.cost(self._input, self._output)
        return f"{self.tokens:,} tokens" + ("" if cost is None else f", cost {cost:,.4f}")
