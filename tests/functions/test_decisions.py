"""The `python` kind's decisions, as plain functions."""

import dataclasses
import json
import os
from collections import namedtuple
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supervisor import ConfigError, InputError
from supervisor.clocks.ladder import Clock
from supervisor.files.spool import new_spool
from supervisor.functions.breaker import Breaker
from supervisor.functions.child.kept_files import folder_name, remove_old_runs
from supervisor.functions.child.listing import list_items
from supervisor.functions.child.naming import UniqueNames, own_name
from supervisor.functions.child.values import LARGEST_VALUE, encode_value
from supervisor.functions.ladder import fit_clocks
from supervisor.functions.protocol import ChildUnfit, ItemTable, ListedItem, Program
from supervisor.functions.selection import start_selection
from supervisor.functions.settings import PythonSettings, as_reference
from supervisor.runs.secrets import Secrets
from supervisor.store.queries.results import EarlierRun, ItemHistory


def fit(timeout=None, **keys):
    job = PythonSettings(kind="python", function="m:f", **keys)
    return fit_clocks(job, Clock("run", 2700, timeout))


seconds = st.none() | st.floats(0.1, 20_000)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(seconds, seconds, seconds, st.integers(0, 10), st.booleans(), st.sampled_from([None, "a"]))
def test_every_retry_fits_in_the_run_or_the_job_is_refused(run, item, setup, retries, page, items):
    waits = sum([0.5, 1, 2, 4, 8, 16, 30, 30, 30, 30][:retries])
    keys = {"item_timeout": item, "setup_timeout": setup, "retries": retries, "browser": page}
    if run and run <= (retries + 1) * ((item or 0) + (setup or 0)) + waits:
        with pytest.raises(ConfigError, match="the smallest value that would do"):
            fit(run, items=items, **keys)
        return
    clocks, ladder = fit(run, items=items, **keys)
    assert (clocks.item, clocks.setup) == (item or clocks.item, setup or clocks.setup)
    assert clocks.item > 0 and clocks.setup > 0 and (clocks.page > 0) == page
    assert ladder[-1].seconds == (run or ladder[-1].seconds)
    worst = (retries + 1) * (clocks.setup + 2 * clocks.page + clocks.item) + waits
    assert worst <= ladder[-1].seconds


def test_a_refusal_shows_its_arithmetic_and_one_call_has_most_of_the_run():
    with pytest.raises(ConfigError, match=r"3 x \(item_timeout 30.?s\) \+ 1.5.?s of back-off"):
        fit(90, items="a", item_timeout=30, retries=2)
    assert fit(600)[0].item > 500
    assert fit(items="a")[0].item == 60


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("monitor:check", "monitor:check"),
        (" ./checks/monitor.py:check() ", "checks.monitor:check"),
        ("price-check.py:Shop.check", "price-check:Shop.check"),
        ("monitor.check", None),
        ("urls.csv", None),
        ("export 12:30.csv", None),
    ],
)
def test_references(text, reference):
    assert as_reference(text) == reference


def test_an_item_is_called_by_its_name_or_its_first_value():
    record = dataclasses.make_dataclass("Shop", ["url", "name"])
    pair = namedtuple("pair", "url name")
    named = [{"url": "u", "Name": "a"}, record("u", "a"), pair("u", "a"), ("a", 1), {"x": " a\n"}]
    assert {own_name(item) for item in named} == {"a"}
    assert [own_name(i) for i in (0, Path("/a/b"), date(2026, 1, 2))] == ["0", "/a/b", "2026-01-02"]
    assert {own_name(item) for item in (None, {}, [], {"name": ""}, object())} == {""}


def test_names_stay_apart_when_they_are_cut_masked_or_taken():
    names = UniqueNames(Secrets())
    wanted = ["a", "a (2)", "a", "a", "a (3)", "x" * 400, "x" * 401]
    taken = [names.take(n)[0] for n in [*wanted, "http://u:one@h", "http://u:two@h"]]
    assert taken[:5] == ["a", "a (2)", "a (3)", "a (4)", "a (3) (2)"]
    assert taken[-2:] == ["http://u:***@h", "http://u:***@h (2)"]
    assert len(set(taken)) == len(taken) and max(map(len, taken)) < 300


def listed(path, text):
    path.write_text(text)
    program = Program(*[None] * len(Program._fields))._replace(env={}, params={}, secrets=())
    with new_spool() as spool:
        listing = list_items(program, ItemTable(str(path), None, None), spool.address)
        return [item for page in spool.pages() for item in page], listing.warnings


