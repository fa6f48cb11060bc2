import gzip

import pytest

from supervisor import InputError, read_table
from supervisor.shared import read_all_columns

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
        'crème fraîche,\n"salt, coarse",\n',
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
        ("cp1252", ["jalapeño", "salt"]),
        ("cp1251", ["сахар", "пшеничная мука", "подсолнечное масло"]),
        ("cp1250", ["mąka pszenna", "sól", "śmietana", "żółtko jaja"]),
        ("cp932", ["小麦粉", "しょうゆ", "砂糖"]),
    ],
)
def test_windows_encodings(read, encoding, values):
    assert terms(read("\n".join(["term", *values]).encode(encoding))) == values


@pytest.mark.parametrize(("encoding", "rows"), [("cp1252", 220_000), ("utf-8", 220_000)])
def test_an_accent_far_into_the_file(read, encoding, rows):
    content = "term\n" + "salt\n" * rows + "crème fraîche\n"
    assert terms(read(content.encode(encoding)))[-1] == "crème fraîche"


@pytest.mark.parametrize("first", ["BMW suppliers", "ID3", "MZ flour", "BMW für Köln", "GIF89a"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_text_is_not_taken_for_a_binary_format(read, first, encoding):
    assert terms(read(f"{first}\nsalt\n\x1a".encode(encoding), plain="term")) == [first, "salt"]


def test_a_guessed_encoding_is_named_with_the_key_that_sets_it(read):
    content, warnings = "term\nČEZ\nAcme\n".encode("cp1250"), []
    assert terms(read(content, encoding="windows-1250", warn=warnings.append)) == ["ČEZ", "Acme"]
    read("term\nČEZ\n", warn=warnings.append)
    read("term\nAcme\n", warn=warnings.append)
    assert not warnings
    read(content, warn=warnings.append)
    (warning,) = warnings
    assert "assumed to be cp125" in warning and "`encoding`" in warning
    read("term\nsalt\nsugar\n".encode("utf-16-le"), warn=warnings.append)
    assert "assumed to be utf-16-le" in warnings[1]
    assert "`encoding`" in read(content, encoding="utf-8")[0].problem


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("between", [0, 1, 1500])
def test_two_stray_quotes_swallow_no_rows(read, separator, between):
    rows = ["term,lang", '"Best cookies,en', *["milk,en"] * between, 'Pizza 12",en', "egg,en"]
    first, *others = read("\n".join(rows).replace(",", separator))
    assert (first.line, "quotation mark" in first.problem) == (2, True)
    assert terms(others) == [*["milk"] * between, 'Pizza 12"', "egg"]
    assert not any(row.problem for row in others)


def test_a_cell_of_several_lines_is_kept_even_below_a_stray_quote(read):
    rows = read('lang,term\nen,"open\nen,salt\nen,"flour\nmilk, eggs"\nen,"Best" oil\n')
    assert [row.line for row in rows if row.problem] == [2]
    assert terms(rows[1:]) == ["salt", "flour\nmilk, eggs", "Best oil"]


def test_quoted_lines_in_a_single_column_are_named(read):
    warnings = []
    assert terms(read('term\n"a\nb\nc"\nd\n', warn=warnings.append)) == ["a\nb\nc", "d"]
    assert warnings == ["lines 2 to 4 are in quotation marks, so they are one value"]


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
        ('[\n  "salt",\n  "oil"\n]', {"plain": "term"}, "JSON"),
        ("term\nsalt\n", {"encoding": "rot13"}, 'encoding "rot13" is unknown'),
        ("term\nsalt\n", {"encoding": "utf-16"}, "BOM"),
        (gzip.compress(str(list(range(99))).encode(), mtime=0), {}, "not text"),
        ("term,Term\na,b\n", {}, "two columns"),
        ("a;1\nb;2\n", {"plain": "term"}, "no header"),
        ("salt\nterm\nsugar\n", {"plain": "term"}, "could be the header or a value"),
        ("term\nsalt\n", {"max_bytes": 5}, "the limit is 5"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_gzip_is_read_within_the_limit_and_other_compression_is_refused(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content)
        rows = read_table(tmp_path / name, COLUMNS, plain="term", **options)
        return [row.values["term"] for row in rows]

    packed = gzip.compress("crème fraîche\n".encode("cp1252") * 1000)
    assert read("t.csv.GZ", packed) == ["crème fraîche"] * 1000
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read("t.csv.gz", packed, max_bytes=5000)
    for damaged in (packed[:-9], b"salt\n", packed[:20] + b"\xff" * 50):
        with pytest.raises(InputError, match="damaged or cut short"):
            read("t.csv.gz", damaged)
    with pytest.raises(InputError, match="compressed"):
        read("t.csv.xz", b"salt\n")


@pytest.mark.parametrize(
    "content",
    [
        "Name,Price (EUR)\na,1\nb,2\n",
        "Name;Price (EUR)\r\na;1\r\n;\r\nb;2\r\n",
        "Our prices\nName,Price (EUR)\na,1\nb,2\n",
        "Prices, March\n\nName,Price (EUR)\na,1\nb,2\n",
        "Our prices;\n;\nName;Price (EUR)\na;1\nb;2\n",
        "sep=|\nName|Price (EUR)\na|1\nb|2\n",
        ",Name,Price (EUR)\n0,a,1\n1,b,2\n",
    ],
)
@pytest.mark.parametrize("required", [[], ["name"]])
def test_all_columns_under_their_own_names(tmp_path, content, required):
    (tmp_path / "t.csv").write_text(content)
    rows = [row.values for row in read_all_columns(tmp_path / "t.csv", required)]
    assert rows == [{"Name": "a", "Price (EUR)": "1"}, {"Name": "b", "Price (EUR)": "2"}]


@pytest.mark.parametrize("title", ["", "To do\n\n"])
@pytest.mark.parametrize("values", [["x://a?b=1,2", "x://c?d=3,4"] * 2, ["Hi, you", "Oh, no"]])
def test_a_single_unknown_column_keeps_its_commas(tmp_path, title, values):
    (tmp_path / "t.csv").write_text(title + "\n".join(["text", *values]))
    assert [row.values["text"] for row in read_all_columns(tmp_path / "t.csv")] == values


def test_a_path_that_is_no_file(tmp_path):
    for path, message in ((tmp_path, "not a regular file"), (tmp_path / "x", "No such file")):
        with pytest.raises(InputError, match=message):
            list(read_table(path, COLUMNS))
