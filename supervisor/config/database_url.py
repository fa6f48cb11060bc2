"""Validates the `database` URL, and names the database in messages without its password."""

from pathlib import Path
from typing import TYPE_CHECKING

from supervisor.errors import ConfigError

if TYPE_CHECKING:
    from sqlalchemy import URL

UNREADABLE_URL = (
    "the database URL cannot be read; percent-encode @ : / ? and % in passwords and names"
)
POSTGRESQL = "postgresql+psycopg://"
SQLITE = "sqlite:///"


def database_url(given: str, folder: Path) -> str:
    """Normalise the URL: one spelling of the scheme, and a SQLite path relative to `folder`."""
    scheme, _, rest = given.partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        _parse_servers(POSTGRESQL + rest)
        return POSTGRESQL + rest
    if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return f"{SQLITE}{folder / rest[1:]}"
    raise ConfigError('database must be "sqlite:///FILE" or "postgresql+psycopg://USER@HOST/NAME"')


def describe_postgresql_url(url: str) -> str:
    """The URL with its password masked, and without its query, which may hold one too."""
    return ", ".join(server.render_as_string(hide_password=True) for server in _parse_servers(url))


def libpq_url(url: str) -> str:
    return "postgresql://" + url.removeprefix(POSTGRESQL)


def _parse_servers(url: str) -> list["URL"]:
    """Parse a PostgreSQL URL into one URL for each of its hosts, without the query.

    libpq makes the connection, so the URL is first cut where libpq cuts it: SQLAlchemy knows no
    list of hosts, and would take an "@" in the query for the end of a password. A password with a
    bare "@" or "/" is refused, because libpq would quote its tail in errors, as the host.
    """
    # Imported here, so that `status` on SQLite never loads it.
    from sqlalchemy import make_url

    authority, _, path = url.removeprefix(POSTGRESQL).partition("/")
    login, at, hosts = authority.partition("@") if "@" in authority else ("", "", authority)
    name = path.partition("?")[0]
    if "@" in hosts + name:
        raise ConfigError(UNREADABLE_URL)
    try:
        return [
            make_url(f"{POSTGRESQL}{login}{at}{host.removesuffix(':')}/{name}")
            for host in hosts.partition("?")[0].split(",")
        ]
    except ValueError:  # The port is no number, and may be the first half of a password.
        raise ConfigError(UNREADABLE_URL) from None
