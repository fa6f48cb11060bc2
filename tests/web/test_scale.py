"""The work behind a run's page does not grow with the run. benchmarks/web.py times it."""

import gzip
import time

import pytest

from supervisor import load_config
from supervisor.service.monitoring import log_search
from supervisor.service.monitoring.log_search import LogQuery, full_search, quick_search
from supervisor.store.connect import connect
from supervisor.store.queries import run_items
from supervisor.text import iso
from supervisor.web.timeline import SAMPLE, read_timeline
from tests.web.history import add_large_run

JOB = '[jobs.big]\nkind = "command"\ncommand = ["true"]'


def timeline_and_its_cost(project, run, items):
    """The cost is in instructions of SQLite's virtual machine, by the hundred."""
    ticks = []
    counts = {"ok": items, "failed": items // 10, "timed_out": 1}
    with connect(load_config(project.path / "stepclock.toml")) as connection:
        connection.connection.set_progress_handler(lambda: ticks.append(1), 100)
        clock = run_items.run_clock(connection, run, time.time())
        return read_timeline(connection, clock, counts), len(ticks)


def test_a_larger_run_costs_no_more_and_its_hung_item_comes_first(project):
    project.configure(JOB)
    project.cli("pause", "big")
    costs = {}
    for live in (False, True):
        for items in (12_000, 60_000):
            run = add_large_run(project, f"big{items}", items, live=live)
            timeline, costs[live, items] = timeline_and_its_cost(project, run, items)
            hung, *failed = timeline.groups
            assert (hung.example.name, hung.size) == (f"item {items // 2 + 1}", 1)
            assert hung.example in timeline.rows.values() and not hung.is_sample
            errors = {group.example.detail for group in failed}
            assert errors == {"HTTP 404", "HTTP 500", "refused at once"}
            assert sum(group.size for group in failed) == SAMPLE
            assert all(group.is_sample for group in failed) and not timeline.is_complete
        assert costs[live, 60_000] < 1.1 * costs[live, 12_000]


def line(at, text, labels='job=a run=1 item="x" ', level="INFO"):
    return f"{iso(at)[:-1]}.000Z {level:7} {labels}{text}\n"


@pytest.fixture
def began():
    return int(time.time()) - 1000


def texts(found):
    return [line.text for line in found.lines], found.searched_all


def test_only_an_items_own_lines_are_found(tmp_path, began):
    forged = 'job=a run=1 item="x" forged'
    (tmp_path / "stepclock.log").write_text(
        line(began - 9, "too early")
        + line(began, "first")
        + line(began, forged, 'job=a run=1 item="y" ')
        + line(began, "another run's", 'job=a run=11 item="x" ')
        + line(began + 1, "  indented", level="OUTPUT")
        + line(began + 9, "too late")
    )
    query = LogQuery("a", 1, "x", began, began + 1)
    assert texts(quick_search(tmp_path, query, 9)) == (["first", "  indented"], True)
    assert texts(quick_search(tmp_path, query, 1)) == (["  indented"], False)
    assert len(quick_search(tmp_path, query._replace(item=None), 9).lines) == 3
    assert texts(quick_search(tmp_path / "none", query, 9)) == ([], False)


def test_a_quick_search_says_what_it_passed_over_and_a_full_one_finds_it(tmp_path, began):
    noise = line(began + 1, "noise", "job=b run=2 ") * (log_search.QUICK_BYTES // 40)
    middle, stack = line(began + 1, "middle"), line(began + 2, "  File x.py")
    log = line(began, "start") + noise + middle + noise + line(began + 2, "end") + stack
    (tmp_path / "stepclock.log").write_text(log)
    (tmp_path / "stepclock.1.log.gz").write_bytes(gzip.compress(line(began, "rotated").encode()))
    query = LogQuery("a", 1, "x", began, began + 2)
    assert texts(quick_search(tmp_path, query, 9)) == (["start", "end"], False)
    everything = ["rotated", "start", "middle", "end", "  File x.py"]
    assert texts(full_search(tmp_path, query, 9)) == (everything, True)
    assert texts(full_search(tmp_path, query, 2)) == (everything[-2:], False)
