import contextlib
import gzip
import json
import pickle
import sqlite3

import pytest

from curation.mining.counting import count_terms
from curation.mining.messages import ProductSource
from supervisor import DatabaseError, InputError, StepTimeout
from supervisor.shared import Query
from tests.helpers import wait_until

LABELS = ["Salt, sugar (cane 2,5%)", "Sugar, milk, SUGAR", "", "sugar; Milk"]
COUNTS = [("sugar", 3), ("milk", 2), ("salt", 1), ("cane", 1)]
CSV = "Name;Ingredients;Lang\n" + "".join(f'x;"{label}";en\n' for label in LABELS)


def harvest(folder, name=None, *, min_count=1, query=None, **keys):
    path = name and folder / name
    query = query and Query(query, "sqlite:///shop.db", folder)
    source = ProductSource(path=path, query=query, seconds=60, **keys)
    found = count_terms(source, min_count)
    return [(e.term, e.frequency) for page in found.pages for e in pickle.loads(page)], found


def mine_job(keys):
    return f'[jobs.mine]\nkind = "mine"\n{keys}'


@pytest.fixture
def shop(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("CREATE TABLE products (id integer primary key, text)")
        database.executemany("INSERT INTO products VALUES (NULL, ?)", [[x or None] for x in LABELS])
    return tmp_path


def test_the_three_sources_agree(shop):
    (shop / "p.csv").write_text(CSV)
    (shop / "p.jsonl").write_text("\n".join(json.dumps({"ingredients_text": x}) for x in LABELS))
    assert harvest(shop, "p.csv")[0] == harvest(shop, "p.jsonl")[0] == COUNTS
    assert harvest(shop, query="SELECT text FROM products WHERE text LIKE '%:a%' OR 1")[0] == COUNTS
    assert (
        harvest(shop, query="SELECT * FROM products", column="TEXT", min_count=2)[0] == COUNTS[:2]
    )


def test_gzip_files_are_mined(tmp_path):
    lines = "\n".join(json.dumps({"label": label}) for label in LABELS)
    for name, text in (("p.csv.gz", CSV), ("p.jsonl.gz", lines)):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
        assert harvest(tmp_path, name)[0] == COUNTS


def test_each_language_is_counted_apart_and_a_label_may_be_left_whole(tmp_path):
    rows = ["prune,en", "prune,fr", "prune,FR", "prune,", '"Cotton, organic",']
    (tmp_path / "p.csv").write_text("\n".join(["label,language", *rows]))
    [page] = harvest(tmp_path, "p.csv", splits=False)[1].pages
    found = [(term.term, term.language, term.frequency) for term in pickle.loads(page)]
    assert found == [("prune", "fr", 3), ("prune", "en", 1), ("Cotton, organic", None, 1)]
    assert harvest(tmp_path, "p.csv", min_count=4)[0] == [("prune", 3), ("prune", 1)]


def test_bad_lines_are_counted_and_the_rest_are_read(tmp_path):
    lines = ['{"label": ["oil", "salt"]}', "{oops", '{"label": 5}', "", '{"name": "no label"}']
    (tmp_path / "p.jsonl").write_text("\n".join([*lines, json.dumps({"label": "a" * 50_001})]))
    counts, found = harvest(tmp_path, "p.jsonl")
    assert (counts, found.skipped) == ([("oil", 1), ("salt", 1)], 3)
    assert found.first_problem.startswith("line 2:")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", "name,price\na,1\n", "found no header"),
        ("p.jsonl", '{"name": "a"}', "set column to one of name"),
        ("p.jsonl", "\n\n", "the file is empty"),
        ("p.json", '[{"label": "a"}]', "not JSON Lines"),
        ("p.jsonl", "name,label\na,b\n", "no row could be read"),
    ],
)
def test_a_file_that_cannot_be_mined_says_why(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        harvest(tmp_path, name)


@pytest.mark.parametrize(
    ("name", "text"), [("p.csv", "label\nčesnek\n"), ("p.jsonl", '{"label": "česnek"}')]
)
@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_the_encoding_key_decides_how_a_file_is_read(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding=encoding)
    counts, found = harvest(tmp_path, name, encoding=encoding)
    assert (counts, found.warnings) == ([("česnek", 1)], [])


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_json_lines_in_another_encoding_name_the_key(tmp_path, encoding):
    (tmp_path / "p.jsonl").write_text('{"label": "česnek"}', encoding=encoding)
    with pytest.raises(InputError, match="set `encoding`"):
        harvest(tmp_path, "p.jsonl")


def test_a_run_says_that_it_guessed_the_encoding_until_the_key_is_set(kitchen):
    (kitchen.project.path / "p.csv").write_text("label\nčesnek\n", encoding="cp1250")
    kitchen.configure(top=mine_job('catalog = "p.csv"\nencoding = "cp1250"'))
    assert "encoding" not in kitchen.project.json("run", "mine")["items"][0]["detail"]
    assert list(kitchen.rows()) == ["česnek"]
    kitchen.configure(top=mine_job('catalog = "p.csv"'))
    assert "set `encoding`" in kitchen.project.json("run", "mine")["items"][0]["detail"]
    kitchen.configure(top=mine_job('catalog = "p.csv"\nencoding = "czech"'))
    assert 'encoding "czech" is unknown' in kitchen.project.cli("check").stderr


def test_a_catalogue_that_is_mostly_unreadable_is_no_success(kitchen):
    kitchen.project.write("p.jsonl", '{"label": "salt"}\n{oops\n{oops\n')
    kitchen.configure(top=mine_job('catalog = "p.jsonl"'))
    run = kitchen.project.json("run", "mine")
    assert (run["status"], run["success"]) == ("partial", False)
    assert run["reason"].startswith("1 of 3 labels worked")


def test_a_query_cannot_write(shop):
    with pytest.raises(DatabaseError, match="readonly"):
        harvest(shop, query="DELETE FROM products RETURNING text")


def test_a_query_that_the_server_cancels_at_the_clock_has_timed_out(postgres, tmp_path):
    url, query = postgres.url("postgres"), "SELECT pg_sleep(9)"
    slow = ProductSource(query=Query(query, url, tmp_path), seconds=0.1)
    with pytest.raises(StepTimeout, match='step "mining"'):
        count_terms(slow, 1)


def test_the_most_frequent_are_asked_first_and_mining_again_doubles_nothing(any_kitchen):
    kitchen = any_kitchen
    kitchen.project.write("p.csv", CSV)
    kitchen.configure("batch_size = 3", top=mine_job('catalog = "p.csv"'), fill=["oil", "Milk"])
    assert "3 new terms" in kitchen.project.json("run", "mine")["items"][0]["detail"]
    kitchen.run("--limit", 3)
    assert kitchen.model.asked() == ["sugar", "Milk", "salt"]
    assert kitchen.project.json("run", "mine")["status"] == "succeeded"
    assert [row.frequency for row in kitchen.rows().values()] == [0, 2, 3, 1, 1]
    assert list(kitchen.rows("open")) == ["oil", "cane"]


def test_an_endless_query_ends_at_the_mining_clock(any_kitchen, shop):
    kitchen, server = any_kitchen, any_kitchen.project.database
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
    query = "SELECT pg_sleep(600)" if server else endless
    source = f'database = "{server or "sqlite:///shop.db"}"\nquery = "{query}"'
    kitchen.configure(top=f'clocks.mining = "1.5s"\n{mine_job(source)}')
    run = kitchen.project.json("run", "mine")
    assert run["status"] == "timed_out" and run["items"][0]["step"] == "mining"

    def sleepers():
        with kitchen.connect() as connection:
            active = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            return connection.exec_driver_sql(f"{active} AND datname = current_database()").scalar()

    if server:
        wait_until(lambda: not sleepers())
