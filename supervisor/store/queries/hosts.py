"""A quick look at the supervisors that share a PostgreSQL database.

`status` has a second to answer in, so this goes without SQLAlchemy and gives up early.
"""

import json
import threading
from typing import Any

from supervisor.errors import DatabaseError
from supervisor.text import scrub

_QUERY = """
    SELECT snapshot, extract(epoch FROM clock_timestamp() - seen_at)::float FROM run_owners
    WHERE snapshot IS NOT NULL AND ended_at IS NULL ORDER BY id
"""


def glance(url: str, limit: float) -> list[tuple[dict[str, Any], float]]:
    """Each live owner's snapshot, with its age in seconds."""
    # Loading psycopg is no part of the time that the server has to answer in.
    from supervisor.store.backends.pg_connection import open_connection

    answer: list[list[tuple[dict[str, Any], float]] | Exception] = []

    def look() -> None:
        try:
            with open_connection(url, limit, write=False, lock_wait=limit) as connection:
                made = connection.execute("SELECT to_regclass('run_owners')").fetchall()[0][0]
                rows = connection.execute(_QUERY).fetchall() if made else []
            answer.append([(json.loads(snapshot), age) for snapshot, age in rows])
        except Exception as error:
            answer.append(error)

    # In a thread, because neither libpq's shortest connect nor a name lookup fits the limit.
    thread = threading.Thread(target=look, daemon=True)
    thread.start()
    thread.join(limit)
    if not answer:
        raise DatabaseError(f"no answer in {limit:g} s")
    if isinstance(answer[0], Exception):
        raise DatabaseError(scrub(str(answer[0]).strip().partition("\n")[0]))
    return answer[0]
