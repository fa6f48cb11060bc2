"""Whole runs of a `label` job, with real children."""

import json
import re
import sqlite3
from contextlib import closing

from tests.curation.agency import ad, label_for, labelled
from tests.curation.mock_model import completion, error


def test_a_file_is_labelled_and_then_only_what_has_changed(any_agency):
    agency, model = any_agency, any_agency.model
    refused = {"Job 1", "Job 2", "Job 3"}  # neighbours, which must not pass for an outage
    model.behave = lambda r: (
        completion(refusal="no") if r.rows[0]["title"] in refused else completion(labelled(r.rows))
    )
    ads = [ad(number, f'Line one,\n"line" {number}') for number in range(8)]
    bad = [ad(8, "x" * 501), {**ad(4), "title": "Twin"}, {**ad(9), "code": ""}, ads[5]]
    agency.write([*ads, *bad])
    agency.configure("max_input = 500\nconcurrency = 1\nbatches_per_child = 50")
    run, asked = agency.run()
    assert (run["status"], run["success"]) == ("partial", True), run["reason"]
    assert set(asked) == {row["title"] for row in ads}
    assert model.requests[0].rows == [{"id": 1, "title": "Job 0", "text": ads[0]["text"]}]
    assert {len(request.rows) for request in model.requests} == {1}
    for said in ("rows parked: 3", "rows skipped: 2", 'key "a4" too', "max_input is 500"):
        assert said in run["reason"]
    good = [ads[0], *ads[4:]]
    assert list(agency.export().values()) == [{**r, **label_for(r), "_stale": False} for r in good]
    assert list(agency.export("--state", "parked")) == ["a1", "a2", "a3", "a8"]

    refused.clear()
    edited = [{**ads[0], "text": "Edited"}, {**ads[1], "text": "Mended"}, *ads[2:7], ad(10)]
    agency.write([{**row, "note": "no input"} for row in reversed(edited)])
    run, asked = agency.run()
    assert (run["status"], asked) == ("succeeded", ["Job 0", "Job 1", "Job 10"])
    assert run["reason"] == "rows still parked from earlier runs: 2"
    expected = {
        r["code"]: {**r, "note": "no input", **label_for(r), "_stale": False} for r in edited
    }
    assert agency.export() == {key: row for key, row in expected.items() if key not in ("a2", "a3")}
    assert not agency.project.leftovers()


def test_a_query_in_batches_with_a_model_that_skips_a_row_and_renumbers(agency):
    ads = [ad(number, "short" if number else "word " * 400) for number in range(6)]
    with closing(sqlite3.connect(agency.project.path / "ads.db")) as database, database:
        database.execute("CREATE TABLE ads (code, Title, text)")
        database.executemany("INSERT INTO ads VALUES (:code, :title, :text)", ads)

    def skip_the_second(request):
        rows = [row for row in request.rows if request.number > 1 or row["id"] != 2]
        return completion(labelled({**row, "id": n} for n, row in enumerate(rows, 1)))

    agency.model.behave = skip_the_second
    source = 'query = "SELECT * FROM ads"\ndatabase = "sqlite:///ads.db"\nkey = "code"'
    keys = 'batch_size = 6\nmax_input = 1000\noverlong = "cut"'
    agency.configure(keys, source, model="input_price = 1\noutput_price = 1")
    estimate = agency.job.dry_run({"limit": 2})
    assert "take 2 of 6 open rows" in estimate and "0 parked, 1 cut" in estimate
    assert not (agency.project.path / "state").exists()
    run, _ = agency.run()
    assert (run["status"], run["reason"]) == ("succeeded", "rows cut to max_input: 1")
    first = agency.model.requests[0]
    tokens = re.search(r"whole job is 6 rows in 1 batch: roughly ([\d,]+) .* cost of", estimate)[1]
    assert 2 < len(json.dumps(first.body)) / int(tokens.replace(",", "")) < 5
    assert len(first.rows[0]["text"]) == 1000 - len("Job 0")
    exported = list(agency.export().values())
    assert [row["proof"] for row in exported] == [label_for(row)["proof"] for row in first.rows]
    assert [(row["text"], row["_cut"]) for row in exported[:2]] == [
        (ads[0]["text"], True),
        ("short", False),
    ]
    assert agency.job.dry_run({}).startswith("No row is open")


def test_a_damaged_source_erases_nothing_and_failing_rows_do_not_block_the_next_run(agency):
    source = 'rows = "ads.jsonl"\nkey = "code"'
    agency.configure("concurrency = 1\nbatches_per_child = 9", source, model="max_retries = 0")
    agency.store([ad(9)])
    agency.answer()
    lines = [*(json.dumps(ad(number)) for number in range(4)), '{"code": "a9", "ti']
    agency.project.write("ads.jsonl", "\n".join(lines))
    agency.model.behave = lambda r: (
        completion(labelled(r.rows)) if r.rows[0]["title"] == "Job 3" else error(500)
    )
    run, asked = agency.run()
    assert (run["status"], asked) == ("failed", ["Job 0", "Job 1", "Job 2"])
    assert "line 5: the line is not a JSON object" in run["reason"]
    assert list(agency.export()) == ["a9"]
    assert [row.key for row in agency.open_rows()] == ["a3", "a0", "a1", "a2"]

    agency.project.write("ads.jsonl", json.dumps({"code": "a0", "title": "T", "body": "B"}))
    run, asked = agency.run()
    assert (run["status"], asked) == ("failed", [])
    assert 'no column "text"; they have code, title, body' in run["reason"]
    assert list(agency.export()) == ["a9"]


def test_rows_that_keep_breaking_the_server_are_parked(agency):
    keys = "batch_size = 4\nconcurrency = 1\nbatches_per_child = 50"
    agency.configure(keys, model="max_retries = 0")
    ads = [ad(number) for number in range(5)]
    agency.write(ads)
    agency.store(ads)
    answered, *failed = agency.open_rows()
    agency.answer(rows=[answered])
    with agency.connect(write=True) as connection:
        agency.job.backlog().defer(connection, [row.id for row in failed])
    agency.model.behave = lambda r: (
        completion(labelled(r.rows)) if r.rows[0]["title"] in ("Job 0", "Job 4") else error(500)
    )
    run, _ = agency.run("--until-done")
    assert (run["status"], list(agency.export())) == ("partial", ["a0", "a4"]), run["reason"]
    parked = agency.export("--state", "parked").values()
    assert [(row["_tries"], "HTTP 500" in row["_reason"]) for row in parked] == [(3, True)] * 3


def test_the_results_of_a_python_job_are_labelled(agency):
    agency.project.write("pages.csv", "name\none\ntwo\n")
    agency.project.write("pages.py", "def read(item): return {'title': item['name'], 'text': 'T'}")
    top = '[jobs.pages]\nkind = "python"\nfunction = "pages:read"\nitems = "pages.csv"'
    agency.configure(source='from_job = "pages"', top=top)
    assert agency.project.json("run", "pages")["status"] == "succeeded"
    assert agency.run()[1] == ["one", "two"]
    assert agency.export()["two"]["proof"] == label_for({"title": "two", "text": "T"})["proof"]
