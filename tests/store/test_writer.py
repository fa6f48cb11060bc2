import asyncio
import logging
import sqlite3

import pytest
import sqlalchemy as sa

from supervisor import DatabaseError, StepTimeout, connect, load_config
from supervisor.store.backends.pg_connection import OperationalError, open_connection
from supervisor.store.writer import Writer
from tests.postgres import Relay, sql

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


def drive(project, scenario):
    config = load_config(project.configure('[clocks]\ndb = "2s"'))

    async def main():
        writer = Writer(config)
        await writer.open()

        def execute(statement, lane="a", patience=60):
            def work(connection):
                return connection.exec_driver_sql(statement).rowcount

            return writer.submit(work, step="write", lane=lane, patience=patience)

        try:
            await execute("CREATE TABLE t (n integer)")
            await scenario(execute, writer)
        finally:
            writer.close()

    asyncio.run(main())
    with connect(config) as connection:
        return connection.scalars(sa.text("SELECT n FROM t ORDER BY n")).all()


def test_a_bad_write_fails_alone(any_project):
    async def scenario(execute, writer):
        writes = [execute(f"INSERT INTO {table} VALUES ({n})") for n, table in enumerate("txt")]
        results = await asyncio.gather(*writes, return_exceptions=True)
        assert [type(result) for result in results] == [int, DatabaseError, int]

    assert drive(any_project, scenario) == [0, 2]


def test_a_statement_past_its_clock_is_really_cancelled(any_project):
    async def scenario(execute, writer):
        with pytest.raises(StepTimeout, match='step "write" timed out after 2000 ms'):
            await execute("SELECT pg_sleep(600)" if any_project.database else ENDLESS)
        await execute("INSERT INTO t VALUES (1)")
        if any_project.database:
            assert not sql(
                any_project.database,
                "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' "
                "AND datname = current_database()",
            )

    assert drive(any_project, scenario) == [1]


def test_a_write_that_was_given_up_on_does_not_land_later(project):
    async def scenario(execute, writer):
        lock = sqlite3.connect(project.path / "state/stepclock.db", isolation_level=None)
        lock.execute("BEGIN IMMEDIATE")
        held = execute("INSERT INTO t VALUES (1)")
        with pytest.raises(StepTimeout, match="locked"):
            await execute("INSERT INTO t VALUES (2)", patience=3)
        await asyncio.sleep(1.5)  # past the attempt that was under way
        lock.close()
        await held

    assert drive(project, scenario) == [1]


def test_a_commit_whose_answer_is_lost_takes_effect_once(project, postgres):
    relay = Relay(postgres.new_database())
    project.database = relay.url

    async def scenario(execute, writer):
        relay.lose_commit_answers = 1
        assert await execute("INSERT INTO t VALUES (1)") == 1
        assert relay.lose_commit_answers == 0

    assert drive(project, scenario) == [1]
    relay.close()


def test_a_connection_lost_amid_many_rows_puts_no_stray_line_on_stderr(
    postgres, capsys, monkeypatch
):
    monkeypatch.setattr(logging.root, "handlers", [])  # As outside pytest.
    connection = open_connection(postgres.new_database(), 30, write=True, lock_wait=1)
    with pytest.raises(OperationalError):
        query = "SELECT pg_terminate_backend(pg_backend_pid()), %s"
        connection.cursor().executemany(query, [[number] for number in range(5000)])
    assert capsys.readouterr().err == ""
