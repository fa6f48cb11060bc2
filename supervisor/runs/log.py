"""Log lines that name their job, run and item, and that no outside text can forge."""

import json
import traceback
from collections.abc import Callable

from loguru import logger

from supervisor.runs.secrets import Secrets
from supervisor.text import printable

LEVELS = {"DEBUG": 10, "INFO": 20, "OUTPUT": 20, "WARNING": 30, "ERROR": 40}
LONGEST_MESSAGE = 4000
Listener = Callable[[str, str], None]

logger.level("OUTPUT", no=LEVELS["OUTPUT"])


class Log:
    """`log.info("read {} rows", n)`. Outside text belongs in the arguments."""

    def __init__(
        self,
        secrets: Secrets,
        labels: dict[str, str | int] | None = None,
        listener: Listener | None = None,
        trouble: list[str] | None = None,
    ) -> None:
        self._trouble = [] if trouble is None else trouble  # shared with every bound log
        self._secrets = secrets
        self._labels = labels or {}
        self._listener = listener
        self._prefix = "".join(
            f"{key}={_label(key, value)} " for key, value in self._labels.items()
        )
        self._logger = logger.bind(labels=self._labels, prefix=self._prefix)

    def _bind(self, listener: Listener | None = None, **labels: str | int) -> "Log":
        return Log(self._secrets, self._labels | labels, listener or self._listener, self._trouble)

    def debug(self, message: str, *args: object) -> None:
        self.log("DEBUG", message, *args)

    def info(self, message: str, *args: object) -> None:
        self.log("INFO", message, *args)

    def warning(self, message: str, *args: object) -> None:
        self.log("WARNING", message, *args)

    def error(self, message: str, *args: object) -> None:
        self.log("ERROR", message, *args)

    def log(self, level: str, message: str, *args: object) -> None:
        level = level if level in LEVELS else "INFO"
        text = self._secrets.hide(message.format(*args) if args else message)
        text = printable(text[:LONGEST_MESSAGE])
        self._write(level, text)
        if self._listener and level != "DEBUG":
            item = self._labels.get("item")
            self._listener(level, text if item is None else f"{printable(str(item))}: {text}")

    def _stack(self, stack: str | BaseException, level: str = "INFO") -> None:
        """A line for each line, so that every one of them is labelled."""
        text = stack if isinstance(stack, str) else "".join(traceback.format_exception(stack))
        for line in filter(str.strip, self._secrets.hide(text).splitlines()):
            self._write(level, printable(f"  {line}"))

    def _write(self, level: str, text: str) -> None:
        try:
            self._logger.log(level, text)
        except OSError as error:  # A full disk must not stop the work.
            self._trouble[:] = [f"cannot write the log: {error.strerror}"]
        else:
            self._trouble.clear()


def _label(key: str, value: str | int) -> str:
    # An item's name comes from a file or a page. Quoted, it cannot pass for another label.
    return printable(json.dumps(value, ensure_ascii=False)) if key == "item" else str(value)
