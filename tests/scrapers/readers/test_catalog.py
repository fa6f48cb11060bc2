import json

import openpyxl
import pytest

from scrapers.catalog.company import Company, company_at
from scrapers.catalog.reading import read_catalog
from scrapers.catalog.source import CatalogSource
from supervisor import InputError
from supervisor.shared import Query

CLEAN = (
    "name,url,country\nMüller & Söhne,https://m.example/jobs,DE\nCafé,https://c.example,France\n"
)
COMPANIES = [
    Company("Müller & Söhne", "https://m.example/jobs", "DE"),
    Company("Café", "https://c.example", "France"),
]
OBJECTS = [{"name": c.name, "url": c.url, "country": c.country} for c in COMPANIES]


@pytest.fixture
def read(tmp_path):
    def read(content, country=None, name="companies.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_catalog(CatalogSource(path, country))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "\ufeffOur list,,\n,,\n" + CLEAN.replace("\nC", "\n,,\n\nC"),
        CLEAN.replace("name,url,country", " Company ,Careers URL,COUNTRY"),
        CLEAN.replace("https://", ""),
        f"```csv\n{CLEAN}```\n",
        json.dumps(OBJECTS),
        json.dumps({"url": "https://api.example", "tags": ["a"], "employers": OBJECTS}),
        json.dumps({"errors": [], "data": {"page": 1, "items": OBJECTS}}),
        json.dumps({"companies": OBJECTS}).encode("utf-8-sig"),
        json.dumps(
            {o["name"]: {"Careers_URL": o["url"], "country": o["country"]} for o in OBJECTS}
        ),
    ],
)
def test_a_catalog_however_it_was_saved(read, content):
    catalog = read(content)
    assert (catalog.companies, catalog.problems) == (COMPANIES, [])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",https://x.example,,", "no name"),
        ("X,,,", "X has no URL"),
        ("X,tbd,,", "not a URL"),
        ("X,jobs@x.example,,", "not a URL"),
        ("X,file:///etc/hosts,,", "not an http or https URL"),
        ("X,x.example/a https://y.example,,", "more than one URL"),
        ("X,x.example,a[,", "not a CSS selector"),
        ("X,x.example,,maybe", "write yes or no"),
        ('"X,x.example,,', "quotation mark"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_skipped(read, row, reason):
    catalog = read(f"name,url,selector,browser\n\n{row}\nGood,g.example,li a,JA\n")
    assert catalog.companies == [Company("Good", "https://g.example", "", "li a", browser=True)]
    (problem,) = catalog.problems
    assert problem.startswith("line 3: skipped") and reason in problem


@pytest.mark.parametrize("text", [CLEAN, json.dumps(OBJECTS, ensure_ascii=False)])
def test_a_windows_encoding_is_read_and_named(read, text):
    catalog = read(text.encode("cp1252"))
    assert catalog.companies == COMPANIES
    (problem,) = catalog.problems
    assert "assumed to be cp125" in problem


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr("scrapers.catalog.reading.MAX_ROWS", 2)
    assert read(CLEAN + ",,\n" * 9).companies == COMPANIES
    with pytest.raises(InputError, match="over 2 rows"):
        read(CLEAN + "Third,t.example,\n")


def test_two_selectors_on_one_page_are_two_lists(read):
    rows = ["A,a.example,", "B,a.example,.x", "C,a.example,.y", "D,a.example,.y", "E,a.example,"]
    catalog = read("\n".join(["name,url,selector", *rows]))
    assert [(c.name, c.selector) for c in catalog.companies] == [("A", ".x"), ("C", ".y")]


def test_rows_for_one_page_are_merged(read):
    catalog = read("name,url,browser\nA,a.example/jobs,\nA Inc,http://www.a.example/jobs/,yes\n")
    assert catalog.companies == [Company("A", "https://a.example/jobs", browser=True)]
    assert catalog.problems == ["line 3: merged: A Inc has the URL of A (line 2)"]


def test_one_name_with_two_pages_keeps_both(read):
    catalog = read("name,url\nA,a.example\na,b.example\n")
    assert [company.name for company in catalog.companies] == ["A", "a (b.example)"]


@pytest.mark.parametrize("country", ["de", "DEU", "germany", "Deutschland", "Allemagne"])
def test_a_country_by_any_name(read, country):
    assert read(CLEAN, country).companies == COMPANIES[:1]


def test_a_cell_may_list_countries(read):
    rows = 'name,url,country\nA,a.example,"UK, Ireland"\nB,b.example,"Korea, Republic of"\n'
    assert [c.name for c in read(rows, "UK, Ireland").companies] == ["A"]
    assert [c.name for c in read(rows, "gb").companies] == ["A"]
    assert [c.name for c in read(rows, "South Korea").companies] == ["B"]


@pytest.mark.parametrize(
    ("content", "country", "message"),
    [
        (CLEAN, "Peru", "no company is in the country 'Peru'; it has DE, France"),
        ("name,url\n", None, "no usable company"),
        ("name,notes\nA,b\n", None, "no header with a column 'careers_url'"),
        (json.dumps({"de": OBJECTS, "nl": OBJECTS}), None, r"several lists .*\(de, nl\)"),
        ('[{"name": "A",]', None, "not valid JSON"),
        ('[{"name": "A", "url": ["a"]}]', None, "entry 1: skipped: its url is not a single value"),
    ],
)
def test_a_useless_catalog_says_why(read, content, country, message):
    with pytest.raises(InputError, match=message):
        read(content, country)


def test_a_single_address_is_checked_like_a_row():
    assert company_at("acme.example/jobs").url == "https://acme.example/jobs"
    with pytest.raises(InputError, match="not an http or https URL"):
        company_at("ftp://acme.example")


def test_one_page_in_two_countries_is_in_both(read):
    rows = "name,url,country\nA,a.example,Germany\nA,a.example,Netherlands\nA,a.example,DE\n"
    assert [c.country for c in read(rows).companies] == ["Germany; Netherlands"]
    assert [c.country for c in read(rows, "NL").companies] == ["Netherlands"]
    with_ids = "id,name,url,country\n1,A,a.example,Germany\n2,A,a.example,Netherlands\n"
    assert [c.country for c in read(with_ids).companies] == ["Germany", "Netherlands"]


def test_a_board_url_is_used_and_a_bad_one_costs_no_row(read):
    rows = ["A,a.example,b.example/a,,x", "B,,b.example/b", "C,c.example,n/a", "D,d.example,b.x,li"]
    catalog = read("\n".join(["name,careers_url,ats_url,selector,City", *rows]))
    first = [company.first_url.removeprefix("https://") for company in catalog.companies]
    assert first == ["b.example/a", "b.example/b", "c.example", "d.example"]
    assert [problem[:27] for problem in catalog.problems] == [
        "line 4: board_url is ignore",
        "line 5: board_url is not re",
    ]
    assert catalog.ignored_columns == ["City"]
    assert read("name,ats_url\nA,b.example\n").companies == [Company("A", "https://b.example")]


def test_json_keys_that_are_not_used_are_named(read):
    catalog = read(json.dumps([{"_id": {"$oid": "1"}, "size": 5} | row for row in OBJECTS]))
    assert (catalog.companies, catalog.ignored_columns) == (COMPANIES, ["_id", "size"])


def test_a_workbook_with_numbers_as_ids(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Our list"], ["ID", "Company", "Careers"], [7, "A", "a.example"], [8, "B"]):
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    catalog = read_catalog(CatalogSource(tmp_path / "c.xlsx"))
    assert catalog.companies == [Company("A", "https://a.example", id="7")]
    assert catalog.problems == ["row 4: skipped: B has no URL"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 'A' AS name", "no column 'url'; it has name"),
        ("SELECT 1 AS id, 2 AS id, 'A' AS name, 'a.x' AS url", "two columns called 'id'"),
        ("SELECT 'A' AS name, NULL AS url", "row 1: skipped: A has no URL"),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)"
            " SELECT 'A' AS name, 'a.x' AS url FROM n",
            "over 5 rows",
        ),
    ],
)
def test_a_useless_query_says_why(tmp_path, monkeypatch, sql, message):
    monkeypatch.setattr("scrapers.catalog.reading.MAX_ROWS", 5)
    (tmp_path / "crm.db").touch()
    with pytest.raises(InputError, match=message):
        read_catalog(CatalogSource(Query(sql, "sqlite:///crm.db", tmp_path)))
