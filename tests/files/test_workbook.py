"""Excel workbooks through `read_table`."""

import zipfile
from datetime import date

import openpyxl
import pytest

from supervisor import InputError, read_table
from supervisor.shared import read_all_columns

COLUMNS = {"id": ["id"], "name": ["company"], "url": ["careers"], "country": ["country"]}
HEADER = ["ID", "Company", "Careers", "Country"]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def path(tmp_path):
    return tmp_path / "list.xlsx"


def read(path, **options):
    return list(read_table(path, COLUMNS, ["name", "url"], **options))


def rewrite(path, part, edit):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in (parts | {part: edit(parts[part])}).items():
            new.writestr(name, content)


def test_a_sheet_as_people_keep_it(path):
    rows = [
        [7, "Acme", "Open roles", "Germany", "a note beside the table"],
        [8.0, "Beta", '=HYPERLINK("https://b.example/jobs","Jobs")'],
        [],
        [9, "Gamma", "https://new.example"],
        [1234567890123, 3, "d.example"],
    ]
    book = workbook(Notes=[["Read me"]], List=[["Our companies"], [], HEADER, *rows], Old=[HEADER])
    book["Old"].sheet_state = "hidden"
    sheet = book["List"]
    sheet["B4"].hyperlink = "https://a.example"
    sheet["C4"].hyperlink = "https://a.example/app"
    sheet["C4"].hyperlink.location = "/jobs"
    sheet["C7"].hyperlink = "https://old.example"
    sheet["C8"].hyperlink = "https://d.example/careers"
    sheet["A7"].number_format = "000"
    sheet.merge_cells("D4:D7")
    book.save(path)
    assert [(row.line, row.problem, *row.values.values()) for row in read(path)] == [
        (4, None, "7", "Acme", "https://a.example/app#/jobs", "Germany"),
        (5, None, "8", "Beta", "https://b.example/jobs", "Germany"),
        (7, None, "009", "Gamma", "https://new.example", "Germany"),
        (8, None, "1234567890123", "3", "https://d.example/careers", ""),
    ]


def test_all_columns_of_a_sheet(path):
    rows = [["Prices"], ["Day", "Price, net", "Sold"], [date(2026, 3, 1), 0.1 + 0.2, True], [1, 2]]
    workbook(Prices=rows, Empty=[]).save(path)
    first, _ = read_all_columns(path.rename(path.with_suffix(".csv")))
    assert first.values == {"Day": "2026-03-01", "Price, net": "0.3", "Sold": "true"}


def test_a_cell_with_no_value_to_trust_is_its_rows_problem(path):
    rows = [[1, "A", "#N/A"], [2, "B", '=B3&".example"'], [3, "C", "c.example", None, "#REF!"]]
    workbook(List=[[*HEADER, "Notes"], *rows]).save(path)
    error, formula, good = (row.problem for row in read(path))
    assert "#N/A" in error and "no stored result" in formula and good is None


def test_two_fitting_sheets_need_a_choice(path):
    workbook(Now=[HEADER, [1, "A", "a"]], Old=[HEADER, [2, "B", "b"]], Notes=[["hi"]]).save(path)
    assert read(path, sheet="old")[0].values["name"] == "B"
    for sheet, message in (
        (None, '"Now", "Old" could each be the table; set `sheet`'),
        ("New", 'no sheet "New"; it has "Now", "Old", "Notes"'),
        ("Notes", "found no header"),
    ):
        with pytest.raises(InputError, match=f"list.xlsx: .*{message}"):
            read(path, sheet=sheet)


def test_stated_ranges_neither_hide_rows_nor_fill_memory(path):
    workbook(List=[HEADER, [1, "A", "a"], [2, "B", "b"]]).save(path)
    merge = b'</sheetData><mergeCells><mergeCell ref="E1:XFD1048576"/></mergeCells>'
    rewrite(path, SHEET, lambda xml: xml.replace(b"A1:D3", b"A1").replace(b"</sheetData>", merge))
    assert [row.values["name"] for row in read(path)] == ["A", "B"]


@pytest.mark.parametrize(
    ("part", "edit", "message"),
    [
        (SHEET, lambda xml: xml[:-40], "can't be read"),
        (SHEET, lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml, "can't be read"),
        (SHEET, lambda xml: xml.replace(b'<row r="2"', b'<row r="9999999999"'), "too many rows"),
        ("xl/styles.xml", lambda xml: xml + b" " * (17 << 20), "styles.xml unpacks to over 16 MB"),
    ],
)
def test_a_damaged_workbook_says_so(path, monkeypatch, part, edit, message):
    monkeypatch.setattr("supervisor.files.sheet.MAX_ROWS", 1000)
    workbook(List=[HEADER, [1, "A", "a"]]).save(path)
    rewrite(path, part, edit)
    with pytest.raises(InputError, match=message):
        read(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="can't be read"):
        read(path)


@pytest.mark.parametrize("stated", [None, 10])
def test_a_zip_bomb_is_refused_whatever_size_it_states(path, monkeypatch, stated):
    monkeypatch.setattr("supervisor.files.workbook.MAX_UNPACKED_BYTES", 2 << 20)
    workbook(List=[HEADER]).save(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", b" " * (20 << 20))
        if stated:
            archive.getinfo("xl/more.xml").file_size = stated
    with pytest.raises(InputError, match="unpacks to over 2 MB"):
        read(path)
