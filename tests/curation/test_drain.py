"""Whole runs, with real children and a real database."""

import json
import re
import threading
import time

import pytest
import trustme

from curation.backlog import store
from curation.backlog.normalize import parse_term
from tests.curation.kitchen import outcomes, words
from tests.curation.mock_model import HANG, SHORT_TIMEOUT, completion, error, items_for, shifted
from tests.helpers import wait_until


def test_each_row_closes_with_its_own_answer_and_its_source(any_kitchen):
    kitchen = any_kitchen
    kitchen.configure(model="input_price = 1000\noutput_price = 2000", fill=words(450))
    run = kitchen.run()
    assert (run["status"], outcomes(run)) == ("succeeded", ["ok"] * 12)
    assert kitchen.closed() == words(450)
    assert sorted(kitchen.model.asked()) == sorted(words(450))
    row = kitchen.rows()["word 7"]
    assert (row.model, row.run_id, len(row.prompt_version)) == ("mock", run["id"], 12)
    assert "450 of 450 rows closed" in kitchen.project.log()
    assert "1,800 tokens, cost 2.4000" in kitchen.project.log()


def test_a_share_a_limit_and_until_done(kitchen):
    kitchen.configure("batch_size = 10\nrows_per_run = 25", fill=words(70))
    assert kitchen.run()["status"] == "succeeded"
    assert kitchen.closed() == words(25)
    assert kitchen.run("--until-done", "--limit", 7)["status"] == "succeeded"
    assert kitchen.closed() == words(32)
    assert kitchen.run("--until-done")["status"] == "succeeded"
    assert len(kitchen.model.asked()) == len(kitchen.closed()) == 70


def test_the_default_run_clock_ends_a_share_but_not_until_done(kitchen):
    """Every batch fails, so none has to beat a clock, and the third cannot start within 2 s."""
    kitchen.model.behave = lambda request: error(500)
    paced = "max_retries = 0\nrequests_per_minute = 60"
    kitchen.configure("batch_size = 1", paced, top='clocks.run = "0.5s"', fill=words(3))
    assert kitchen.run()["status"] == "timed_out"
    assert kitchen.run("--until-done")["reason"].startswith("3 batches failed in a row")


def test_a_dry_run_shows_the_first_request_and_sends_nothing(kitchen):
    kitchen.configure(model="parameters = { temperature = 0 }", fill=words(90))
    shown = kitchen.project.cli("run", "food", "--dry-run", "--limit", 50).stdout
    assert "50 of 90 open rows, in 2 batches" in shown
    assert not kitchen.model.requests
    kitchen.run("--limit", 40)
    body = json.loads(shown[shown.index("\n{") : shown.index("\n}") + 2])
    assert body == kitchen.model.requests[0].body
    assert body["temperature"] == 0


def test_shifted_answers_are_asked_again_and_the_good_ones_are_not(kitchen):
    kitchen.model.behave = lambda r: r.number == 1 and completion(shifted(r.rows, 4))
    kitchen.configure(fill=words(10))
    assert kitchen.run()["status"] == "succeeded"
    assert kitchen.closed() == words(10)
    assert kitchen.model.requests[1].terms == words(10)[4:]


def test_the_row_at_fault_is_parked_and_the_drain_goes_on(any_kitchen):
    kitchen = any_kitchen
    kitchen.model.behave = lambda r: "word 3" in r.terms and completion(refusal="I will not")
    kitchen.configure("batch_size = 8", fill=words(24))
    run = kitchen.run("--until-done")
    assert (run["status"], outcomes(run)) == ("partial", ["incomplete", "ok", "ok"])
    assert len(kitchen.closed()) == 23
    row = kitchen.rows("parked")["word 3"]
    assert (row.tries, row.reason) == (3, "the model refused: I will not")


def test_an_outage_ends_the_run_kills_what_is_in_flight_and_parks_nothing(kitchen):
    kitchen.model.behave = lambda r: HANG if r.number == 1 else error(500)
    kitchen.configure("batch_size = 5\nconcurrency = 2", "max_retries = 0", fill=words(100))
    run = kitchen.run("--until-done")
    assert run["status"] == "failed"
    assert "3 batches failed in a row" in run["reason"] and "HTTP 500" in run["reason"]
    assert sorted(outcomes(run)) == ["failed"] * 3 + ["skipped"]
    assert kitchen.model.hung_up.get(timeout=60).number == 1
    assert {(row.state, row.tries) for row in kitchen.rows().values()} == {("open", 0)}


def test_an_error_a_timeout_and_a_failed_write_count_alike(kitchen):
    kitchen.model.behave = lambda r: {1: error(500), 2: HANG}.get(r.number)
    model = f"max_retries = 0\n{SHORT_TIMEOUT}"
    kitchen.configure("batch_size = 5\nconcurrency = 1", model, fill=words(50))
    with kitchen.connect(write=True) as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER no BEFORE UPDATE ON terms BEGIN SELECT RAISE(ABORT, 'refused'); END"
        )
    run = kitchen.run("--until-done")
    assert (run["status"], outcomes(run)) == ("failed", ["failed", "timed_out", "failed"])
    assert [item["step"] for item in run["items"]] == ["model", "model", "save"]
    assert kitchen.count("open") == 50


