"""`resolve` on a request path: its wait, its shared calls, and jobs that are not about food."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

import curation
from curation.resolving.claims import Claims
from supervisor import InputError, load_config, load_job
from tests.curation.mock_model import HANG, answer_for, completion
from tests.curation.test_terms import terms
from tests.helpers import wait_until

ORIGIN = {"type": "object", "properties": {"origin": {"type": "string"}}}


def know(kitchen, term):
    terms(kitchen, "set", term, json.dumps(answer_for(term)))


def settle():
    """Wait for the calls that outlived their callers."""
    wait_until(lambda: all(t.name != "stepclock-resolve" for t in threading.enumerate()), 60)


def test_wait_bounds_a_slow_model_whose_answer_is_stored_later_and_calls_do_not_pile_up(kitchen):
    go = threading.Event()
    kitchen.model.behave = lambda request: not go.wait(60)
    kitchen.configure("concurrency = 1")
    know(kitchen, "salt")
    try:
        found = curation.resolve("food", "salt, oil", config=kitchen.path, wait="100ms")
        assert found == {"salt": answer_for("salt"), "oil": None}
        wait_until(lambda: kitchen.model.requests, 60)
        for label, wait in (("rye", 0.1), ("oil", 0.1), ("oats", 0)):
            assert curation.resolve("food", label, config=kitchen.path, wait=wait) == {label: None}
        wait_until(lambda: sum(t.name == "stepclock-resolve" for t in threading.enumerate()) == 1)
    finally:
        go.set()
    settle()
    assert kitchen.model.asked() == ["oil"]
    assert (kitchen.closed(), set(kitchen.rows("open"))) == (["salt", "oil"], {"rye", "oats"})


def test_a_command_with_a_wait_exits_and_kills_its_call_to_a_hung_model(kitchen):
    kitchen.model.behave = lambda request: HANG
    kitchen.configure(model='timeout = "10m"')
    know(kitchen, "salt")
    started = time.monotonic()
    found = kitchen.project.json("terms", "resolve", "food", "salt, oil", "--wait", "2s")
    assert found == {"salt": answer_for("salt"), "oil": None}
    assert time.monotonic() - started < 100  # The mock hangs up by itself after 120 s.
    assert list(kitchen.rows("open")) == ["oil"]


def test_threads_and_processes_share_one_call(any_kitchen):
    """The other process asks for "fig", which shows that it has seen the claims on the rest."""
    kitchen, go = any_kitchen, threading.Event()
    kitchen.model.behave = lambda request: not go.wait(100)
    kitchen.configure("batch_size = 2\nconcurrency = 1")
    know(kitchen, "salt")
    expected = {"oil": answer_for("oil"), "rye": answer_for("rye")}

    def ask(wait):
        return curation.resolve("food", "oil, rye", config=kitchen.path, wait=wait)

    with ThreadPoolExecutor(5) as pool:
        try:
            futures = [pool.submit(ask, wait) for wait in (None, None, None, 100, 100)]
            wait_until(lambda: kitchen.model.requests, 60)
            other = kitchen.project.start("terms", "resolve", "food", "oil, rye, fig", "--json")
            wait_until(lambda: len(kitchen.model.requests) > 1, 60)
        finally:
            go.set()
        assert [future.result() for future in futures] == [expected] * 5
    assert json.load(other.stdout) == expected | {"fig": answer_for("fig")}
    assert [request.terms for request in kitchen.model.requests] == [["oil", "rye"], ["fig"]]


def test_a_caller_who_waits_for_a_place_keeps_no_other_from_asking(kitchen):
    kitchen.configure("concurrency = 1")
    know(kitchen, "salt")
    with closing(Claims(load_config(kitchen.path).state_dir, "food")) as busy:
        assert busy.take_a_place(1)
        with ThreadPoolExecutor(2) as pool:
            ask = partial(pool.submit, curation.resolve, "food", "oil", config=kitchen.path)
            first = ask(wait=100)
            wait_until(lambda: kitchen.rows("open"), 60)
            try:
                assert ask().result(60) == first.result(60) == {"oil": answer_for("oil")}
            finally:
                busy.release()
    assert kitchen.model.asked() == ["oil"]


def test_a_claim_ends_with_its_holder(tmp_path):
    code = (
        "import sys, pathlib; from curation.resolving.claims import Claims;"
        "print(Claims(pathlib.Path(sys.argv[1]), 'food').take(['oil'], 1), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as holder,
        closing(Claims(tmp_path, "food")) as claims,
    ):
        assert holder.stdout.readline() == b"['oil']\n"
        assert claims.take(["oil", "rye"], 2) == ["rye"]
        holder.kill()
        holder.wait()
        assert claims.take(["oil"], 1) == ["oil"]


def test_known_terms_start_no_process_and_no_thread(kitchen):
    kitchen.configure()
    know(kitchen, "salt")
    code = """
import sys, curation
starts = ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.exec", "_thread.start")
sys.addaudithook(lambda event, args: event.startswith(starts) and print(event))
print(curation.resolve("food", "Salt", config=sys.argv[1], wait=1)["salt"]["canonical"])
"""
    output = subprocess.check_output([sys.executable, "-c", code, kitchen.path], text=True)
    assert output == "name of salt\n"


def test_each_language_gets_its_own_answer(kitchen):
    kitchen.model.behave = lambda r: completion(
        [row | answer_for(row["language"]) for row in r.rows]
    )
    kitchen.configure()
    for asked, answered in (("en", "en"), ("FR", "fr"), ("fr", "fr"), (None, "en")):
        found = curation.resolve("food", "prune", config=kitchen.path, language=asked)
        assert found == {"prune": answer_for(answered)}
    assert len(kitchen.model.requests) == 2


def test_a_job_that_is_not_about_food_finds_a_term_whole(kitchen):
    kitchen.project.write("fields.json", json.dumps(ORIGIN))
    kitchen.project.write("food.txt", "Where does this ingredient come from?")
    own, mine = 'schema = "fields.json"', '[jobs.mine]\nkind = "mine"\ncatalog = "p.csv"'
    for keys, top, splits in (
        ("split = false", "", False),
        (f"{own}\nsplit = true", "", True),
        (f'{own}\nprompt = "food.txt"', "", True),
        (own, mine, True),
        (own, "", False),
    ):
        kitchen.configure(keys, top=top)
        assert load_job(load_config(kitchen.path), "food").splits_labels() is splits, keys
    terms(kitchen, "set", "Cotton, organic", "origin=plant")
    found = curation.resolve("food", "COTTON,  organic", config=kitchen.path)
    assert (found, kitchen.model.requests) == ({"cotton, organic": {"origin": "plant"}}, [])


def test_a_wait_that_is_no_time_is_refused(kitchen):
    kitchen.configure()
    for wait in (-1, "soon", float("nan"), float("inf"), True, 10**400):
        with pytest.raises(InputError, match="wait is seconds"):
            curation.resolve("food", "salt", config=kitchen.path, wait=wait)
