"""A company keeps its row, and so its history, through edits of the catalog."""

import asyncio
import itertools
import random
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from scrapers.catalog.source import CatalogSource
from scrapers.crawl.catalog_loading import load_catalog
from scrapers.identity.catalog_plan import read_packed
from scrapers.postings.tables import catalog_steps, companies, metadata

END_MARK = catalog_steps.c.companies.is_(None)


class Killed(Exception):
    pass


class Store:
    """The real loader and tables, with the child's work and the transactions done in place."""

    def __init__(self, path):
        self.path = path / "companies.csv"
        self.engine = sa.create_engine("sqlite://")
        metadata.create_all(self.engine)

    def load(self, rows, transactions=None):
        """The id of each row's company. Rows are `name,url,country,id,selector,board_url`."""
        self.path.write_text("name,url,country,id,selector,board_url\n" + rows.replace("|", "\n"))
        count = itertools.count()

        async def transact(work, step):
            if next(count) == transactions:
                raise Killed
            with self.engine.begin() as connection:
                return work(connection)

        async def call(task):
            return read_packed(*task.args)

        async def load():
            log = SimpleNamespace(warning=print, info=print)
            run = SimpleNamespace(job="jobs", options={}, selected=list, plan=list, log=log)
            run.call, run.read, run.write = call, transact, transact
            loaded = await load_catalog(run, CatalogSource(self.path), ["jobs"])
            return [stored.id async for stored in loaded.chosen()]

        ids = asyncio.run(load())
        assert self.column(sa.select(companies.c.id).where(companies.c.listed)) == sorted(ids)
        assert not self.column(sa.select(catalog_steps.c.number))
        return ids

    def column(self, query):
        with self.engine.connect() as connection:
            return sorted(connection.scalars(query))


@pytest.fixture
def new_store(tmp_path, monkeypatch):
    monkeypatch.setattr("gc.disable", lambda: None)
    return lambda: Store(tmp_path)


