"""`stepclock terms`, and `curation.resolve`."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

import curation
from curation.cli import terms as command
from supervisor import InputError
from tests.curation.kitchen import words
from tests.curation.mock_model import HANG, SHORT_TIMEOUT, answer_for, completion, error, shifted


def terms(kitchen, verb, *args):
    """In this process, which is quicker. Errors are raised rather than printed."""
    line = [verb, "food", *map(str, args), "-c", str(kitchen.path)]
    return CliRunner().invoke(command, line, catch_exceptions=False)


def status(kitchen):
    return json.loads(terms(kitchen, "status", "--json").stdout)


def test_import_drain_and_export(any_kitchen):
    kitchen, cli = any_kitchen, any_kitchen.project.cli
    kitchen.configure()
    file = kitchen.project.write("t.csv", "term,language\nsel,fr\nSEL,\n=1+1,\nx'); --,en\n")
    assert cli("terms", "import", "food", file).stdout == "3 added, 1 known already, 0 skipped\n"
    kitchen.run()
    assert kitchen.model.requests[0].rows[0] == {"id": 1, "term": "sel", "language": "fr"}
    lines = cli("terms", "export", "food", "--format", "jsonl").stdout.splitlines()
    expected = [{"term": term, **answer_for(term)} for term in ("sel", "=1+1", "x'); --")]
    assert list(map(json.loads, lines)) == expected
    sheet = terms(kitchen, "export", "--format", "csv", "--provenance").stdout
    row = list(csv.DictReader(sheet.splitlines()))[1]
    assert (row["term"], row["model"], row["run"]) == ("'=1+1", "mock", "1")
    assert (
        terms(kitchen, "import", kitchen.project.write("again.csv", sheet)).stdout[:7] == "0 added"
    )


@pytest.mark.parametrize(
    "content",
    [
        "crème fraîche\n\nsalt, iodised\n".encode(),
        "My terms\r\n\r\nLanguage;TERM\r\nfr;crème fraîche\r\n;\r\nen;salt, iodised\r\n".encode(
            "cp1252"
        ),
        "Term\tNote\ncrème fraîche\tx\nsalt, iodised\t\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(kitchen, content):
    kitchen.configure()
    (file := kitchen.project.path / "terms.csv").write_bytes(content)
    terms(kitchen, "import", file)
    assert list(kitchen.rows()) == ["crème fraîche", "salt, iodised"]


def test_the_encoding_flag_decides_and_a_guess_is_said(kitchen):
    kitchen.configure()
    (file := kitchen.project.path / "terms.csv").write_text("česnek\n", encoding="cp1250")
    assert terms(kitchen, "import", file, "--encoding", "cp1250").stderr == ""
    assert list(kitchen.rows()) == ["česnek"]
    assert "is assumed to be" in terms(kitchen, "import", file).stderr
    with pytest.raises(InputError, match='encoding "czech" is unknown'):
        terms(kitchen, "import", file, "--encoding", "czech")


def test_a_direction_override_in_a_term_never_comes_out_raw(kitchen):
    closed, parked = "salt\u202egnp.exe", "oil\u202egnp.exe"
    kitchen.model.behave = lambda r: parked in r.terms and completion(refusal="no")
    kitchen.configure(fill=[closed, parked])
    kitchen.run()
    assert kitchen.closed() == [closed]
    commands = [
        ["export", "--format", "csv"],
        ["export", "--format", "csv", "--state", "parked"],
        ["export"],
        ["status"],
        ["show", closed],
        ["resolve", closed],
        ["set", closed, "vegan=no"],
    ]
    for line in commands:
        output = terms(kitchen, *line).stdout
        assert "\\u202e" in output and "\u202e" not in output, line
    assert "\u202e" not in kitchen.project.log()


def test_a_paused_export_holds_no_snapshot_of_the_database(kitchen):
    kitchen.configure(fill=words(5000))
    process = kitchen.project.start("terms", "export", "food", "--state", "open")
    first = process.stdout.readline()  # The rest fills the pipe, and the command waits.
    terms(kitchen, "import", kitchen.project.write("t", "salt"))
    with closing(sqlite3.connect(kitchen.project.path / "state/stepclock.db")) as database:
        busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    assert (busy, process.poll()) == (0, None)
    assert [json.loads(line)["term"] for line in [first, *process.stdout]] == words(5000)


def test_a_bad_row_is_named_and_the_rest_are_imported(kitchen):
    kitchen.configure()
    result = terms(kitchen, "import", kitchen.project.write("t", f"term\na\n{'b' * 501}\nc\n"))
    assert "line 3: the term is longer than 500" in result.stderr
    assert list(kitchen.rows()) == ["a", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("Language\nen\nfr\n", "no column 'term'"), ("", "no terms"), ("term,lang\n\n", "no terms")],
)
def test_a_file_without_terms_says_so(kitchen, text, message):
    kitchen.configure()
    with pytest.raises(InputError, match=message):
        terms(kitchen, "import", kitchen.project.write("t", text))


@pytest.mark.parametrize("line", [["resolve", "cr\udce8me"], ["set", "cr\udce8me", "vegan=no"]])
def test_an_argument_in_the_wrong_encoding_is_not_taken_for_another_word(kitchen, line):
    kitchen.configure()
    with pytest.raises(InputError, match="cannot be decoded"):
        terms(kitchen, *line)


def test_set_checks_the_schema_and_keeps_the_other_fields(any_kitchen):
    kitchen = any_kitchen
    kitchen.configure()
    with pytest.raises(InputError, match="missing: allergens, vegan"):
        terms(kitchen, "set", "Ghee", "canonical=ghee")
    terms(kitchen, "set", "Ghee", "canonical=330", "allergens=milk, nuts", "vegan=yes")
    terms(kitchen, "set", "ghee", "vegan=No", "allergens=Milk,Nuts")
    with pytest.raises(InputError, match="'egg' is not one of"):
        terms(kitchen, "set", "ghee", "allergens=milk,egg")
    with pytest.raises(InputError, match="vegan: 'perhaps' is not one of"):
        terms(kitchen, "set", "ghee", "vegan=perhaps")
    shown = json.loads(terms(kitchen, "show", "GHEE", "--json").stdout)
    assert shown["answer"] == {"canonical": "330", "allergens": ["milk", "nuts"], "vegan": "no"}
    assert (shown["term"], shown["manual"]) == ("Ghee", True)


def test_reopen_takes_parked_or_outdated_rows_and_spares_corrections(any_kitchen):
    kitchen = any_kitchen
    kitchen.model.behave = lambda r: "word 0" in r.terms and completion(refusal="no\x1b[2J")
    kitchen.configure(fill=words(4))
    kitchen.run()
    terms(kitchen, "set", "word 1", "vegan=no")
    assert "the model refused: no\\x1b[2J" in terms(kitchen, "status").stdout
    assert terms(kitchen, "reopen", "--outdated").stdout == "0 reopened\n"
    kitchen.project.write("prompt.txt", "Another prompt.")
    kitchen.configure('prompt = "prompt.txt"')
    counts = {"open": 0, "closed": 3, "parked": 1, "manual": 1, "outdated": 2}
    assert status(kitchen).items() >= counts.items()
    terms(kitchen, "reopen", "--outdated")
    assert list(kitchen.rows("open")) == ["word 2", "word 3"]
    # Until the new answer comes, the old one still serves.
    assert curation.resolve("food", "word 2", config=kitchen.path)["word 2"] == answer_for("word 2")
    terms(kitchen, "reopen")
    assert kitchen.rows("open")["word 0"].tries == 0
    terms(kitchen, "reopen", "word 1")
    assert status(kitchen)["open"] == 4
    with pytest.raises(InputError, match='no term "word 9"'):
        terms(kitchen, "reopen", "word 9")


def test_a_vocabulary_of_ones_own(kitchen):
    schema = {
        "$defs": {"size": {"type": ["integer", "null"], "minimum": 0}},
        "type": "object",
        "properties": {"legs": {"$ref": "#/$defs/size"}},
        "required": ["legs"],
        "additionalProperties": False,
    }
    legs = {"ant": 6, "worm": None, "snake": -1}
    kitchen.model.behave = lambda r: completion(
        [row | {"legs": legs[row["term"]]} for row in r.rows]
    )
    kitchen.project.write("fields.json", json.dumps(schema))
    kitchen.project.write("prompt.txt", "Count the {legs}.")
    kitchen.configure('prompt = "prompt.txt"\nschema = "fields.json"', fill=legs)
    kitchen.run()
    assert kitchen.model.requests[0].body["messages"][0]["content"].startswith("Count the {legs}.")
    assert terms(kitchen, "export", "--format", "csv").stdout == "term,legs\nant,6\nworm,\n"
    assert "less than the minimum" in terms(kitchen, "export", "--state", "parked").stdout
    terms(kitchen, "set", "snake", "legs=0")
    kitchen.configure()
    assert '"legs": 0' in terms(kitchen, "export").stdout


def test_resolve_asks_once_for_the_unknown_terms_and_never_again(any_kitchen):
    kitchen = any_kitchen
    kitchen.configure("batch_size = 2")
    first = curation.resolve("food", "Sugar 5,5%, milk (cream)", config=kitchen.path)
    assert first == {"sugar": answer_for("sugar"), "milk": answer_for("milk"), "cream": None}
    assert list(kitchen.rows("open")) == ["cream"]
    assert json.loads(terms(kitchen, "resolve", "MILK", "--json").stdout) == {"milk": first["milk"]}
    assert len(kitchen.model.requests) == 1


@pytest.mark.parametrize(
    "behave",
    [lambda r: HANG, lambda r: error(500), lambda r: completion(shifted(r.rows, 0))],
    ids=["hang", "error", "shifted"],
)
def test_resolve_outlives_a_failing_model(kitchen, behave, caplog):
    kitchen.model.behave = behave
    kitchen.configure(model=f"max_retries = 3\n{SHORT_TIMEOUT}")
    assert curation.resolve("food", "salt, oil", config=kitchen.path) == {"salt": None, "oil": None}
    assert len(kitchen.model.requests) == 1
    assert kitchen.rows("open").keys() == {"salt", "oil"}
    assert "the model named no term" in caplog.text
