"""The failure policy of a whole run: when to abort it, and what its verdict is."""

from supervisor import RunStatus, Verdict

FAILED_BATCHES_IN_A_ROW = 3
# With one row in a batch, three bad rows may well be neighbours. This many blame the prompt.
BLAMED_ROWS_IN_A_ROW = 20


class DrainAborted(Exception):
    """No later request could succeed. The run fails now, and the calls in flight are killed."""


class DrainTally:
    """Counts a run's closed rows, parked rows and failed batches."""

    def __init__(self) -> None:
        self.closed = 0
        self.parked = 0
        self.failed_batches = 0
        self._failed_in_a_row = 0
        self._fruitless_in_a_row = 0  # of those, the batches that blamed no row either
        self._blamed_in_a_row = 0
        self._last_failure = ""

    def batch_ended(self, closed: int, detail: str, blamed: int = 0) -> None:
        """Count a batch. Raises DrainAborted after too many failed ones in a row.

        A batch has failed if it closed no row, whether for an error, a timeout or a failed write.
        One that blamed a row has seen the model answer a canary, so it is no sign of an outage.
        """
        if closed:
            self._failed_in_a_row = self._fruitless_in_a_row = self._blamed_in_a_row = 0
            return
        self.failed_batches += 1
        self._failed_in_a_row += 1
        self._last_failure = detail
        self._fruitless_in_a_row += not blamed
        self._blamed_in_a_row += blamed
        all_bad = self._blamed_in_a_row >= BLAMED_ROWS_IN_A_ROW
        counted = self._failed_in_a_row if all_bad else self._fruitless_in_a_row
        if counted >= FAILED_BATCHES_IN_A_ROW:
            count = self._failed_in_a_row
            raise DrainAborted(f"{count} batches failed in a row; the last: {detail}")

    def verdict(self, *, left_open: int, early_reason: str = "") -> Verdict:
        """`left_open` counts the rows that the run should have closed, and that are still open."""
        if self.failed_batches and not self.closed and not self.parked:
            return Verdict(RunStatus.FAILED, f"no row was closed: {self._last_failure}")
        reasons = [early_reason] if early_reason else []
        if self.parked:
            reasons.append(f"rows parked: {self.parked:,}")
        if left_open:
            reasons.append(f"rows left open: {left_open:,}")
        if self.parked or left_open:
            return Verdict(RunStatus.PARTIAL, "; ".join(reasons))
        if self.failed_batches:
            reasons.append(f"failed batches, whose rows closed later: {self.failed_batches:,}")
        return Verdict(RunStatus.SUCCEEDED, "; ".join(reasons))
