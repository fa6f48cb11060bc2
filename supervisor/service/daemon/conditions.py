"""The standing problems and notes that a supervisor's duties want `status` to show."""

from collections.abc import Callable, Hashable
from enum import Enum

from supervisor.runs.log import LabelledLog


class Severity(Enum):
    NOTE = "shown, and no more"
    FAULT = "makes the supervisor degraded"
    STALL = "makes it stalled"


class Conditions:
    """The conditions in force, by key. Each is logged when it is new, and stands until cleared."""

    def __init__(self, log: LabelledLog) -> None:
        self._log = log
        self._standing: dict[Hashable, tuple[Severity, str]] = {}
        self._subscribers: list[Callable[[], None]] = []

    def subscribe(self, on_change: Callable[[], None]) -> None:
        self._subscribers.append(on_change)

    def set(self, key: Hashable, text: str, severity: Severity = Severity.FAULT) -> None:
        condition = severity, self._log.secrets.hide(text)
        if self._standing.get(key) != condition:
            self._standing[key] = condition
            self._log.error(text)
            self._tell_subscribers()

    def clear(self, key: Hashable) -> None:
        if self._standing.pop(key, None):
            self._tell_subscribers()

    def texts(self, severity: Severity) -> list[str]:
        """The texts of this severity, without repeats: one cause may have set several."""
        return list({text: None for its, text in self._standing.values() if its is severity})

    def _tell_subscribers(self) -> None:
        for on_change in self._subscribers:
            on_change()
