"""Counts a run's tokens and cost, and checks them against its budgets."""

from curation.drain.settings import DrainSettings
from curation.model.messages import ModelReply


class UsageMeter:
    """Adds up what the replies report, and projects it onto rows that are not answered yet."""

    def __init__(self, settings: DrainSettings) -> None:
        self._settings = settings
        self._input_tokens = 0
        self._output_tokens = 0
        self._rows = 0  # in the requests that produced output
        self._reported_output = 0

    @property
    def tokens(self) -> int:
        return self._input_tokens + self._output_tokens

    @property
    def cost(self) -> float | None:
        return self._settings.model.cost(self._input_tokens, self._output_tokens)

    def add(self, reply: ModelReply, rows: int) -> None:
        self._input_tokens += reply.input_tokens
        self._output_tokens += reply.output_tokens
        if reply.output_tokens:
            self._rows += rows
            self._reported_output += reply.output_tokens

    def add_unreported(self, input_tokens: int, output_tokens: int) -> None:
        """Add an estimate for attempts that gave no response."""
        self._input_tokens += input_tokens
        self._output_tokens += output_tokens

    def output_for(self, rows: int) -> int | None:
        """The likely output tokens of `rows` rows, or None until the server has answered any."""
        return self._reported_output * rows // self._rows if self._rows else None

    def tokens_for(self, rows: int) -> float | None:
        """The likely tokens of `rows` rows, or None until the server has answered any."""
        return self.tokens * rows / self._rows if self._rows else None

    def exceeded_budget(self, rows: int, in_flight: int = 0) -> str | None:
        """Names the budget that `rows` more would exceed, with `in_flight` rows already sent."""
        # Under a budget the first batch goes alone, to show what one costs.
        cost_unknown = in_flight > 0 and not self._rows
        growth = 1 + (rows + in_flight) / self._rows if self._rows else 1
        for name, budget, spent in (
            ("tokens_per_run", self._settings.tokens_per_run, self.tokens),
            ("cost_per_run", self._settings.cost_per_run, self.cost or 0),
        ):
            if budget and (cost_unknown or spent * growth > budget):
                return f"the budget is spent ({name} = {budget})"
        return None

    def __str__(self) -> str:
        if self.cost is None:
            return f"{self.tokens:,} tokens"
        return f"{self.tokens:,} tokens, cost {self.cost:,.4f}"
