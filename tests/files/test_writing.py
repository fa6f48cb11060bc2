import csv
import io
import json

import pytest

from supervisor import InputError, read_table, write_rows


def written(value, format):
    stream = io.StringIO()
    write_rows(stream, [{"a": value, "b": 1, "c": "left out"}], format, ["a", "b"])
    return stream.getvalue()


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("x;=1+1", "x;'=1+1"),
        ("a\n- b", "a\n- b"),
        ("\x1b[2Jx", " [2Jx"),
        ("a\u202eb\u2067c\u061c", r"a\u202eb\u2067c\u061c"),
        (-3, "-3"),
        (None, ""),
        (["é", True], '["é", true]'),
    ],
)
def test_a_cell_is_safe_in_a_spreadsheet(value, cell):
    assert list(csv.reader(io.StringIO(written(value, "csv")))) == [["a", "b"], [cell, "1"]]


def test_an_export_reads_back_as_it_was(tmp_path):
    value = '=A1, "é"'
    path = tmp_path / "out.csv"
    path.write_text(written(value, "csv"), encoding="utf-8")
    assert [row.values["a"] for row in read_table(path, {"a": ["a"]})] == [value]


def test_json_lines_keep_every_value_on_one_line():
    value = "=é\u202e\u2028\x9b\ud800\n"
    (line,) = written(value, "jsonl").splitlines()
    assert line.isprintable()
    assert json.loads(line) == {"a": value, "b": 1}


def test_an_unknown_format():
    with pytest.raises(InputError, match="use csv or jsonl"):
        written("", "xlsx")
