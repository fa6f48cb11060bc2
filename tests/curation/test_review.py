"""Export, edit in a spreadsheet, import: for labels and for terms."""

import csv
import io
import json

import pytest

from curation.backlog import overlay, store
from curation.backlog.answers import Provenance
from curation.backlog.cells import parse_cell, shows
from curation.backlog.normalize import parse_term
from curation.ingredients import DEFAULT_SCHEMA
from curation.prompt.validation import AnswerValidator
from supervisor import InputError
from tests.curation.agency import ad, as_csv, schema_of
from tests.curation.kitchen import words
from tests.curation.mock_model import answer_for
from tests.curation.test_terms import status, terms

FIELDS = {
    "sponsors": {"type": "boolean"},
    "proof": {"type": ["string", "null"]},
    "pay": {"type": "number"},
    "tags": {"type": "array", "items": {"type": "string"}},
}
OLD = {"sponsors": True, "proof": "- crème; =1+1\r\nend ", "pay": 1, "tags": ["a", "b"]}
NEW = {"sponsors": False, "proof": "new", "pay": 2.5, "tags": []}


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.mark.parametrize(
    ("value", "same", "edited"),
    [
        (True, ["TRUE", "WAHR", "1"], ["FALSE", ""]),
        (1, ["1.0", "1,00", "1E+00"], ["10", "1.5", ""]),
        (0.55, ["0,55", "55%"], ["0.5", "0.6"]),
        (1234567.5, ["1,234,567.50", "1.234.567,5"], ["1234567", "1234568"]),
        (0.123456789012, ["0.123456789"], ["0.12"]),
        ("007", ["7", "'007"], ["8"]),
        ("4006381333931", ["4.00638E+12", "4,00638E+12"], ["4006381333932"]),
        ("$50", ["$50.00"], ["€50"]),
        (
            "2026-03-01",
            ["3/1/2026", "01.03.26", "1-Mar-26", "46082"],
            ["46083", "2026-01-03", "3/2/2026"],
        ),
        ("3-5", ["05-Mar", "3/5/2026"], ["3-6", "5-3"]),
        ("=1+1", ["'=1+1", "''=1+1", "=1+1"], ["=1+2"]),
        ("Čapek é", ["?apek é", "ÄŒapek Ã©", "Čapek  e\u0301"], ["Capek e", "čapek é"]),
        (["a"], ['["a"]', '[ "a" ]'], ["[]"]),
        (None, [""], ["none", "0"]),
    ],
)
def test_a_spreadsheets_spelling_is_no_edit(value, same, edited):
    assert [cell for cell in same + edited if shows(cell, value)] == same


def test_cells_are_read_by_the_schema():
    validator = AnswerValidator(json.loads(schema_of(FIELDS | {"years": {"type": "integer"}})))
    cells = [
        *[("sponsors", "FALSE", False), ("sponsors", "Yes", True), ("proof", "", None)],
        *[
            ("proof", "12", "12"),
            ("pay", "2,5", 2.5),
            ("pay", "1.325E+01", 13.25),
            ("pay", "60 000", 60000),
        ],
        *[("years", "3.0", 3), ("years", "1,500", 1500), ("tags", "a; b", ["a", "b"])],
        ("tags", "", []),
    ]
    for field, cell, value in cells:
        assert repr(parse_cell(validator, field, cell)) == repr(value)
    with pytest.raises(ValueError, match=r"could be 1\.5 or 1500"):
        parse_cell(validator, "pay", "1,500")


def test_only_changed_cells_are_corrections_though_the_model_has_answered_anew(any_agency):
    agency = any_agency
    agency.configure(fields=FIELDS)
    keys = ["007", "7", "a2", "a3", "a4", "a5"]
    agency.store([ad(0) | {"code": key, "Pay": "its own \ufffd"} for key in keys])
    agency.answer(lambda row: OLD)
    sheet = rows_of(agency.labels("export", "--format", "csv"))
    assert sheet[0]["source_Pay"] == "its own \ufffd"
    agency.labels("reopen", *keys)
    agency.answer(lambda row: NEW)
    for row in sheet:
        row |= {"sponsors": "TRUE", "pay": "1,0", "proof": row["proof"].lstrip("'")}
    sheet[0] |= {"code": "7", "pay": "3"}
    sheet[2] |= {"tags": "x; y", "pay": "lots"}
    sheet[3] |= {"code": "a4", "pay": "9"}
    sheet[4] |= {"proof": "#NAME?"}
    sheet[5] |= {"sponsors": "FALSE"}  # as the new answer has it, and an edit all the same
    file = agency.project.path / "review.csv"
    file.write_bytes(as_csv(sheet[::-1], delimiter=";").encode("utf-8-sig"))
    result = agency.labels("import", file)
    assert result.stdout.endswith("3 corrections applied, 3 not applied, 1 rows unchanged\n")
    assert 'a2: tags = ["x", "y"]' in result.stdout
    for said in ("'lots' is not of type", "is another row's", "#NAME?", "title, text, source_Pay"):
        assert said in result.stderr
    assert agency.labels("import", file).stdout.startswith("0 corrections applied, 3 not")

    agency.labels("reopen", *keys)
    agency.answer(lambda row: OLD)
    edits = {"007": {"pay": 3}, "a2": {"tags": ["x", "y"]}, "a5": {"sponsors": False}}
    for key in keys:
        assert agency.show(key)["answer"] == OLD | edits.get(key, {})


