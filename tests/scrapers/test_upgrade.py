"""Companies that the release stored: they gain evidence, and their history is still read."""

import json

import pytest

from scrapers.catalog.company import Company
from scrapers.history import ReadKind
from scrapers.postings.memory import decode_history, encode_history
from tests.release.state import query, released  # noqa: F401


def test_released_companies_gain_evidence_and_go_on_closing(released):  # noqa: F811
    ids = "SELECT id, company_id, key FROM postings ORDER BY id"
    before = query(released, ids)
    assert "evidence" not in query(released, "SELECT * FROM companies")[0]
    assert [row["evidence"] for row in released.json("companies")] == [None] * 4
    released.far_end.openings -= 1
    released.cli("run", "germany", status=1)
    shown = {row["name"]: row for row in released.json("companies")}
    proofs = {name: row["evidence"] and row["evidence"]["is_jobs"] for name, row in shown.items()}
    assert proofs == {"Acme": "board", "Initech": "board", "Globex": "page_signs", "Gone": None}
    # The released record of the trusted read is understood, so no second read is needed.
    assert shown["Acme"]["open_postings"] == released.far_end.openings
    assert query(released, ids) == before
    places = {(row["location"], *row["countries"]) for row in released.json("postings", "list")}
    assert places == {("Remote",), ("München", "DE"), ("Berlin", "DE")}


def test_released_postings_keep_their_ids_under_better_keys_and_titles(released):  # noqa: F811
    rows = "SELECT id, key, title, first_seen, closed_at FROM postings ORDER BY id"
    before = query(released, rows)
    # As if the release had derived other keys, cut the titles, and found no links on the page.
    still_open = "UPDATE postings SET {} WHERE closed_at IS NULL"
    query(
        released, still_open.format("key = 'old-' || key, title = replace(title, ' Engineer', '')")
    )
    query(
        released, still_open.format("url = 'http://globex.example/'") + " AND url LIKE '%globex%'"
    )
    released.cli("run", "germany", status=1)
    assert query(released, rows) == before


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (None, None),
        ("0123456789abcdef", ReadKind("0123456789abcdef")),
        ("0123456789abcdef empty", ReadKind("0123456789abcdef", empty=True)),
        ("0123456789abcdef blank-page-12", ReadKind("0123456789abcdef", blank_page=12)),
    ],
)
def test_the_released_form_of_a_history(text, kind):
    company = Company("Acme", "https://acme.example")
    row = json.loads(encode_history(decode_history(None, company, None, 0, 0), company))["row"]
    memory = {"row": row, "validators": ["u", '"v1"', None], "trusted": text, "doubted": text}
    history = decode_history(json.dumps(memory | {"page_size": 3}), company, "page", 5, 1)
    assert (history.trusted, history.doubted, history.page_size) == (kind, kind, 3)
    assert (history.source, history.validators, history.older_reader) == ("page", None, True)
    assert decode_history(encode_history(history, company), company, "page", 5, 1) == history
