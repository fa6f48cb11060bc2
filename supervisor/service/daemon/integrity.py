"""Checks a SQLite database for damage: at the start, and whenever there is a reason to."""

import asyncio
import contextlib
import sqlite3
import threading
from concurrent.futures import Future
from pathlib import Path

from supervisor.clocks.boottime import uptime
from supervisor.service.daemon.conditions import Conditions, Severity
from supervisor.service.daemon.database import Database
from supervisor.store.backends.sqlite_file import DatabaseFile

CHECK_LIMIT = 600.0
# A check reads the whole file. The next one waits this many times as long as it took.
REST_FACTOR = 5
RECHECK_DAMAGED_AFTER = 60.0


class IntegrityChecker:
    """Runs `PRAGMA integrity_check` in a thread, beside the work, and reports what it finds.

    The reasons are a write to the file by another program, and a statement that SQLite refused.
    Damage that comes about in neither way is found when a statement meets it.
    """

    def __init__(self, database: Database, conditions: Conditions) -> None:
        self._database = database
        self._conditions = conditions
        self._checked: tuple[DatabaseFile, int] | None = None  # with its count of suspicions
        self._recheck_at: float | None = None
        self._look_again = asyncio.Event()
        database.states.subscribe(lambda jobs: self._look_again.set())  # as at every heartbeat

    async def check_if_needed(self) -> None:
        file = self._database.writer.session.file
        assert file, "only SQLite has a file"
        is_due = self._recheck_at is not None and uptime() >= self._recheck_at
        if self._checked == (file, file.suspicions) and not is_due:
            self._look_again.clear()
            await self._look_again.wait()
            return
        self._checked, self._recheck_at, began = (file, file.suspicions), None, uptime()
        try:
            damage = await _in_a_thread(file.path)
        except (sqlite3.OperationalError, RuntimeError) as error:
            self._conditions.set(
                "integrity", f"{file.path} was not checked: {error}", Severity.NOTE
            )
            self._recheck_at = uptime() + RECHECK_DAMAGED_AFTER
        else:
            if damage:
                advice = "stop the service, and restore a backup"
                self._conditions.set("damage", f"{file.path} is damaged ({damage}); {advice}")
                self._recheck_at = uptime() + RECHECK_DAMAGED_AFTER
            else:
                self._conditions.clear("damage")
            self._conditions.clear("integrity")
        await asyncio.sleep(REST_FACTOR * (uptime() - began))


async def _in_a_thread(path: Path) -> str | None:
    """Run `find_damage` in a daemon thread.

    A stop would wait for a thread of asyncio's executor.
    """
    answer: Future[str | None] = Future()
    answer.set_running_or_notify_cancel()

    def check() -> None:
        try:
            answer.set_result(find_damage(path))
        except sqlite3.Error as error:
            answer.set_exception(error)

    threading.Thread(target=check, name="integrity", daemon=True).start()
    return await asyncio.wrap_future(answer)


def find_damage(path: Path) -> str | None:
    """The first fault in the file, if it has one. Raises OperationalError if that can't be told."""
    deadline = uptime() + CHECK_LIMIT
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        connection.set_progress_handler(lambda: uptime() > deadline, 1_000_000)
        try:
            [(found,)] = connection.execute("PRAGMA integrity_check(1)")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            return str(error)
    return None if found == "ok" else found.splitlines()[-1]