def test_a_write_that_passes_its_clock_is_cancelled(kitchen):
    """On SQLite, whose clock leaves out the time that a busy machine keeps a statement waiting."""
    kitchen.configure("batch_size = 1", top='clocks.db = "1s"', fill=words(2))
    with kitchen.connect(write=True) as connection:
        connection.exec_driver_sql(
            """CREATE TRIGGER slow BEFORE UPDATE ON terms WHEN OLD.term = 'word 0'
            BEGIN SELECT count(*) FROM (
                WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n
            ); END"""
        )
    assert outcomes(kitchen.run()) == ["timed_out", "ok"]
    assert kitchen.closed() == ["word 1"]


@pytest.mark.parametrize("reuse", [1, 25])
@pytest.mark.slow
def test_a_retry_that_succeeds_is_a_success(kitchen, reuse):
    kitchen.model.behave = lambda r: {1: HANG, 3: error(500), 5: error(503)}.get(r.number)
    keys = f"batch_size = 2\nconcurrency = 1\nbatches_per_child = {reuse}"
    kitchen.configure(keys, SHORT_TIMEOUT, fill=words(6))
    run = kitchen.run()
    assert (run["status"], outcomes(run)) == ("succeeded", ["ok"] * 3)
    assert kitchen.closed() == words(6)


def test_until_done_gets_the_others_past_a_row_that_breaks_the_server(kitchen):
    kitchen.model.behave = lambda r: "word 5" in r.terms and error(500)
    kitchen.configure("batch_size = 8\nconcurrency = 1", "max_retries = 0", fill=words(16))
    assert kitchen.run("--until-done")["status"] == "failed"
    assert list(kitchen.rows("open")) == ["word 5"]
    assert len(kitchen.closed()) == 15


def test_a_400_for_every_request_costs_no_row_a_try(kitchen):
    kitchen.model.behave = lambda r: r.number > 1 and error(400, "response_format is unavailable")
    kitchen.configure("batch_size = 2\nconcurrency = 1", fill=words(4))
    run = kitchen.run("--until-done")
    assert run["status"] == "failed" and "response_format is unavailable" in run["reason"]
    assert [row.tries for row in kitchen.rows("open").values()] == [0, 0]
    assert set(kitchen.model.asked()) == set(words(4))


def test_a_bad_row_is_parked_though_none_has_ever_closed(kitchen):
    kitchen.model.behave = lambda r: "word 0" in r.terms and error(400, "too long")
    kitchen.configure(fill=words(1))
    assert kitchen.run()["status"] == "partial"
    assert kitchen.model.asked() == ["word 0", "water", "word 0", "word 0"]
    assert list(kitchen.rows()) == list(kitchen.rows("parked")) == ["word 0"]


def test_rows_that_come_in_beside_a_retry_go_in_whole_batches(kitchen):
    def behave(request):
        if request.number == 1:
            with kitchen.connect(write=True) as connection:
                store.add(connection, "food", [parse_term(term) for term in words(8)])
        return request.number == 1 and error(500)

    kitchen.model.behave = behave
    kitchen.configure("batch_size = 8", "max_retries = 0", fill=words(1))
    assert kitchen.run("--until-done")["status"] == "succeeded"
    assert [len(request.rows) for request in kitchen.model.requests] == [1, 8]


def test_a_bad_key_stops_at_once_and_is_never_shown(kitchen):
    key = kitchen.project.env["MODEL_LOGIN"] = "sk-not-a-real-key-12345"
    kitchen.model.behave = lambda r: error(401, f"Incorrect key: {r.authorization}")
    kitchen.configure("concurrency = 1", 'api_key_env = "MODEL_LOGIN"', fill=words(200))
    run = kitchen.run("--until-done")
    assert run["status"] == "failed" and "the API key was refused" in run["reason"]
    assert [r.authorization for r in kitchen.model.requests] == [f"Bearer {key}"]
    assert key not in json.dumps(run) + kitchen.project.log()


def test_a_429_is_waited_out_and_is_no_failure(kitchen):
    waits = {1: 1, 2: 0.01, 3: 0.01, 4: 0.01}
    kitchen.model.behave = lambda r: (
        r.number in waits and error(429, headers={"Retry-After": waits[r.number]})
    )
    kitchen.configure(model="max_retries = 0", fill=words(3))
    run = kitchen.run()
    assert (run["status"], outcomes(run)) == ("succeeded", ["ok"])
    first, second, *_ = kitchen.model.requests
    assert second.at - first.at >= 1
    assert "concurrency 4 -> 2: the server answered 429" in kitchen.project.log()


