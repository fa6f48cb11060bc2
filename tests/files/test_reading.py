import gzip

import pytest

from supervisor import InputError, read_table

COLUMNS = {"term": ("term", "word"), "language": ("language", "lang")}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "terms.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_table(path, COLUMNS, ["term"], **options))

    return read


def terms(rows):
    return [row.values["term"] for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        'term,n\ncrème fraîche,1\n"salt, coarse",2\n',
        "sep=;\rN;WORD\r1;crème\xa0fraîche\r2; salt, coarse \r;\r\x1a",
        "Terms\n\nterm|n\ncrème fraîche|1\nterm|n\nsalt, coarse|2".encode("cp1252"),
        "crème fraîche\n\nsalt, coarse\n",
        '```\n\x1b[32mcrème fraîche\x1b[0m\n"salt, coarse"\n```\n',
        "term\ncrème fraîche\nsalt, coarse\n".encode("utf-16"),
    ],
)
def test_one_table_in_many_forms(read, content):
    rows = read(content, plain="term")
    assert terms(rows) == ["crème fraîche", "salt, coarse"]
    assert not any(row.problem for row in rows)


@pytest.mark.parametrize(
    ("encoding", "values"),
    [
        ("cp1251", ["сахар", "пшеничная мука", "подсолнечное масло"]),
        ("cp1250", ["mąka pszenna", "sól", "śmietana", "żółtko jaja"]),
        ("cp932", ["小麦粉", "しょうゆ", "砂糖"]),
    ],
)
def test_windows_encodings(read, encoding, values):
    assert terms(read("\n".join(["term", *values]).encode(encoding))) == values


def test_an_accent_far_into_the_file(read):
    content = "term\n" + "salt\n" * 20_000 + "crème fraîche\n"
    assert terms(read(content.encode("cp1252")))[-1] == "crème fraîche"


def test_a_bad_row_costs_only_itself(read):
    rows = read('term,lang\n"two\nlines",en\n"open,en\na,b,c\nlast,en\n')
    assert [(row.line, bool(row.problem)) for row in rows] == [
        (2, False),
        (4, True),
        (5, True),
        (6, False),
    ]
    assert (rows[0].values["term"], rows[-1].values["term"]) == ("two\nlines", "last")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (b"PK\x03\x04", {}, "workbook"),
        (gzip.compress(b"term\na\n", mtime=0), {}, "compressed"),
        ("term,Term\na,b\n", {}, "two columns"),
        ("a;1\nb;2\n", {"plain": "term"}, "no header"),
        ("salt\nterm\nsugar\n", {"plain": "term"}, "could be the header or a value"),
        ("term\nsalt\n", {"max_bytes": 5}, "the limit is 5"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_path_that_is_no_file(tmp_path):
    for path, message in ((tmp_path, "not a regular file"), (tmp_path / "x", "No such file")):
        with pytest.raises(InputError, match=message):
            list(read_table(path, COLUMNS))
