"""Finds the log lines of one run or item, without reading the whole log."""

import bisect
import contextlib
import json
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from supervisor.service.monitoring import logs
from supervisor.text import printable

# `quick_search` reads this much at each end of the period. Lines are about 100 bytes.
QUICK_BYTES = 256 << 10
FULL_SEARCH_LIMIT = 5.0  # seconds
# The log has this host's clock, and a run's row may have the database's.
MARGIN = 0.5
_ITEM_STACK = re.compile(r' (?!OUTPUT)\S+ +job=\S+ run=\d+ item="(?:[^"\\]|\\.)*"   ')
_STAMP = len("2026-01-01T00:00:00.000Z")


class LogQuery(NamedTuple):
    job: str
    run: int
    item: str | None
    since: float  # epoch seconds
    until: float

    def labels(self) -> str:
        """What each of its lines has after the level."""
        item = f"item={printable(json.dumps(self.item, ensure_ascii=False))} "
        return f"job={self.job} run={self.run} {'' if self.item is None else item}"


class FoundLine(NamedTuple):
    time: str
    level: str
    text: str  # without the labels that were searched for


class FoundLines(NamedTuple):
    lines: list[FoundLine]
    searched_all: bool  # False if part of the period was passed over


def quick_search(folder: Path, query: LogQuery, most: int) -> FoundLines:
    """The last `most` lines that the current file has near the start and the end of the period.

    The file is in order of time, so bisection finds both places. Items' stacks are left out,
    since their rows have them.
    """
    try:
        with (folder / f"{logs.NAME}.log").open("rb") as file:
            first, last = _offset(file, query.since - MARGIN), _offset(file, query.until + MARGIN)
            middle = min(first + QUICK_BYTES, last)
            tail = max(last - QUICK_BYTES, middle)
            blocks = [_read(file, first, middle), _read(file, tail, last)]
    except OSError:
        return FoundLines([], searched_all=False)
    text = (b"" if tail == middle else b"\n").join(blocks).decode(errors="replace")
    labels, lines = query.labels(), list[FoundLine]()
    # Searched from the end, so the work follows `most`, and not how busy the log was.
    end, has_all = len(text), tail == middle
    while len(lines) < most and (at := text.rfind(labels, 0, end)) >= 0:
        end = text.rfind("\n", 0, at) + 1
        raw = text[end : text.find("\n", at)]
        if _ITEM_STACK.match(raw, _STAMP):
            has_all = False
        elif line := _parse(raw, labels):
            lines.append(line)
    may_have_rotated = first == 0 and bool(logs.files_newest_first(folder))
    return FoundLines(lines[::-1], has_all and len(lines) < most and not may_have_rotated)


def full_search(folder: Path, query: LogQuery, most: int) -> FoundLines:
    """The last `most` lines, from rotated and compressed files too."""
    labels, found = query.labels(), deque[FoundLine]()
    deadline = time.monotonic() + FULL_SEARCH_LIMIT
    for lines in _files_of_period(folder, query):
        parsed = (_parse(line.rstrip("\n"), labels) for line in lines if line and labels in line)
        found.extendleft(reversed(deque(filter(None, parsed), maxlen=most - len(found))))
        if len(found) == most or time.monotonic() > deadline:
            return FoundLines(list(found), searched_all=False)
    return FoundLines(list(found), searched_all=True)


def _files_of_period(folder: Path, query: LogQuery) -> Iterator[Iterator[str | None]]:
    """The lines of each file that may have some of the period, newest file first."""
    yield logs.read_current(folder, follow=False)
    later = _stamp(query.until + 60).decode()
    for path in logs.files_newest_first(folder):
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_mtime < query.since - 60:
                return
        if next(logs.read_rotated(path), "") < later:
            yield logs.read_rotated(path)


def _parse(line: str, labels: str) -> FoundLine | None:
    """Split a log line. None unless the labels are its own, and not part of its message."""
    parts = line.split(None, 2)
    if len(parts) < 3 or len(parts[0]) != _STAMP or not parts[2].startswith(labels):
        return None
    return FoundLine(parts[0], parts[1], parts[2].removeprefix(labels))


def _stamp(instant: float) -> bytes:
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="milliseconds")[:23].encode()


def _offset(file: BinaryIO, instant: float) -> int:
    """Where the first line at or after `instant` starts, or the end of the file."""

    def seek_to_line(offset: int) -> int:
        file.seek(max(offset - 1, 0))
        if offset:
            file.readline()
        return file.tell()

    def stamp_after(offset: int) -> bytes:
        seek_to_line(offset)
        return file.read(_STAMP) or b"~"  # The end of the file is after every time.

    size = os.fstat(file.fileno()).st_size
    return seek_to_line(bisect.bisect_left(range(size), _stamp(instant), key=stamp_after))


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    return os.pread(file.fileno(), max(end - start, 0), start)
