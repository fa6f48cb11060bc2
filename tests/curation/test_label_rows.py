"""What becomes of a label job's stored rows as its source changes, with no process."""

import json
from decimal import Decimal

import pytest

from curation.backlog.base import RowFailure
from curation.drain.tally import DrainAborted, DrainTally
from curation.label.inputs import InputRule
from curation.label.rows import RowParser
from curation.label.sync import GONE_ROWS_KEPT
from supervisor import ConfigError, InputError
from tests.curation.agency import FIELDS, ad, label_for


def test_the_old_answer_serves_as_stale_and_one_to_an_older_input_closes_nothing(any_agency):
    agency = any_agency
    agency.configure()
    agency.store([ad(0)])
    agency.answer()
    agency.store([ad(0, "second")])
    in_flight = agency.open_rows()
    agency.store([ad(0, "third")])
    agency.answer(rows=in_flight)
    assert agency.export() == {"a0": {**ad(0, "third"), **label_for(ad(0)), "_stale": True}}
    assert agency.status().items() >= {"open": 1, "closed": 0, "stale": 1}.items()
    agency.store([ad(0)])  # The edit is undone, so the answer is right again.
    assert (agency.answer(), agency.export()["a0"]["_stale"]) == ([], False)


def test_a_row_that_leaves_and_returns_is_not_paid_for_twice(any_agency):
    agency, ads = any_agency, [ad(number) for number in range(4)]
    agency.configure()
    agency.store(ads[:3])
    agency.answer()
    agency.labels("set", "a2", "proof=mine")
    agency.store(ads)
    agency.store(ads[:1])
    assert (list(agency.export()), agency.answer(), agency.status()["gone"]) == (["a0"], [], 3)
    agency.store(ads)
    assert agency.answer() == ["a3"]
    agency.store(ads[:1])
    agency.store(ads[:1], now=GONE_ROWS_KEPT + 1)
    agency.store(ads)
    assert (agency.answer(), agency.export()["a2"]["proof"]) == (["a1", "a3"], "mine")


def test_an_overlong_or_empty_row_is_never_sent_until_it_fits(agency):
    ads = [ad(0, "x" * 200), {"code": "a1", "title": " ", "text": None}, ad(2)]
    agency.configure("max_input = 100")
    assert [row.key for row in agency.store(ads).parked] == ["a0", "a1"]
    with agency.connect(write=True) as connection:
        agency.job.backlog().record_failures(connection, [RowFailure("a2", 3, "refused", True)])
    assert not agency.store(ads).parked and not agency.open_rows()
    reopened = agency.labels("reopen")
    assert (reopened.stdout, reopened.stderr[-12:]) == ("1 reopened\n", "too long: 2\n")
    assert "its input is empty" in agency.labels("list", "--state", "parked").stdout
    agency.configure("max_input = 300")
    agency.store(ads)
    assert agency.answer() == ["a0", "a2"]


def test_a_cut_takes_from_the_longest_values_only():
    fitted = InputRule(("a", "b", "c"), 100, True).fit(
        {"a": "a" * 10, "b": "b" * 99, "c": ["c"] * 50}
    )
    assert fitted.cut and list(map(len, fitted.input.values())) == [10, 45, 45]
    assert fitted.input["b"] == "b" * 41 + " […]"


def test_keys_and_values_of_any_type_are_stored_as_json():
    parser = RowParser("code", InputRule(("text",), 100, False))
    values = {"CODE": 7.0, "Text": "a\0\ud800", "pay": Decimal("1.5"), "score": float("nan")}
    row = parser.parse("row 1", values)
    assert row.key == parser.parse("row 2", {"code": " 7 "}).key == "7"
    assert json.loads(row.data) == {"code": 7, "text": "a\0", "pay": "1.5", "score": None}
    for key in (None, "", ["7"], "k" * 501):
        assert '"code"' in parser.parse("row 3", {"code": key, "text": "t"}).reason


def test_a_correction_outlives_a_new_input_and_a_new_field(any_agency):
    agency = any_agency
    agency.configure()
    agency.store([ad(0), ad(1)])
    in_flight = agency.open_rows()
    assert "still open" in agency.labels("set", "a0", "proof=mine").stdout
    agency.answer(rows=in_flight)
    assert agency.show("a0")["answer"] == label_for(ad(0)) | {"proof": "mine"}
    agency.store([ad(0, "edited"), ad(1)])
    agency.answer(lambda row: {"sponsors": True, "proof": "new"})
    expected = {"sponsors": True, "proof": "mine", "_stale": False, "_correction_stale": True}
    assert agency.export()["a0"].items() >= expected.items()
    agency.configure(fields=FIELDS | {"years": {"type": "integer"}})
    assert agency.labels("reopen", "--outdated").stdout == "2 reopened\n"
    agency.answer(lambda row: {"sponsors": False, "proof": "newer", "years": 3})
    assert agency.show("a0")["answer"] == {"sponsors": False, "proof": "mine", "years": 3}
    agency.labels("reopen", "a0", "--forget-corrections")
    agency.answer(lambda row: {"sponsors": False, "proof": "newest", "years": 3})
    assert agency.show("a0")["answer"]["proof"] == "newest"
    with pytest.raises(InputError, match="'many' is not of type 'integer'"):
        agency.labels("set", "a0", "years=many")


def test_a_correction_stays_when_the_model_leaves_its_optional_field_out(agency):
    agency.configure(model='output = "json_object"')
    schema = {"type": "object", "properties": FIELDS, "required": ["sponsors"]}
    agency.project.write("fields.json", json.dumps(schema))
    agency.store([ad(0)])
    agency.labels("set", "a0", "proof=mine")
    agency.answer(lambda row: {"sponsors": True})
    assert agency.show("a0")["answer"] == {"sponsors": True, "proof": "mine"}


def test_pages_have_each_row_once(any_agency):
    agency = any_agency
    agency.configure()
    agency.store([ad(0), ad(1, "x" * 40_000), ad(2), ad(3)])
    with agency.connect() as connection:
        backlog = agency.job.backlog()
        first, after = backlog.page(connection, limit=2)
        second, end = backlog.page(connection, after=after, limit=2)
        [parked], _ = backlog.page(connection, "parked")
    assert ([row["key"] for row in first + second], end) == (["a0", "a1", "a2", "a3"], None)
    assert "40,005 characters" in parked["reason"]


def test_rows_that_are_parked_one_by_one_end_a_run_only_when_they_are_many():
    tally = DrainTally()
    for _ in range(19):
        tally.batch_ended(0, "refused", blamed=1)
    with pytest.raises(DrainAborted, match="20 batches failed in a row"):
        tally.batch_ended(0, "refused", blamed=1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('key = "code"', "set one of rows, query and from_job"),
        ('rows = "ads.csv"', '"key" is missing'),
        ('rows = "ads.csv"\nkey = "number"', "a column 'number'"),
        ('rows = "ads.csv"\nkey = "Proof"', "which is the job's key"),
        ('from_job = "visa"', r"must name another job of this file \(hello\)"),
        ('from_job = "hello"', "a command job, which offers no rows"),
    ],
)
def test_check_names_what_is_wrong(agency, source, message):
    agency.write([ad(0) | {"proof": ""}])
    with pytest.raises((ConfigError, InputError), match=message):
        agency.configure(source=source, top='[jobs.hello]\nkind = "command"\ncommand = ["true"]')
        agency.job.check()
