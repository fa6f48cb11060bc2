"""What each failure means, for a row, its batch and the run. Nothing here waits or writes."""

from collections.abc import Sequence

from curation.backlog import Row, Strike
from curation.model.messages import Fault, Reply
from supervisor import Outcome, RunStatus, Verdict

TRIES_BEFORE_PARKING = 3
FAILED_BATCHES_IN_A_ROW = 3
# Splitting a whole batch to single rows would be a dear way to learn of an outage.
SUSPECTS_BEFORE_A_CONTROL = 4
# A small model, asked for one term alone, may fail on one that it knew in a batch.
CONTROLS_BEFORE_GIVING_UP = 3
# Stands for a term that the model has answered before, and is asked itself where there is none.
CONTROL = Row(id=0, key="", term="water", language=None, frequency=0, tries=0)


class Stop(Exception):
    """The run must end now, and take the calls in flight with it."""


class Inquiry:
    """One batch and its splits: which rows to ask next, and what has become of each.

    An outage can look like bad rows, as with a 400 for every request. So rows that have failed
    alone lose no try until the model has answered a control, and then they are asked again.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.answered = 0
        self.requests = 0
        self.trouble = ""  # the last thing that went wrong
        self.cut_short: Outcome | None = None
        self._groups = [list(rows)]
        self._suspects: dict[Row, Strike] = {}
        self._unproven = 0  # rows that have failed alone since the model last answered a control
        self._failed_controls = 0

    def next_group(self) -> list[Row]:
        """The rows of the next request, or none once the batch is over."""
        if self.cut_short:
            return []
        if self._unproven >= (SUSPECTS_BEFORE_A_CONTROL if self._groups else 1):
            return [CONTROL]
        if self._groups:
            return self._groups[-1]
        return [row for row, strike in self._suspects.items() if not strike.parked][:1]

    def hear(self, reply: Reply) -> dict[str, str]:
        """Take in the reply to `next_group`. Returns the answers to write, by key."""
        if reply.fault is Fault.PACED:
            return {}  # The same group is asked again.
        group = self.next_group()
        self.requests += 1
        if reply.fault not in (None, Fault.CONTENT):
            # An outage says nothing about the rows, so they are neither split nor charged.
            timed_out = reply.fault is Fault.TIMEOUT
            self.give_up(Outcome.TIMED_OUT if timed_out else Outcome.FAILED, reply.detail)
            return {}
        if group == [CONTROL]:
            self._hear_control(reply)
            return {}
        del self._groups[-1:]
        for position in reply.answers:
            self._suspects.pop(group[position], None)
        self.answered += len(reply.answers)
        if rest := [row for position, row in enumerate(group) if position not in reply.answers]:
            self.trouble = reply.detail or next(iter(reply.rejected.values()))
            self._narrow(group, rest)
        return {group[position].key: answer for position, answer in reply.answers.items()}

    def give_up(self, outcome: Outcome, why: str) -> None:
        self.cut_short, self.trouble = outcome, why

    def strikes(self) -> list[Strike]:
        """What to write about the rows at fault, once the batch is over."""
        return [] if self._unproven else list(self._suspects.values())

    def ending(self) -> tuple[Outcome, str]:
        parked = sum(strike.parked for strike in self.strikes())
        left = len(self.rows) - self.answered - parked
        counts = {"closed": self.answered, "parked": parked, "left open": left}
        detail = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        if self.requests > 1:
            detail += f" in {self.requests} requests"
        if self.answered == len(self.rows):
            return Outcome.OK, detail
        outcome = Outcome.INCOMPLETE if self.answered else self.cut_short or Outcome.FAILED
        return outcome, f"{self.trouble} ({detail})"

    def _hear_control(self, reply: Reply) -> None:
        self._failed_controls = self._failed_controls + 1 if reply.fault else 0
        if not reply.fault:
            self._unproven = 0
        elif self._failed_controls >= CONTROLS_BEFORE_GIVING_UP:
            self.give_up(Outcome.FAILED, f"even control terms failed: {reply.detail}")

    def _narrow(self, group: list[Row], rest: list[Row]) -> None:
        if len(rest) < len(group):
            self._groups.append(rest)
        elif len(group) > 1:
            half = len(group) // 2
            self._groups += [group[half:], group[:half]]
        else:
            row = group[0]
            self._unproven += row not in self._suspects
            tries = self._suspects.get(row, row).tries + 1
            parked = not self._unproven and tries >= TRIES_BEFORE_PARKING
            self._suspects[row] = Strike(row.key, tries, self.trouble, parked)


class Tally:
    """What a run's batches have come to."""

    def __init__(self) -> None:
        self.closed = 0
        self.parked = 0
        self.failed_batches = 0
        self._in_a_row = 0
        self._last_failure = ""

    def batch_ended(self, closed: int, detail: str) -> None:
        """A model's error, a timeout and a failed write all come here as no row closed."""
        if closed:
            self._in_a_row = 0
            return
        self.failed_batches += 1
        self._in_a_row += 1
        self._last_failure = detail
        if self._in_a_row >= FAILED_BATCHES_IN_A_ROW:
            raise Stop(f"{self._in_a_row} batches failed in a row; the last: {detail}")

    def verdict(self, *, unsettled: int, why_early: str = "") -> Verdict:
        """`unsettled` counts the rows that the run should have closed, and that are still open."""
        if self.failed_batches and not self.closed and not self.parked:
            return Verdict(RunStatus.FAILED, f"no row was closed: {self._last_failure}")
        parts = [
            why_early,
            f"rows parked: {self.parked:,}" * bool(self.parked),
            f"rows left open: {unsettled:,}" * bool(unsettled),
        ]
        if self.parked or unsettled:
            return Verdict(RunStatus.PARTIAL, "; ".join(filter(None, parts)))
        if self.failed_batches:
            parts.append(f"failed batches, whose rows closed later: {self.failed_batches:,}")
        return Verdict(RunStatus.SUCCEEDED, "; ".join(filter(None, parts)))
