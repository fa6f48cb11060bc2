"""Writes backups. A backup gets its name only once it is verified and on the disk."""

import contextlib
import glob
import os
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import sqlalchemy as sa

from supervisor.errors import DatabaseError, InputError
from supervisor.store import migrate
from supervisor.store.backends.base import Backend
from supervisor.store.backends.sqlite import give_to_folder_owner

_DRAFT_SUFFIX = ".partial"
_SQLITE_SIDE_FILES = ("", "-wal", "-shm", "-journal")


def write_backup(
    backend: Backend, connection: sa.Connection, target: Path, *, overwrite: bool
) -> dict[str, int]:
    """Back up what the read-only `connection` sees. Returns the number of rows in each table."""
    _check_target(backend, target, overwrite)
    if not migrate.stored_revisions(connection)["supervisor"]:
        raise InputError(f"there is nothing to back up: {backend.name} has no stepclock tables")
    if missing := ", ".join(migrate.missing_tables(connection)):
        raise DatabaseError(f"{target} was not written: {backend.name} has no table {missing}")
    tables = migrate.present_tables(connection)
    try:
        with _draft_of(target, overwrite) as draft:
            return backend.write_copy(connection, draft, tables)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    except DatabaseError as error:
        raise DatabaseError(f"{target} was not written: {error}") from None


def back_up_before_migration(backend: Backend, behind: Mapping[str, str | None]) -> None:
    """Copy the SQLite file beside itself. The caller holds the write lock, and has not written.

    The copy is named after the revisions to come. So a migration that fails at each restart
    replaces its own copy, and can neither fill the disk nor replace that of an earlier upgrade.
    """
    source = Path(backend.name)
    revisions = "-".join(f"{name}-{migrate.newest_revision(name)}" for name in sorted(behind))
    target = source.with_name(f"{source.name}.before-{revisions}")
    engine = backend.engine(write=False, lock_wait=backend.config.db_clock)
    try:
        for abandoned in source.parent.glob(f".{glob.escape(target.name)}.*{_DRAFT_SUFFIX}*"):
            abandoned.unlink()
        with engine.connect() as connection, _draft_of(target, overwrite=True) as draft:
            backend.write_copy(connection, draft, migrate.present_tables(connection), quick=True)
            draft.chmod(stat.S_IMODE(source.stat().st_mode))
            give_to_folder_owner(draft)
    except (OSError, DatabaseError) as error:
        raise DatabaseError(
            f"database {source} is not migrated, because it could not be backed up first, "
            f"to {target.name}: {getattr(error, 'strerror', error)}"
        ) from None


def _check_target(backend: Backend, target: Path, overwrite: bool) -> None:
    config = backend.config
    in_use = [config.path, *(Path(backend.name + side) for side in _SQLITE_SIDE_FILES)]
    if os.path.realpath(target) in map(os.path.realpath, in_use):
        raise InputError(f"{target} is a file that stepclock is using; name another")
    if os.path.lexists(target) and not target.is_file():
        raise InputError(f"{target} is not a regular file; name a file to write")
    if os.path.lexists(target) and not overwrite:
        raise InputError(f"{target} exists already; name another file, or add --overwrite")


@contextlib.contextmanager
def _draft_of(target: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty private file, which becomes `target` if the block succeeds."""
    handle, name = tempfile.mkstemp(_DRAFT_SUFFIX, f".{target.name}.", target.parent)
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        _sync(draft)
        if not overwrite:
            target.touch(exist_ok=False)  # Another program may have made it meanwhile.
        draft.replace(target)
        _sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