def test_a_wait_past_the_bound_ends_the_run(kitchen):
    kitchen.model.behave = lambda r: error(429, headers={"Retry-After": 86400})
    kitchen.configure(fill=words(3))
    run = kitchen.run("--until-done")
    assert run["status"] == "failed" and "max_wait" in run["reason"]
    assert kitchen.count("open") == 3


def test_concurrency_is_held_to_the_caps(kitchen):
    kitchen.model.latency = 0.1
    kitchen.model.behave = lambda request: not wait_until(lambda: kitchen.model.most_at_once > 1)
    kitchen.configure("batch_size = 1", top="limits.children = 2", fill=words(12))
    kitchen.run("--concurrency", 64)
    assert kitchen.model.most_at_once == 2
    assert "up to 2 (64 is held to that by [limits])" in kitchen.project.log()


def test_a_token_budget_is_kept(kitchen):
    kitchen.model.behave = lambda r: completion(items_for(r.rows), usage=(600, 400))
    kitchen.configure("batch_size = 5\ntokens_per_run = 3500", fill=words(100))
    run = kitchen.run("--until-done")
    assert run["status"] == "partial" and "tokens_per_run" in run["reason"]
    assert len(kitchen.model.requests) == 3
    assert run["success"]


@pytest.mark.parametrize(("bad", "success"), [(2, True), (3, False)])
def test_min_success_counts_rows_and_not_batches(kitchen, bad, success):
    kitchen.model.behave = lambda r: set(words(bad)) & set(r.terms) and completion(refusal="no")
    kitchen.configure(fill=words(4))
    run = kitchen.run()
    assert (run["status"], outcomes(run), run["success"]) == ("partial", ["incomplete"], success)
    assert ("1 of 4 rows worked" in run["reason"]) != success


def test_failed_batches_whose_rows_close_later_do_not_count_against_a_run(kitchen):
    kitchen.model.behave = lambda r: r.number <= 2 and error(500)
    kitchen.configure('min_success = "100%"', "max_retries = 0", fill=words(1))
    run = kitchen.run("--until-done")
    assert (outcomes(run), run["success"]) == (["failed", "failed", "ok"], True)


def test_requests_a_minute_are_spaced(kitchen):
    kitchen.configure("batch_size = 1", "requests_per_minute = 120", fill=words(4))
    run = kitchen.run()
    with kitchen.connect() as connection:
        assert connection.exec_driver_sql("SELECT max(start) FROM run_items").scalar() >= 1.5
    assert outcomes(run) == ["ok"] * 4


def test_a_correction_made_during_the_call_outlives_the_answer(any_kitchen):
    kitchen, mine = any_kitchen, {"canonical": "mine", "allergens": [], "vegan": "no"}

    def correct_meanwhile(request):
        kitchen.project.cli("terms", "set", "food", "WORD 1", json.dumps(mine))

    kitchen.model.behave = correct_meanwhile
    kitchen.configure(fill=words(3))
    kitchen.run()
    row = kitchen.rows()["word 1"]
    assert (json.loads(row.answer), row.manual, row.model) == (mine, True, None)
    assert kitchen.count("closed") == 3


def test_https_is_verified_against_the_bundle(kitchen, tmp_path):
    authority = trustme.CA()
    kitchen.model.use_tls(authority.issue_cert("127.0.0.1"))
    kitchen.configure(model="max_retries = 0", fill=words(1))
    kitchen.project.env.pop("REQUESTS_CA_BUNDLE", None)
    assert "CERTIFICATE_VERIFY_FAILED" in kitchen.run()["reason"]
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    kitchen.project.env["REQUESTS_CA_BUNDLE"] = str(tmp_path / "ca.pem")
    assert kitchen.run()["status"] == "succeeded"


def test_answers_do_not_pile_up_while_the_database_is_locked(kitchen):
    locked = threading.Event()
    kitchen.model.behave = lambda request: not locked.wait(60)
    kitchen.configure("batch_size = 1", fill=words(12))
    process = kitchen.project.start("run", "food")
    wait_until(lambda: kitchen.model.requests, 60)
    with kitchen.connect(write=True):
        locked.set()
        wait_until(lambda: len(kitchen.model.requests) >= 5, 60)
        time.sleep(0.5)  # for a sixth, which must not come
        assert len(kitchen.model.requests) == 5
    assert process.wait(60) == 0
    assert kitchen.closed() == words(12)


def test_concurrency_rises_with_steady_latency_and_falls_when_the_server_queues(kitchen):
    model, log = kitchen.model, kitchen.project.log

    def queue_up(request):
        if request.number > 4:
            usual = wait_until(lambda: re.search(r"4 -> 8: latency is steady at (.+)s", log()), 60)
            wait_until(lambda: model.most_at_once >= 8, 60)
            time.sleep(5 * float(usual[1]) + 0.15)

    model.behave = queue_up
    kitchen.configure("batch_size = 1", top="limits.children = 8", fill=words(5000))
    kitchen.project.start("run", "food", "--concurrency", 64)
    wait_until(lambda: re.search(r"concurrency 8 -> \d: .* the server is queueing", log()), 150)
    assert model.most_at_once == 8
