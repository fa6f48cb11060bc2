"""Opens the log files, and reads them back."""

import contextlib
import gzip
import json
import os
import queue
import re
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from supervisor.config.file import Config
from supervisor.errors import HostError

if TYPE_CHECKING:
    from loguru import Record

NAME = "stepclock"
_TIME = "{time:YYYY-MM-DDTHH:mm:ss.SSS!UTC}Z"
_LINE = _TIME + " {level: <7} {extra[prefix]}{message}"
_LABELS = re.compile(r"\S+ \S+ +job=(\S+) (?:run=(\d+) )?")
FOLLOW_INTERVAL = 0.1


class ConsoleSink:
    """Copies lines to standard error from a thread, so that a slow reader can't stop the loop."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(10_000)
        self._thread = threading.Thread(target=self._copy, name="stderr", daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            raise HostError(f"the host has no room for a supervisor: {error}") from None

    def put(self, line: str | None) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(line)

    def close(self) -> None:
        self.put(None)
        self._thread.join(1)

    def _copy(self) -> None:
        while (line := self._lines.get()) is not None:
            with contextlib.suppress(OSError):
                os.write(2, line.encode())


def current_files(config: Config) -> list[Path]:
    """The files that are being written: the text log, and the JSON one if it is on."""
    suffixes = ("log", "jsonl") if config.logs.json else ("log",)
    return [config.log_dir / f"{NAME}.{suffix}" for suffix in suffixes]


def open_sinks(config: Config, console: ConsoleSink | None) -> None:
    """Send log lines to the files, and to `console`, in place of wherever they went before."""
    from loguru import logger

    try:
        config.log_dir.mkdir(parents=True, exist_ok=True)
        for path in current_files(config):
            path.open("a").close()
    except OSError as error:
        raise HostError(f"cannot write the log in {config.log_dir}: {error.strerror}") from None
    logger.remove()
    logger.configure(extra={"prefix": "", "labels": {}})
    level = config.logs.level.upper()
    # With `diagnose`, loguru prints the values of variables, keys among them.
    safely: dict[str, Any] = {"diagnose": False, "backtrace": False, "catch": False}
    if console:
        # The journal gets what needs attention. The files have the rest.
        shown = "WARNING" if "JOURNAL_STREAM" in os.environ else level
        logger.add(console.put, level=shown, format=_LINE, colorize=False, **safely)
    for path in current_files(config):
        logger.add(
            str(path).replace("{", "{{").replace("}", "}}"),
            level=level,
            format=_as_json if path.suffix == ".jsonl" else _LINE,
            rotation=int(config.logs.rotation),
            retention=timedelta(seconds=config.logs.retention),
            compression="gz" if config.logs.compress else None,
            **safely,
        )


def _as_json(record: "Record") -> str:
    fields = {"level": record["level"].name, **record["extra"]["labels"]}
    record["extra"]["json"] = json.dumps({**fields, "message": record["message"]})[1:]
    return '{{"time": "' + _TIME + '", {extra[json]}\n'


def concerns(line: str, job: str | None, run: int | None) -> bool:
    """Whether a line has these labels. None matches any."""
    labels = _LABELS.match(line)
    found_job, found_run = labels.groups() if labels else (None, None)
    return job in (None, found_job) and (run is None or str(run) == found_run)


def files_newest_first(folder: Path) -> list[Path]:
    """The rotated files, by modification time. Their names are in local time, which may go back."""
    rotated = {}
    for path in folder.glob(f"{NAME}.*.log*"):
        with contextlib.suppress(FileNotFoundError):
            if not path.with_suffix("").exists():  # Else it is being compressed just now.
                rotated[path] = path.stat().st_mtime_ns
    return sorted(rotated, key=lambda path: (rotated[path], path.name), reverse=True)


def read_rotated(path: Path) -> Iterator[str]:
    for candidate in (path, Path(f"{path}.gz")):
        opener = gzip.open if candidate.suffix == ".gz" else open
        with contextlib.suppress(FileNotFoundError, EOFError):
            with opener(candidate, "rt", encoding="utf-8", errors="replace") as file:
                yield from file
            return


def read_current(folder: Path, *, follow: bool) -> Iterator[str | None]:
    """Whole lines, with a None each time the end is reached. Goes on across rotations."""
    path = folder / f"{NAME}.log"
    while True:
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            replaced, partial = False, b""
            while True:
                for piece in file:
                    partial += piece
                    if partial.endswith(b"\n"):
                        yield partial.decode(errors="replace")
                        partial = b""
                if replaced or not follow:
                    break
                yield None
                time.sleep(FOLLOW_INTERVAL)
                # The old file is read once more, for what was written just before the rotation.
                replaced = not (
                    path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())
                )
        yield None
        if not follow:
            return
        time.sleep(FOLLOW_INTERVAL)
