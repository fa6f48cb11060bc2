"""Log lines that name their job, run and item, and that no outside text can forge."""

import json
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from loguru import logger

from supervisor.runs.secrets import Secrets
from supervisor.text import printable

LEVELS = {"DEBUG": 10, "INFO": 20, "OUTPUT": 20, "WARNING": 30, "ERROR": 40}
LONGEST_MESSAGE = 4000
# Called with a line's level, its text, and whether it is only the timing of a step.
LogListener = Callable[[str, str, bool], None]

logger.level("OUTPUT", no=LEVELS["OUTPUT"])


class Log(ABC):
    """`run.log` and `item.log`. Pass outside text as arguments: `log.info("read {}", name)`."""

    def debug(self, message: str, *args: object) -> None:
        self.log("DEBUG", message, *args)

    def info(self, message: str, *args: object) -> None:
        self.log("INFO", message, *args)

    def warning(self, message: str, *args: object) -> None:
        self.log("WARNING", message, *args)

    def error(self, message: str, *args: object) -> None:
        self.log("ERROR", message, *args)

    @abstractmethod
    def log(self, level: str, message: str, *args: object) -> None: ...


@dataclass
class _LastWrite:
    error: str | None = None


class LabelledLog(Log):
    """The supervisor's log. Each line is labelled, has its secrets hidden, and is one line.

    A line that can't be written is dropped, since a full disk must not stop the work.
    """

    def __init__(
        self,
        secrets: Secrets,
        labels: dict[str, str | int] | None = None,
        listener: LogListener | None = None,
        last_write: _LastWrite | None = None,
    ) -> None:
        self.secrets = secrets
        self._last_write = last_write or _LastWrite()  # shared with every log bound from this one
        self._labels = labels or {}
        self._listener = listener
        prefix = "".join(f"{key}={_label(key, value)} " for key, value in self._labels.items())
        self._logger = logger.bind(labels=self._labels, prefix=prefix)

    def bind(self, listener: LogListener | None = None, **labels: str | int) -> "LabelledLog":
        """A log with more labels. `listener` also gets its lines, but for stacks and DEBUG."""
        listener = listener or self._listener
        return LabelledLog(self.secrets, self._labels | labels, listener, self._last_write)

    def write_error(self) -> str | None:
        """Why the last line could not be written, if it could not."""
        return self._last_write.error

    def log(self, level: str, message: str, *args: object) -> None:
        self._line(level if level in LEVELS else "INFO", message.format(*args) if args else message)

    def step(self, name: str, seconds: float) -> None:
        self._line("INFO", f"step={name} ms={round(seconds * 1000)}", is_step=True)

    def stack(self, stack: str | BaseException, level: str = "INFO") -> None:
        """Log a traceback line by line, so that each of its lines has the labels."""
        text = stack if isinstance(stack, str) else "".join(traceback.format_exception(stack))
        for line in filter(str.strip, self.secrets.hide(text).splitlines()):
            self._write(level, printable(f"  {line}"))

    def _line(self, level: str, text: str, *, is_step: bool = False) -> None:
        text = printable(self.secrets.hide(text)[:LONGEST_MESSAGE])
        self._write(level, text)
        if self._listener and level != "DEBUG":
            if (item := self._labels.get("item")) is not None:
                text = f"{printable(str(item))}: {text}"
            self._listener(level, text, is_step)

    def _write(self, level: str, text: str) -> None:
        try:
            self._logger.log(level, text)
        except OSError as error:
            self._last_write.error = f"cannot write the log: {error.strerror}"
        else:
            self._last_write.error = None


def _label(key: str, value: str | int) -> str:
    # An item's name comes from a file or a page. Quoted, it cannot pass for another label.
    return printable(json.dumps(value, ensure_ascii=False)) if key == "item" else str(value)
