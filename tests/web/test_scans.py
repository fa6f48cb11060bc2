"""A page of a plug-in's list costs the same however long the list, and pages miss nothing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from curation.backlog.scans import count_up_to, scan_rows
from curation.backlog.tables import RowState
from scrapers.postings import scans
from scrapers.postings.queries import PostingFilter
from supervisor import connect, load_config, load_job
from supervisor.web import paging
from supervisor.web.download import download
from supervisor.web.paging import Page, PageRequest
from tests.helpers import Project
from tests.web import stock


def stocked(project, size):
    """Returns the configuration, and by name each scan with the type of its positions."""
    config = load_config(project.configure(stock.jobs(project)))
    with connect(config, write=True):
        pass
    stock.add_stock(project, size)
    keep, terms = load_job(config, "jobs").keep, load_job(config, "food").backlog()
    last = PostingFilter([f"Company {1_000_000 + size // stock.PER_COMPANY}"])

    def postings(chosen):
        return tuple[str, int], lambda c, at: scans.scan_postings(c, "jobs", keep, chosen, at)

    def rows(state):
        return tuple[int, int], lambda c, at: scan_rows(c, terms, state, at)

    return config, {
        "wanted": postings(PostingFilter()),
        "one company": postings(last),
        "changes": (int, lambda c, at: scans.scan_latest_changes(c, "jobs", keep, True, at)),
        "companies": (int, lambda c, at: scans.scan_companies(c, "jobs", at or 0)),
        "worst first": (tuple[int, str], lambda c, at: scans.scan_worst_first(c, "jobs", "", at)),
        "terms": rows(None),
        "parked": rows(RowState.PARKED),
    }


def read_page(connection, kind, scan, after=None, limit=100):
    request = PageRequest(after, limit)
    return request.scan(scan(connection, request.key(kind)))


def test_pages_give_each_row_once(any_project):
    config, lists = stocked(any_project, 1200)
    found = {name: [] for name in lists}
    with connect(config) as connection:
        for name, (kind, scan) in lists.items():
            after = ""
            while after is not None:
                page = read_page(connection, kind, scan, after, limit=233)
                found[name], after = found[name] + page.items, page.next
    wanted = [n for n in range(1, 1201) if n % 7]
    assert [row.id for row in found["wanted"]] == sorted(wanted, key=lambda n: n % 300)
    assert [row.id for row in found["one company"]] == [299, 599, 899, 1199]
    assert [change.cursor for change in found["changes"]] == wanted[::-1]
    assert len({company.name for company in found["companies"]}) == len(found["companies"]) == 300
    assert found["worst first"] == sorted(
        found["companies"], key=lambda c: (c.last_outcome == "ok", -c.failure_streak, c.name)
    )
    assert [row.id for row in found["terms"]] == list(range(1, 1201))
    assert [row.id for row in found["parked"]] == sorted(range(901, 1201), key=lambda n: -(n % 5))


@pytest.mark.parametrize("name", ["one company", "worst first"])
def test_a_page_whose_time_is_up_says_that_there_is_more(project, monkeypatch, name):
    config, lists = stocked(project, 40)
    with connect(config) as connection:
        whole = read_page(connection, *lists[name])
        monkeypatch.setattr(paging, "SCAN_LIMIT", -1)
        pages = [read_page(connection, *lists[name])]
        while pages[-1].next and len(pages) < 99:
            pages.append(read_page(connection, *lists[name], pages[-1].next))
    assert [row for page in pages for row in page.items] == whole.items
    assert pages[-1].next is None and any(not page.items and page.next for page in pages)


def test_a_longer_list_costs_no_more(tmp_path, temp, monkeypatch):
    """The cost is in instructions of SQLite's virtual machine, by the ten."""
    monkeypatch.setattr(paging, "SCAN_LIMIT", 60)
    costs, ticks = {}, []
    for size in (4000, 16_000):
        (folder := tmp_path / str(size)).mkdir()
        config, lists = stocked(Project(folder, temp), size)
        terms = load_job(config, "food").backlog()
        with connect(config) as connection:
            connection.connection.set_progress_handler(lambda: ticks.append(1), 10)
            for name, (kind, scan) in lists.items():
                ticks.clear()
                read_page(connection, kind, scan, read_page(connection, kind, scan).next)
                costs[name, size] = len(ticks)
            ticks.clear()
            assert count_up_to(connection, terms, RowState.CLOSED, 1001) == 1001
            costs["count", size] = len(ticks)
    assert [name for name, _ in costs if costs[name, 16_000] > 1.2 * costs[name, 4000]] == []


def test_an_export_of_several_pages_has_one_header_and_never_ends_early_in_silence():
    pages = {None: Page([], "1"), "1": Page([{"n": "n"}], "2"), "2": Page([{"n": "=2"}], None)}

    async def body():
        response = download("rows", "csv", ["n"], lambda request: pages[request.after])
        return "".join([piece async for piece in response.body_iterator])

    with ThreadPoolExecutor(1) as thread:  # Playwright may have a loop in this one.
        assert thread.submit(asyncio.run, body()).result() == "n\nn\n'=2\n"
        del pages["2"]
        assert isinstance(thread.submit(asyncio.run, body()).exception(), KeyError)
