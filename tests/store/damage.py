"""Damages one page of a table, as a failing disk would."""

from tests.postgres import sql
from tests.store.history import rows


def damage_a_page(project, table, server=None):
    """On PostgreSQL, the project gets a damaged copy of its database, which is not cached."""
    if project.database:
        name = project.database.rpartition("/")[2]
        copy = f"CREATE DATABASE {name}_copy TEMPLATE {name} STRATEGY file_copy"
        [(version,)] = sql(project.database, "SHOW server_version_num")
        sql(server.url("postgres"), copy if int(version) >= 150000 else copy.partition(" STRA")[0])
        config = project.path / "stepclock.toml"
        config.write_text(config.read_text().replace(project.database, f"{project.database}_copy"))
        project.database += "_copy"
        [(file,)] = sql(project.database, "SELECT pg_relation_filepath(%s)", [table])
        path, offset = server.folder / file, 0
    else:
        [(page,)] = rows(project, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
        [(size,)] = rows(project, "PRAGMA page_size")
        path, offset = project.path / "state/stepclock.db", (page - 1) * size
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 512)
