"""A drain's progress, for the progress bar and the log."""

import time
from datetime import timedelta

from curation.drain.tally import DrainTally
from curation.drain.usage import UsageMeter
from supervisor import Run

LOG_EVERY = 10.0


class DrainProgress:
    """Reports rows, rate, ETA, tokens and cost. `total` is the rows that the run means to take."""

    def __init__(self, run: Run, tally: DrainTally, usage: UsageMeter) -> None:
        self.total = 0
        self._run = run
        self._tally = tally
        self._usage = usage
        self._began = self._logged = time.monotonic()

    def update(self) -> None:
        """Update the progress bar, and log a line if the last one is old enough."""
        now, settled = time.monotonic(), self._tally.closed + self._tally.parked
        self.total = max(self.total, settled)
        note = self._note(now, rows_left=self.total - settled)
        self._run.report(self._tally.closed, self.total, note)
        if now - self._logged >= LOG_EVERY and settled < self.total:
            self._logged = now
            self._log(note)

    def finish(self) -> None:
        """Log the final figures."""
        self._log(self._note(time.monotonic(), rows_left=0))

    def _log(self, note: str) -> None:
        self._run.log.info("{:,} of {:,} rows closed, {}", self._tally.closed, self.total, note)

    def _note(self, now: float, rows_left: int) -> str:
        rate = self._tally.closed / max(now - self._began, 1e-3)
        parts = [f"{self._tally.parked:,} parked"] if self._tally.parked else []
        parts.append(f"{rate:,.1f} rows/s")
        if rate and rows_left:
            parts.append(f"ETA {timedelta(seconds=round(rows_left / rate))}")
        return ", ".join([*parts, str(self._usage)])
