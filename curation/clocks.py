"""A `curate` job's clocks: client timeout < model < batch < run, with retries counted."""

from dataclasses import dataclass

from supervisor import Clock, Rung, fit_ladder, format_duration, require_above

DEFAULT_TIMEOUT = 90.0
LONGEST_BACKOFF = 10.0
# A margin covers the child's start and the checking of its answers.
LONGEST_MARGIN = 20.0
SHORTEST_MARGIN = 2.0
_MODEL_OVER_TIMEOUT = 4 / 3


@dataclass(frozen=True)
class WorstCase:
    """The longest that the client can take over one batch."""

    retries: int
    timeout: float
    backoff: float
    margin: float

    @classmethod
    def usual(cls, retries: int, timeout: float) -> "WorstCase":
        share = min(timeout / DEFAULT_TIMEOUT, 1)
        margin = max(LONGEST_MARGIN * share, SHORTEST_MARGIN)
        return cls(retries, timeout, round(LONGEST_BACKOFF * share, 3), round(margin, 3))

    @classmethod
    def tightest(cls, retries: int, timeout: float) -> "WorstCase":
        """Back-off and margin give way to a batch clock that is set, but only this far."""
        return cls(retries, timeout, min(timeout / 10, 0.5), min(timeout / 10, 1))

    def within(self, batch: float) -> "WorstCase":
        attempts = (self.retries + 1) * self.timeout
        share = min((batch - attempts) / (self.seconds - attempts), 1)
        return WorstCase(self.retries, self.timeout, self.backoff * share, self.margin * share)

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
class Clocks:
    client: WorstCase
    model: float
    batch: float
    rungs: list[Rung]


def fit_clocks(
    *, timeout: float | None, retries: int, model: float | None, batch: float | None, run: Clock
) -> Clocks:
    """Each clock is None unless the user set it. Raises ConfigError for an inversion."""
    floor = model or 0.0
    if timeout:
        if model:
            require_above(
                "model", model, timeout, f"the client's timeout ({format_duration(timeout)})"
            )
        tightest = WorstCase.tightest(retries, timeout)
        name, outer = ("batch", batch) if batch else ("run", run.given)
        if outer and tightest.seconds >= floor:
            derived = format_duration(WorstCase.usual(retries, timeout).seconds)
            hint = f" (left out, it is derived as {derived})" if batch else ""
            arithmetic = f"the client's worst case, {tightest}{hint}"
            require_above(name, outer, tightest.seconds, arithmetic)
        floor = max(floor, tightest.seconds)
    wanted = timeout or min(
        DEFAULT_TIMEOUT, model / _MODEL_OVER_TIMEOUT if model else DEFAULT_TIMEOUT
    )
    usual = WorstCase.usual(retries, wanted)
    inside = Clock("model", floor, floor or None)
    _, batch_rung, run_rung = fit_ladder([inside, Clock("batch", usual.seconds, batch), run])
    limit = batch_rung.seconds

    seconds = timeout or wanted * min(limit / usual.seconds, 1)
    client = WorstCase.usual(retries, seconds).within(limit)
    around = max(seconds * _MODEL_OVER_TIMEOUT, seconds + SHORTEST_MARGIN)
    _, model_rung, _ = fit_ladder(
        [Clock("", seconds, seconds), Clock("model", around, model), Clock("", limit, limit)]
    )
    origin = "set" if timeout else "default" if seconds == DEFAULT_TIMEOUT else "scaled to fit"
    rungs = [
        Rung("model.timeout", seconds, origin),
        Rung("model", model_rung.seconds, "set" if model else "derived from the client's timeout"),
        Rung("batch", limit, f"{'set' if batch else 'derived'}; holds {client}"),
        run_rung,
    ]
    return Clocks(client, model_rung.seconds, limit, rungs)
