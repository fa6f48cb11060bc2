"""Validates the `database` URL, and names the database in messages without its password."""

from pathlib import Path
from urllib.parse import urlsplit

from supervisor.errors import ConfigError

UNREADABLE_URL = (
    "the database URL cannot be read; percent-encode @ : / ? and % in passwords and names"
)
POSTGRESQL = "postgresql+psycopg://"
SQLITE = "sqlite:///"


def database_url(given: str, folder: Path) -> str:
    """Normalise the URL: one spelling of the scheme, and a SQLite path relative to `folder`."""
    scheme, _, rest = given.partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        _split_by_host(POSTGRESQL + rest)
        return POSTGRESQL + rest
    if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return f"{SQLITE}{folder / rest[1:]}"
    raise ConfigError('database must be "sqlite:///FILE" or "postgresql+psycopg://USER@HOST/NAME"')


def describe_postgresql_url(url: str) -> str:
    """The URL with its password masked, and without its query, which may hold one too."""
    from sqlalchemy import make_url  # Too slow to load for `status`, which only reads the file.

    servers = map(make_url, _split_by_host(url))
    return ", ".join(server.render_as_string(hide_password=True) for server in servers)


def libpq_url(url: str) -> str:
    return "postgresql://" + url.removeprefix(POSTGRESQL)


def _split_by_host(url: str) -> list[str]:
    """One URL for each host of a PostgreSQL URL, without the query. Raises ConfigError.

    libpq makes the connection, so the URL is cut where libpq cuts it. SQLAlchemy's parser knows no
    list of hosts, and takes an "@" in the query for the end of a password. A password with a bare
    "@" or "/" is refused, because libpq would quote its tail in errors, as the host.
    """
    authority, _, path = url.removeprefix(POSTGRESQL).partition("/")
    login, at, place = authority.partition("@") if "@" in authority else ("", "", authority)
    hosts = [host.removesuffix(":") for host in place.partition("?")[0].split(",")]
    name = path.partition("?")[0]
    if "@" in place + name or not all(map(_has_valid_port, hosts)):
        raise ConfigError(UNREADABLE_URL)
    return [f"{POSTGRESQL}{login}{at}{host}/{name}" for host in hosts]


def _has_valid_port(host: str) -> bool:
    try:
        return urlsplit(f"//{host}").port != 0
    except ValueError:
        return False
