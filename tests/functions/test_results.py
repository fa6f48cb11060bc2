"""Paging and pruning the values of `python` jobs."""

import json

import pytest
import sqlalchemy as sa

from supervisor import Outcome
from supervisor.store import schema
from supervisor.store.queries import results


@pytest.fixture
def connection():
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        schema.results.create(connection)
        yield connection


def save(connection, item, at, value="1", job="j"):
    outcome = Outcome.OK if value else Outcome.FAILED
    results.save(connection, results.NewResult(job, item, 1, at, outcome, value))


def test_a_page_of_large_values_is_short(connection):
    for number in range(6):
        save(connection, str(number), 1, json.dumps("x" * (1 << 20)))
    first, after = results.result_page(connection, "j")
    second, end = results.result_page(connection, "j", after)
    assert (len(first), len(second), end) == (4, 2, None)


def test_pruning_spares_an_old_value_whose_item_is_still_tried(connection, monkeypatch):
    monkeypatch.setattr(results, "PRUNED_AT_ONCE", 2)
    for item in ("left", "failing", "good", "left too"):
        save(connection, item, 10)
    save(connection, "left", 10, job="other")
    save(connection, "failing", 30, None)
    save(connection, "good", 30)
    after = 0
    while after is not None:
        after = results.prune(connection, "j", 20, after)
    assert [r.item for r in results.result_page(connection, "j")[0]] == ["failing", "good"]
    assert results.has_results(connection, "other")
