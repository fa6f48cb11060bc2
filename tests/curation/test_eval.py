"""`stepclock eval`."""

import json

import pytest
from click.testing import CliRunner

from curation.cli import evaluate
from curation.evaluation.known import KnownRowReader, sample
from supervisor import InputError, load_config, load_job
from tests.curation.mock_model import completion, error
from tests.helpers import shared

GOLD = """\
Term;Language;Canonical;Allergens;Vegan
sel;fr;Salt;[];YES
brioche;fr;;milk|eggs|gluten;no
honey;en;honey;;no
poison;en;poison;fish;no
tofu;en;;;perhaps
"""
MODEL = {
    "sel": {"canonical": "salt ", "allergens": [], "vegan": "yes"},
    "brioche": {"canonical": "bun", "allergens": ["gluten", "milk", "nuts"], "vegan": "no"},
    "honey": {"canonical": "honey", "allergens": [], "vegan": "yes"},
}


def run_eval(kitchen, job, text, *flags, name="gold.csv"):
    line = [job, str(kitchen.project.write(name, text)), *flags, "-c", str(kitchen.path)]
    return CliRunner().invoke(evaluate, line, catch_exceptions=False)


def test_each_field_is_scored_an_unanswered_row_counts_against_it_and_nothing_is_stored(kitchen):
    kitchen.model.behave = lambda r: completion(
        [row | MODEL[row["term"]] for row in r.rows if row["term"] in MODEL]
    )
    kitchen.configure(model="input_price = 1000\noutput_price = 2000")
    result = run_eval(kitchen, "food", GOLD, "--json")
    report, fields = json.loads(result.stdout), json.loads(result.stdout)["fields"]
    assert kitchen.model.requests[0].rows[0] == {"id": 1, "term": "sel", "language": "fr"}
    assert (result.exit_code, report["rows"], report["answered"], report["skipped"]) == (0, 4, 3, 1)
    assert "line 6" in result.stderr
    agreement = {name: field["agreement"] for name, field in fields.items()}
    assert agreement == {"canonical": 2 / 3, "allergens": 1 / 3, "vegan": 2 / 4}
    assert fields["vegan"]["confusions"] == [{"known": "no", "answered": "yes", "rows": 1}]
    assert fields["vegan"]["baseline"] == 3 / 4
    assert [fields["allergens"][f"entries{n}"] for n in ("", "_found", "_extra")] == [4, 2, 1]
    assert [(d["row"], d["field"]) for d in report["differences"]] == [
        ("brioche", "allergens"),
        ("honey", "vegan"),
    ]
    assert report["unanswered"] == [
        {"line": 5, "row": "poison", "reason": "the model left the row out"}
    ]
    requests = len(kitchen.model.requests)
    assert (report["tokens"], report["cost"]) == (150 * requests, pytest.approx(0.2 * requests))
    assert not (kitchen.project.path / "state").exists()


@pytest.fixture
def visa(kitchen):
    schema = {"type": "object", "properties": {"visa": {"type": "boolean"}}}
    kitchen.project.write("fields.json", json.dumps(schema))
    kitchen.configure(
        top=f"""[jobs.visa]
kind = "label"
rows = "ads.csv"
key = "code"
input = ["text"]
schema = "fields.json"
max_input = 100
tokens_per_run = 400
model = {{ base_url = "{kitchen.model.url}", name = "mock", output = "json_object" }}
"""
    )
    return kitchen


def test_a_label_job_is_shown_only_its_input_and_keeps_its_budget(visa):
    visa.model.behave = lambda request: completion([{"id": 1, "visa": True}])
    ads = [("A\x1b[2J", "no visas", False), ("B", "long" * 50, True), ("C", "visa", True)]
    lines = [json.dumps({"code": c, "text": t, "visa": v}) for c, t, v in [*ads, ("D", "?", True)]]
    result = run_eval(visa, "visa", "\n".join(lines), name="gold.jsonl")
    assert [r.rows for r in visa.model.requests] == [
        [{"id": 1, "text": t}] for t in ("no visas", "visa")
    ]
    assert visa.model.requests[0].body["response_format"] == {"type": "json_object"}
    assert result.exit_code == 1 and "\x1b" not in result.stdout
    for text in (
        "answered 2 of 4 rows",
        "25.0%",
        "max_input is 100",
        "tokens_per_run",
        "300 tokens",
    ):
        assert text in result.stdout


def test_a_refused_key_stops_it(visa):
    visa.model.behave = lambda request: error(401)
    result = run_eval(visa, "visa", "text,visa\na,yes\nb,no\n")
    assert (result.exit_code, len(visa.model.requests)) == (1, 1)
    assert "0.0%" in result.stdout and "the API key was refused" in result.stdout


@pytest.mark.parametrize(
    ("text", "message"), [("text,answer\na,yes\n", "any of visa"), ("code,visa\nA,yes\n", "text")]
)
def test_a_file_without_the_columns_is_refused_before_any_request(visa, text, message):
    with pytest.raises(InputError, match=message):
        run_eval(visa, "visa", text)
    assert not visa.model.requests


def test_json_lines_that_lack_an_input_are_not_scored_on_the_rest(visa):
    visa.path.write_text(visa.path.read_text().replace('["text"]', '["title", "text"]'))
    with pytest.raises(InputError, match="no row has text"):
        run_eval(visa, "visa", '{"title": "a", "body": "b", "visa": true}', name="gold.jsonl")
    assert not visa.model.requests


def test_the_real_set_is_read_whole_and_its_sample_is_always_the_same(kitchen):
    kitchen.configure()
    reader = KnownRowReader(load_job(load_config(kitchen.path), "food"), pytest.fail)
    rows = list(reader.read(shared("curation/gold.csv"), None, None))
    assert (len(rows), sum("allergens" in row.known for row in rows)) == (35_756, 7_991)
    assert sample(rows, 50) == sample(rows, 50) != rows[:50]
