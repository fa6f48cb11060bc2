"""A psycopg connection on which no wait outlasts its clock, even if the server goes silent."""

import logging
import math
import time
from typing import Any

from supervisor.config.database_url import UNREADABLE_URL, libpq_url
from supervisor.errors import DatabaseError

try:
    import psycopg
except ImportError:
    raise DatabaseError(
        'PostgreSQL needs psycopg; install stepclock with its extra: pip install ".[postgresql]"'
    ) from None

# The server gives up first, so that a slow statement can be told from a silent network.
SERVER_SHARE = 0.9
IDLE_SETTING = "idle_in_transaction_session_timeout"
USABLE_ENCODINGS = ("UTF8", "SQL_ASCII")
_POOLER_REFUSES_OPTIONS = "unsupported startup parameter"  # PgBouncer's words; it sends no SQLSTATE
OperationalError = psycopg.OperationalError
# Silence psycopg's warnings about clean-ups on a lost connection: the loss is raised anyway.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class BoundedConnection(psycopg.Connection[Any]):
    """Closes itself and raises OperationalError when the server is silent for `limit` seconds."""

    limit = math.inf

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, exchange: Any) -> Any:
        """Add a deadline to psycopg's generator, which it resumes several times a second."""
        deadline = time.monotonic() + self.limit
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                if not ready and time.monotonic() > deadline:
                    self.pgconn.finish()
                    raise OperationalError(f"no answer from the server in {self.limit:g} s")
                wanted = exchange.send(ready)
        except StopIteration as finished:
            return finished.value


def open_connection(url: str, limit: float, *, write: bool, lock_wait: float) -> BoundedConnection:
    """Connect, and set the session's timeouts and isolation. `limit` bounds each statement."""
    try:
        connection = BoundedConnection.connect(
            libpq_url(url),
            autocommit=True,
            connect_timeout=math.ceil(limit),
            client_encoding="utf8",
            fallback_application_name="stepclock",
        )
    except (psycopg.ProgrammingError, UnicodeError):
        # libpq quotes the part that it could not read, which may be the password.
        raise DatabaseError(UNREADABLE_URL) from None
    except OperationalError as error:
        if _POOLER_REFUSES_OPTIONS in str(error):
            raise DatabaseError(
                "the connection pooler refuses `options`; take it out of the database URL, and "
                "name the schema with: ALTER ROLE ... SET search_path = SCHEMA"
            ) from None
        raise
    encoding = connection.info.parameter_status("server_encoding")
    if write and encoding not in USABLE_ENCODINGS:
        connection.close()
        raise DatabaseError(
            f"the database's encoding is {encoding}, which cannot hold all that pages and commands "
            "say; create one with ENCODING 'UTF8'"
        )
    connection.limit = limit
    settings = {
        "statement_timeout": math.ceil(limit * SERVER_SHARE * 1000),
        "lock_timeout": math.ceil(lock_wait * 1000),
        # A frozen writer must not keep its locks. A reader may be feeding a pager.
        IDLE_SETTING: math.ceil(limit * 1000) if write else 0,
        "default_transaction_read_only": "off" if write else "on",
        "default_transaction_isolation": "read committed" if write else "repeatable read",
    }
    connection.execute(
        "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) s(name, value)",
        (list(settings), [str(value) for value in settings.values()]),
    )
    connection.autocommit = False
    return connection