LEVER = "jobs.lever.co"
# Successive catalogs, and the ids of the last one's rows. The first one's are 1, 2 and so on.
EDITS = {
    "renamed": (["Acme,a.x|Beta,b.x", "BETA,b.x|Acme GmbH,http://www.a.x/"], [2, 1]),
    "moved": (["Acme,a.x,DE|Beta,b.x", "acme,new.x,Germany|Beta,b.x"], [1, 2]),
    "names swapped": (["A,a.x|B,b.x|C,c.x", "B,a.x|C,b.x|A,c.x"], [1, 2, 3]),
    "addresses swapped, with ids": (["A,a.x,,1|B,b.x,,2", "A,b.x,,1|B,a.x,,2"], [1, 2]),
    "namesake put above": (["Acme,a.x", "Acme,other.x|Acme,a.x"], [2, 1]),
    "namesakes reordered": (["A,a.x|A,b.x", "A,b.x|A,a.x"], [2, 1]),
    "first namesake leaves": (["A,a.x|A,b.x", "A,b.x"], [2]),
    "second namesake moves": (["A,a.x|A,b.x", "A,a.x|A,c.x"], [1, 2]),
    "namesakes move, by country": (["A,a.x,DE|A,b.x,NL", "A,d.x,NL|A,c.x,DE"], [2, 1]),
    "namesakes move, by site": (["A,a.x|A,b.x", "A,b.x/jobs|A,a.x/jobs"], [2, 1]),
    "namesakes move, no sign": (["A,a.x|A,b.x", "A,c.x|A,d.x"], [3, 4]),
    "one becomes two": (["A,a.x", "A,b.x|A,c.x"], [2, 3]),
    "namesake abroad": (["A,a.x,DE", "A,b.x,France"], [2]),
    "namesake with another id": (["A,a.x,,1", "A,b.x,,2"], [2]),
    "all changes, with an id": (["A,a.x,DE,7", "B,b.x,NL,7.0"], [1]),
    "all changes, without": (["A,a.x", "B,b.x"], [2]),
    "all changes but the board": ([f"A,a.x,,,,{LEVER}/a", f"B,{LEVER}/a"], [1]),
    "ids added, then used": (["A,a.x|B,b.x", "B,b.x,,1|A2,a.x,,2", "C,c.x,,2|D,d.x,,1"], [1, 2]),
    "ids removed": (["A,a.x,,1|B,b.x,,2", "B,new.x|A2,a.x"], [2, 1]),
    "ids are row numbers": (["A,a.x,,1|B,b.x,,2", "N,n.x,,1|A2,a.x,,2|B,b.x,,3"], [3, 1, 2]),
    "row numbers, one replaced": (["A,a.x,,1|B,b.x,,2", "N,n.x,,1|A,a.x,,2"], [3, 1]),
    "an id is copied": (["A,a.x,,1", "N,n.x,,1|A,a.x,,1"], [2, 1]),
    "comes back": (["A,a.x|B,b.x", "B,b.x", "B,b.x|A,a.x"], [2, 1]),
    "comes back renamed": (["A,a.x|B,b.x", "B,b.x", "A2,a.x"], [1]),
    "comes back on its site": (["A,a.x|B,b.x", "B,b.x", "A,a.x/jobs"], [1]),
    "comes back by id": (["A,a.x,,1|B,b.x,,2", "B,b.x,,2", "C,c.x,,1"], [1]),
    "namesake of one that left": ([f"A,{LEVER}/a|B,b.x", "B,b.x", f"A,{LEVER}/n"], [3]),
    "and then it comes back": (["A,a.x|B,b.x", "B,b.x", "A,n.x", "A,n.x|A,a.x"], [3, 1]),
    "comes back under a name that leaves": (["A,a.x|B,b.x", "B,b.x", "B,a.x"], [1]),
    "one page, names swapped": (["A,g.x,,,.a|B,g.x,,,.b", "B,g.x,,,.a|A,g.x,,,.b"], [1, 2]),
    "one page, another list": (["A,g.x,,,.a", "B,g.x,,,.b"], [2]),
    "selector mended": (["A,g.x,,,.a", "A,g.x,,,.b"], [1]),
    "two countries reordered": (["A,a.x,DE|A BV,a.x,NL", "A BV,a.x,NL|A,a.x,DE"], [1]),
    "a name like a former one's": (["A,a.x,DE", "A,b.x,NL|A (former #1),c.x"], [2, 3]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit(new_store, edit):
    store, (catalogs, expected) = new_store(), EDITS[edit]
    assert [store.load(rows) for rows in catalogs][-1] == expected
    assert store.load(catalogs[-1]) == expected


def test_a_name_that_the_first_release_made_unique_is_understood(new_store):
    store = new_store()
    store.load("A,a.x|A,b.x")
    with store.engine.begin() as connection:
        connection.execute(companies.update().values(catalog_name=""))
    assert store.load("A,a.x|A,c.x") == [1, 2]


def test_a_kill_after_any_transaction_changes_no_decision(new_store, monkeypatch):
    monkeypatch.setattr("scrapers.catalog.packing.ROWS_PER_PIECE", 1)
    # Once one C has been marked as gone, the other would look like the only candidate.
    before, after = "A,a.x|B,b.x|C,c.x|C,d.x", "B,a.x|A,b.x|C,e.x"
    for transactions in itertools.count():
        store = new_store()
        store.load(before)
        try:
            store.load(after, transactions)
            break
        except Killed:
            is_logged = store.column(sa.select(catalog_steps).where(END_MARK))
            if store.column(sa.select(catalog_steps)) and not is_logged:
                assert store.load(before) == [1, 2, 3, 4]
                assert store.column(sa.select(companies.c.id)) == [1, 2, 3, 4]
            assert store.load(after) == [1, 2, 5], transactions
    assert transactions > 20


def test_no_history_changes_hands_in_random_edits(new_store):
    """Names come from a small set, so they collide. No address passes to another company."""
    for seed in range(8):
        chance, store, fresh = random.Random(seed), new_store(), itertools.count()
        world = {n: [chance.choice("ABC"), f"{next(fresh)}.x"] for n in range(6)}
        ids = {}
        for _ in range(8):
            world[chance.randrange(6)][0] = chance.choice("ABCD")
            present = chance.sample(sorted(world), chance.randint(1, 6) if ids else 6)
            loaded = store.load("|".join(",".join(world[n]) for n in present))
            assert loaded == [ids.setdefault(*pair) for pair in zip(present, loaded, strict=True)]