def test_parked_rows_can_be_filled_in_and_an_edit_closes_no_newer_input(agency):
    agency.configure("max_input = 100")
    agency.store([ad(0, "x" * 200), ad(1, "y" * 200)])
    sheet = rows_of(agency.labels("export", "--format", "csv", "--state", "parked"))
    agency.store([ad(0, "x" * 200), ad(1, "edited")])
    filled = as_csv([row | {"sponsors": "no", "proof": "mine"} for row in sheet])
    result = agency.labels("import", agency.project.write("review.csv", filled))
    assert 'a1: proof = "mine" (its input has changed since the export)' in result.stdout
    assert [agency.show(key)["state"] for key in ("a0", "a1")] == ["closed", "open"]
    with pytest.raises(InputError, match="the header has none of sponsors, proof"):
        agency.labels("import", agency.project.write("other.csv", as_csv([ad(0)])))


def test_the_exports_own_columns_are_not_taken_for_the_users_of_the_same_name(agency):
    fields = {"reason": {"type": "string"}, "model": {"type": "string"}}
    agency.configure("max_input = 100", 'rows = "ads.csv"\nkey = "review_id"', fields)
    agency.store([ad(0, "x" * 200) | {"review_id": "r1"}])
    export = agency.labels("export", "--format", "csv", "--state", "parked", "--provenance")
    [row] = rows_of(export)
    row = dict(reversed((row | {"model": "mine"}).items()))
    for left_out, applied in ((None, 1), ("_review_id", 0), ("reason", 0)):
        row.pop(left_out, None)
        result = agency.labels("import", agency.project.write("review.csv", as_csv([row])))
        assert f"{applied} corrections applied, 0 not applied" in result.stdout
    assert (row["review_id"], agency.show("r1")["corrected"]) == ("r1", ["model"])


def answer(kitchen, answers):
    encoded = {parse_term(*term.split(",")): json.dumps(value) for term, value in answers.items()}
    with kitchen.connect(write=True) as connection:
        store.save_answers(connection, "food", encoded, Provenance("mock", "older", None, 1))


def answers(kitchen):
    return {term: json.loads(row.answer) for term, row in kitchen.rows().items() if row.answer}


@pytest.mark.parametrize("flags", [[], ["--provenance"], ["--review"]])
def test_an_edited_export_of_terms_is_applied_and_old_answers_serve_meanwhile(kitchen, flags):
    kitchen.configure(fill=words(3))
    old = {term: answer_for(term) for term in words(3)}
    answer(kitchen, old)
    assert terms(kitchen, "reopen", "--outdated").stdout == "3 reopened\n"
    sheet = rows_of(terms(kitchen, "export", "--format", "csv", *flags))
    assert (len(sheet), status(kitchen)["stale"]) == (3, 3)
    new = {term: fields | {"canonical": "new"} for term, fields in old.items()}
    answer(kitchen, new)
    sheet[1]["allergens"] = "Celery, lupin"
    result = terms(kitchen, "import", kitchen.project.write("review.csv", as_csv(sheet)))
    assert "\n1 corrections applied" in result.stdout
    assert result.stderr.count("may be no edit") == (0 if "--review" in flags else 3)
    assert answers(kitchen) == new | {"word 1": new["word 1"] | {"allergens": ["celery", "lupin"]}}
    assert status(kitchen)["manual"] == 1


def test_the_export_stays_whole_while_more_than_a_page_of_terms_is_reopened(kitchen):
    kitchen.configure(fill=words(1500))
    answer(kitchen, {term: answer_for(term) for term in words(1500)})
    before = terms(kitchen, "export").stdout
    assert terms(kitchen, "reopen", "--outdated").stdout == "1,500 reopened\n"
    assert (terms(kitchen, "export").stdout, before.count("\n")) == (before, 1500)