def test_a_table_with_repeats_gaps_and_a_broken_row(tmp_path):
    text = "url;Name\na;Acme\na;Acme\nb;Acme\n\nc;\nd;Dee;extra\n"
    items, warnings = listed(tmp_path / "t.csv", text)
    assert [item.name for item in items] == ["Acme", "Acme (2)", "line 6", "Dee"]
    assert [bool(item.problem) for item in items] == [False, False, False, True]
    assert [warning[:6] for warning in warnings] == ["line 3", "line 4", "line 6", "line 7"]


def test_a_list_with_no_header_does_not_lose_its_first_line(tmp_path):
    with pytest.raises(ChildUnfit, match="add a first line that names the columns"):
        listed(tmp_path / "t.csv", "https://a.example/\nhttps://b.example/\n")


def test_values():
    secrets, loop = Secrets(), []
    secrets.add(['se"cret', "123456"])
    loop.append(loop)
    value = {"n": 1234567, "text": ['a se"cret', "\0\ud800é"], 5: (None,)}
    stored = encode_value(value, secrets)
    assert "\0" not in stored and stored.encode()
    assert json.loads(stored) == {"n": 1234567, "text": ["a ***", "\0\ud800é"], "5": [None]}
    for bad in (float("nan"), {1}, b"", [date.today()], {(1, 2): 3}, loop):
        with pytest.raises(InputError, match="is not JSON"):
            encode_value(bad, secrets)
    assert len(encode_value("x" * (LARGEST_VALUE - 2), secrets)) == LARGEST_VALUE
    with pytest.raises(InputError, match="the limit is 1,048,576"):
        encode_value("é" * (LARGEST_VALUE // 2), secrets)


def test_the_breaker_counts_items_in_a_row():
    breaker = Breaker(2)
    for position in (1, 1, 1):
        breaker.note_failure(position, "no", is_news=True)
    breaker.note_failure(2, "as last time", is_news=False)
    assert not breaker.is_open
    breaker.note_failure(3, "no", is_news=True)
    assert breaker.is_open
    breaker.note_success()
    breaker.note_start_failure(4, "the login failed once")
    assert not breaker.is_open
    fresh = Breaker(0)
    fresh.note_start_failure(1, "no module")
    assert fresh.is_open and "no module" in fresh.reason()


def full(number, status, has_items=True, **options):
    return EarlierRun(number, status, bool({"only", "failed"} & options.keys()), options, has_items)


@pytest.mark.parametrize(
    ("earlier", "since"),
    [
        ([full(3, "timed_out"), full(2, "interrupted"), full(1, "succeeded")], 2),
        ([full(3, "succeeded", only=["a"]), full(2, "failed", False), full(1, "cancelled")], 1),
        ([full(2, "succeeded", False), full(1, "interrupted")], None),
        ([full(2, "partial", failed=True), full(1, "interrupted")], None),
        ([full(2, "failed"), full(1, "interrupted")], None),
        ([full(1, "interrupted", params={"day": "monday"})], None),
    ],
)
def test_resume_goes_back_only_over_unfinished_runs_of_the_same_work(earlier, since):
    assert start_selection(earlier, {}, resume=True).since == since
    assert start_selection(earlier, {}, resume=False).takes_all


def test_only_a_value_from_the_last_pass_counts_as_done():
    known = {"old": ItemHistory("ok", 1), "good": ItemHistory("ok", 2)}
    known["bad since"] = ItemHistory("failed", 2)
    page = [ListedItem(name, b"") for name in (*known, "never reached")]
    earlier = [full(3, "failed", False), full(2, "interrupted"), full(1, "succeeded")]
    selection = start_selection(earlier, {"failed": True}, resume=False)
    chosen = {item.name: item.failed_before for item in selection.choose(page, known)}
    assert chosen == {"old": False, "bad since": True, "never reached": False}
    assert selection.done == 1


def test_kept_files_stay_in_their_folder_and_go_when_old(tmp_path):
    names = ["acme", "..", "../../etc", "a/b", "a-b", ".setup", "x" * 300]
    folders = [folder_name(name) for name in names]
    assert folders[0] == "acme" and len(set(folders)) == len(names)
    assert not any("/" in name or name[0] == "." or len(name) > 100 for name in folders)
    for name in ("1/a", "2/a", "3", "notes/a"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("1", "notes"):
        os.utime(tmp_path / name, (0, 0))
    assert remove_old_runs(str(tmp_path), 3600) == 1
    assert sorted(os.listdir(tmp_path)) == ["2", "notes"]


def test_a_table_pasted_with_its_markdown_fence(tmp_path):
    items, _ = listed(tmp_path / "t.csv", "```csv\nname,url\nAcme,a\nBolt,b\n```\n")
    assert [item.name for item in items] == ["Acme", "Bolt"]
