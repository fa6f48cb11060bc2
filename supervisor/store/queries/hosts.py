"""Fetches the snapshots of the supervisors that share a PostgreSQL database.

`status` has a second to answer in, so this does without SQLAlchemy and gives up early.
"""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from supervisor.errors import DatabaseError, driver_message
from supervisor.text import scrub

Borrow = Callable[[], contextlib.AbstractContextManager[Any]]  # gives a psycopg connection
_QUERY = """
    SELECT snapshot, extract(epoch FROM clock_timestamp() - seen_at)::float FROM run_owners
    WHERE snapshot IS NOT NULL AND ended_at IS NULL ORDER BY id
"""


class StoredSnapshot(NamedTuple):
    text: str
    age: float  # seconds


def fetch_snapshots(url: str, limit: float, borrow: Borrow | None = None) -> list[StoredSnapshot]:
    """The snapshot of each owner that has not been ended. Raises DatabaseError.

    It opens a connection of its own, unless it can `borrow` one.
    """
    # Imported first, so that loading psycopg takes nothing from the server's time to answer.
    from supervisor.store.backends.pg_connection import open_connection

    own: Borrow = partial(open_connection, url, limit, write=False, lock_wait=limit)
    answer: Future[list[StoredSnapshot]] = Future()

    def fetch() -> None:
        try:
            with (borrow or own)() as connection:
                exists = connection.execute("SELECT to_regclass('run_owners')").fetchall()[0][0]
                rows = connection.execute(_QUERY).fetchall() if exists else []
            answer.set_result([StoredSnapshot(*row) for row in rows])
        except Exception as error:
            answer.set_exception(DatabaseError(scrub(driver_message(error))))

    # In a thread, because neither libpq's shortest connect timeout nor a name lookup fits `limit`.
    threading.Thread(target=fetch, daemon=True).start()
    with contextlib.suppress(TimeoutError):
        return answer.result(limit)
    raise DatabaseError(f"no answer in {limit:g} s")
