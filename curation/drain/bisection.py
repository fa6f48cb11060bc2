"""The failure policy of one batch: bisect it to find the bad rows. Nothing here waits or writes."""

from collections.abc import Sequence

from curation.backlog.base import BacklogRow, RowFailure
from curation.model.messages import ModelFault, ModelReply
from supervisor import Outcome

TRIES_BEFORE_PARKING = 3
# Splitting a whole batch into single rows would be a costly way to learn of an outage.
SUSPECTS_BEFORE_A_CANARY = 4
# A small model, asked for one term alone, may fail on one that it knew in a batch.
CANARIES_BEFORE_GIVING_UP = 3
# A placeholder for the row that `Backlog.pick_canary` picks.
CANARY = BacklogRow(id=0, key="", input={}, input_hash=None, priority=0, tries=0)


class BatchBisector:
    """Decides which rows of one batch to send next, and what becomes of each.

    The caller sends `next_group()` and passes the reply to `record()`, until the group is empty.
    A group that fails for its content is halved, and a row that fails alone is a suspect.

    An outage can look like bad rows, as when every request gets a 400. So a suspect loses no try
    until the model has answered a canary, a row that it is known to handle. The suspect is then
    sent again, and parked after its last try.

    A timeout or a 5xx is taken for an outage, unless it meets a deferred row that was sent alone.
    If the model then answers a canary, that row loses one try. It is not sent again in this batch,
    since each hang takes a whole timeout.
    """

    def __init__(self, rows: Sequence[BacklogRow]) -> None:
        self.rows = rows
        self.answered = 0
        self.requests = 0
        self.last_error = ""
        self.abandoned_as: Outcome | None = None
        self._groups = [list(rows)]  # a stack
        self._suspects: dict[str, RowFailure] = {}  # by key
        self._unconfirmed = 0  # suspects found since the model last answered a canary
        self._failed_canaries = 0
        self._server_fault: Outcome | None = None  # of the only row, which awaits its canary

    def next_group(self) -> list[BacklogRow]:
        """The rows of the next request, `[CANARY]`, or an empty list once the batch is over."""
        if self.abandoned_as:
            return []
        if self._unconfirmed >= (SUSPECTS_BEFORE_A_CANARY if self._groups else 1):
            return [CANARY]
        if self._groups:
            return self._groups[-1]
        keys = [key for key, failure in self._suspects.items() if not failure.parked][:1]
        return [row for row in self.rows if row.key in keys]

    def record(self, reply: ModelReply) -> dict[str, str]:
        """Take in the reply to `next_group()`. Returns the answers to store, by key."""
        if reply.fault is ModelFault.RATE_LIMITED:
            return {}  # The same group is sent again.
        group = self.next_group()
        self.requests += 1
        if reply.fault not in (None, ModelFault.CONTENT):
            self._record_server_fault(reply)
            return {}
        if group == [CANARY]:
            self._record_canary(reply)
            return {}
        if self._groups:
            self._groups.pop()
        for position in reply.answers:
            self._suspects.pop(group[position].key, None)
        self.answered += len(reply.answers)
        if rest := [row for position, row in enumerate(group) if position not in reply.answers]:
            self.last_error = reply.detail or next(iter(reply.rejected.values()))
            self._narrow(group, rest)
        return {group[position].key: answer for position, answer in reply.answers.items()}

    def abandon(self, outcome: Outcome, reason: str) -> None:
        """End the batch now. Its unanswered rows stay open."""
        self.abandoned_as, self.last_error = outcome, reason

    def failures(self) -> list[RowFailure]:
        """The failures to store once the batch is over. None while a suspect is unconfirmed."""
        return [] if self._unconfirmed else list(self._suspects.values())

    def rows_blamed(self) -> int:
        """The rows that a canary has shown to be at fault, and that the batch has given up on."""
        return sum(failure.parked or bool(self._server_fault) for failure in self.failures())

    def result(self) -> tuple[Outcome, str]:
        """The outcome and the detail of the batch's item."""
        parked = sum(failure.parked for failure in self.failures())
        left = len(self.rows) - self.answered - parked
        counts = {"closed": self.answered, "parked": parked, "left open": left}
        detail = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        if self.requests > 1:
            detail += f" in {self.requests} requests"
        if self.answered == len(self.rows):
            return Outcome.OK, detail
        outcome = Outcome.INCOMPLETE if self.answered else self.abandoned_as or Outcome.FAILED
        return outcome, f"{self.last_error} ({detail})"

    def _record_server_fault(self, reply: ModelReply) -> None:
        outcome = Outcome.TIMED_OUT if reply.fault is ModelFault.TIMEOUT else Outcome.FAILED
        row, is_first_request = self.rows[0], self.requests == 1
        may_be_the_row = reply.fault in (ModelFault.SERVER, ModelFault.TIMEOUT) and row.is_deferred
        if may_be_the_row and is_first_request and len(self.rows) == 1:
            self._server_fault, self.last_error = outcome, reply.detail
            self._suspect(self._groups.pop()[0])
        else:
            # An outage says nothing about the rows, so they are not split and lose no try.
            self.abandon(outcome, reply.detail)

    def _record_canary(self, reply: ModelReply) -> None:
        if not reply.fault:
            self._failed_canaries = 0
            self._unconfirmed = 0
            if self._server_fault:
                [(key, failure)] = self._suspects.items()
                self._suspects[key] = failure._replace(parked=failure.tries >= TRIES_BEFORE_PARKING)
                self.abandon(self._server_fault, self.last_error)
            return
        self._failed_canaries += 1
        if self._failed_canaries >= CANARIES_BEFORE_GIVING_UP:
            hint = "check the prompt, model.output and model.parameters"
            self.abandon(Outcome.FAILED, f"even canary rows failed: {reply.detail}; {hint}")

    def _narrow(self, group: list[BacklogRow], unanswered: list[BacklogRow]) -> None:
        """Queue the unanswered rows again, in halves if none of the group was answered."""
        if len(unanswered) < len(group):
            self._groups.append(unanswered)
        elif len(group) > 1:
            half = len(group) // 2
            self._groups += [group[half:], group[:half]]
        else:
            self._suspect(group[0])

    def _suspect(self, row: BacklogRow) -> None:
        if row.key in self._suspects:
            tries = self._suspects[row.key].tries + 1
        else:
            tries = row.tries + 1
            self._unconfirmed += 1
        parked = not self._unconfirmed and tries >= TRIES_BEFORE_PARKING
        self._suspects[row.key] = RowFailure(row.key, tries, self.last_error, parked)
