"""Derives and checks a `curate` job's clocks: client timeout < model < batch < run (G5)."""

from dataclasses import dataclass

from supervisor import Clock, Rung, fit_ladder, format_duration, require_above

DEFAULT_TIMEOUT = 90.0
LONGEST_BACKOFF = 10.0
# A margin covers the child's start and the checking of its answers.
LONGEST_MARGIN = 20.0
SHORTEST_MARGIN = 2.0
_MODEL_OVER_TIMEOUT = 4 / 3


@dataclass(frozen=True)
class ClientBudget:
    """The client's worst case for one batch: every attempt times out, and each back-off is full."""

    retries: int
    timeout: float
    backoff: float
    margin: float

    @classmethod
    def usual(cls, retries: int, timeout: float) -> "ClientBudget":
        """The default back-off and margin, scaled down for a short timeout."""
        share = min(timeout / DEFAULT_TIMEOUT, 1)
        margin = max(LONGEST_MARGIN * share, SHORTEST_MARGIN)
        return cls(retries, timeout, round(LONGEST_BACKOFF * share, 3), round(margin, 3))

    @classmethod
    def tightest(cls, retries: int, timeout: float) -> "ClientBudget":
        """The least back-off and margin that a batch clock set by the user must allow."""
        return cls(retries, timeout, min(timeout / 10, 0.5), min(timeout / 10, 1))

    def within(self, batch: float) -> "ClientBudget":
        """This budget, with back-off and margin shrunk to fit in `batch` seconds."""
        attempts = (self.retries + 1) * self.timeout
        share = min((batch - attempts) / (self.seconds - attempts), 1)
        return ClientBudget(self.retries, self.timeout, self.backoff * share, self.margin * share)

    @property
    def seconds(self) -> float:
        total = (self.retries + 1) * self.timeout + self.retries * self.backoff + self.margin
        return round(total, 6)

    def __str__(self) -> str:
        parts = (self.timeout, self.retries * self.backoff, self.margin, self.seconds)
        return "{} x timeout {} + back-off {} + margin {} = {}".format(
            self.retries + 1, *map(format_duration, parts)
        )


@dataclass(frozen=True)
class ModelClocks:
    """The fitted clocks in seconds, and the rungs that `check` shows for them."""

    client: ClientBudget
    model: float
    batch: float
    rungs: list[Rung]


def fit_clocks(
    *, timeout: float | None, retries: int, model: float | None, batch: float | None, run: Clock
) -> ModelClocks:
    """Fill in the clocks that are None around those that the user set.

    Raises ConfigError if an inner clock would not be shorter than an outer one.
    """
    floor = model or 0.0
    if timeout:
        _check_timeout(timeout, retries, model, batch, run)
        floor = max(floor, ClientBudget.tightest(retries, timeout).seconds)
    wanted = timeout or _default_timeout(model)
    usual = ClientBudget.usual(retries, wanted)
    inside = Clock("model", floor, floor or None)
    _, batch_rung, run_rung = fit_ladder([inside, Clock("batch", usual.seconds, batch), run])
    limit = batch_rung.seconds

    seconds = timeout or wanted * min(limit / usual.seconds, 1)
    client = ClientBudget.usual(retries, seconds).within(limit)
    around = max(seconds * _MODEL_OVER_TIMEOUT, seconds + SHORTEST_MARGIN)
    _, model_rung, _ = fit_ladder(
        [Clock("", seconds, seconds), Clock("model", around, model), Clock("", limit, limit)]
    )
    unset_origin = "default" if seconds == DEFAULT_TIMEOUT else "scaled to fit"
    rungs = [
        Rung("model.timeout", seconds, "set" if timeout else unset_origin),
        Rung("model", model_rung.seconds, "set" if model else "derived from the client's timeout"),
        Rung("batch", limit, f"{'set' if batch else 'derived'}; holds {client}"),
        run_rung,
    ]
    return ModelClocks(client, model_rung.seconds, limit, rungs)


def _default_timeout(model: float | None) -> float:
    return min(DEFAULT_TIMEOUT, model / _MODEL_OVER_TIMEOUT) if model else DEFAULT_TIMEOUT


def _check_timeout(
    timeout: float, retries: int, model: float | None, batch: float | None, run: Clock
) -> None:
    """Raise ConfigError if a clock that the user set would cut off the client or its retries."""
    if model:
        require_above("model", model, timeout, f"the client's timeout ({format_duration(timeout)})")
    tightest = ClientBudget.tightest(retries, timeout)
    name, outer = ("batch", batch) if batch else ("run", run.given)
    # If the model clock is the longer of the two, `fit_ladder` reports that one instead.
    if outer and tightest.seconds >= (model or 0.0):
        derived = format_duration(ClientBudget.usual(retries, timeout).seconds)
        hint = f" (left out, it is derived as {derived})" if batch else ""
        require_above(name, outer, tightest.seconds, f"the client's worst case, {tightest}{hint}")