def test_a_file_that_is_no_export_corrects_nothing_unless_it_is_told_to(kitchen):
    kitchen.configure(fill=["salt"])
    answer(kitchen, {"salt": answer_for("salt") | {"vegan": "yes"}})
    for more in (",note,note", ""):
        cells = ",x" * more.count(",")
        text = f"term,vegan{more}\nsalt,no{cells}\noil,no{cells}\n"
        file = kitchen.project.write("shop.csv", text)
        assert "add --corrections" in terms(kitchen, "import", file).stderr
    assert answers(kitchen)["salt"]["vegan"] == "yes"
    terms(kitchen, "import", file, "--corrections")
    answer(kitchen, {"oil": answer_for("oil") | {"vegan": "yes"}})
    assert [fields["vegan"] for fields in answers(kitchen).values()] == ["no", "no"]


def test_a_list_of_terms_is_imported_as_it_is_whatever_words_it_has(kitchen):
    kitchen.project.write("fields.json", schema_of({"language": {"type": "string"}, **FIELDS}))
    kitchen.configure('schema = "fields.json"')
    for text in (
        "Paper, label\nwool\nname\n",
        "term,review_id\nsilk,7\n",
        "term,language\nlin,fr\n",
    ):
        result = terms(kitchen, "import", kitchen.project.write("t.csv", text))
        assert "0 known already" in result.stdout and not result.stderr
    assert kitchen.rows()["lin"].language == "fr"


@pytest.mark.parametrize("how", ["--outdated", "salt"])
@pytest.mark.parametrize("released", [False, True])
def test_a_corrected_term_keeps_its_correction_and_is_asked_for_a_new_field(kitchen, how, released):
    kitchen.configure()
    mine = {"canonical": "mine", "allergens": [], "vegan": "no"}
    terms(kitchen, "set", "salt", json.dumps(mine))
    if released:
        with kitchen.connect(write=True) as connection:
            connection.exec_driver_sql("UPDATE terms SET corrections = NULL")
    fields = json.loads(DEFAULT_SCHEMA.read_text())["properties"] | {"halal": {"type": "boolean"}}
    kitchen.project.write("fields.json", schema_of(fields))
    kitchen.configure('schema = "fields.json"')
    assert status(kitchen)["outdated"] == 1
    assert terms(kitchen, "reopen", how).stdout == "1 reopened\n"
    answer(kitchen, {"salt": answer_for("salt") | {"halal": True}})
    assert answers(kitchen) == {"salt": mine | {"halal": True}}


def test_each_language_of_a_term_has_its_own_answer(any_kitchen):
    kitchen = any_kitchen
    kitchen.configure()
    file = kitchen.project.write("t.csv", "term,language\nprune,en\nPrune,FR\nprune,\nprune,fr\n")
    assert terms(kitchen, "import", file).stdout.startswith("2 added, 2 known")
    answer(kitchen, {"prune,en": answer_for("dried"), "prune,fr": answer_for("plum")})
    sheet = rows_of(terms(kitchen, "export", "--format", "csv"))
    assert [row["language"] for row in sheet] == ["en", "fr"]
    sheet[1]["canonical"] = "plum"
    terms(kitchen, "import", kitchen.project.write("review.csv", as_csv(sheet)))
    unnamed = kitchen.project.write("unnamed.csv", "term,canonical\nprune,which\n")
    assert "in several languages" in terms(kitchen, "import", unnamed, "--corrections").stderr
    with kitchen.connect() as connection:
        found = [overlay.look_up(connection, "food", ["prune"], it) for it in (None, "fr", "de")]
    names = [record.answer["canonical"] for records in found for record in records.values()]
    assert names == ["name of dried", "plum"]
    assert '"plum"' in terms(kitchen, "show", "prune", "--language", "fr").stdout


@pytest.mark.parametrize(
    "text",
    [
        "name,language\nsalt,en\n",
        "name,price\nsalt,1\noil,2\n",
        "Zutat;Notiz\nsalt;fine\noil\n",
        "Ingredient\nsalt\noil\n",
        "name,note\nsalt,fine\noil,\n",
        "\nname\nsalt\n",
        "Our pantry\n\nname,price\nsalt,1\noil,2\n",
        "name, price\nsalt, 1\noil, 2\n",
    ],
)
def test_a_table_with_no_column_term_is_refused_by_name(kitchen, text):
    kitchen.configure()
    with pytest.raises(InputError, match="column 'term'"):
        terms(kitchen, "import", kitchen.project.write("t.csv", text))
    assert not kitchen.rows()
