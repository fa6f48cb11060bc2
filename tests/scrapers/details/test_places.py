"""The gazetteer: which countries a place's words show, and when they show none."""

import os
import sqlite3
import tempfile

import pytest

from scrapers.places import building, gazetteer, locating
from scrapers.places.locating import located
from scrapers.posting import Posting, Salary
from supervisor import HostError

KNOWN = {
    "DE": "München|Munich|Muenchen|KÖLN|Cologne|Berlin|Remote - Germany|Deutschland (remote)"
    "|10115 Berlin|Berlin, DE|Berlin Office|Frankfurt am Main|Frankfurt/Main|Walldorf|Bayern"
    "|Düsseldorf (Hauptstelle)|Kleinkleckersdorf, Germany|München, BY|Remote in Germany",
    "AT": "Wien|Vienna|Linz, Österreich",
    "CZ": "Praha|Prague|Brno, Czech Republic",
    "PL": "Warszawa|Kraków|Wrocław|Lodz",
    "US": "Austin, TX|Berlin, NH|Paris, Texas|Cambridge, MA|Atlanta, Georgia|San Francisco, CA"
    "|US-TX-Austin|US CA Santa Clara (3 Locations)|Remote (US)|Lebanon, NH|Dover, DE|New York"
    "|Vienna, Missouri|Nowhereville, TX|Georgia, US|New Mexico|NYC|Washington, DC|California",
    "CA": "Toronto, CA|London, ON|London, Ontario|Cambridge, Canada|Montréal",
    "GB": "London|Cambridge, UK|Greater London|Edinburgh, Scotland|Boston, Lincolnshire",
    "GE": "Tbilisi, Georgia",
    "IN": "Bombay, MH|Bengaluru, KA, IN|Bangalore, IN, 560066",
    "NL": "Amsterdam, NH|Den Haag|The Netherlands",
    "JP": "東京",
    "ZA": "South Africa",
    "DE GB FR": "Berlin, London, Paris|Berlin or London or Paris|Germany, UK, France",
    "GB US": "London, New York|London / Austin, TX",
    "MX US": "Mexico, US",
    "": "Cambridge|Georgia|CA|Remote, DE|Remote|Europe|EMEA|Anywhere in the World|Home Office"
    "|Richmond, CA|Ontario|Victoria|York|Birmingham|Valencia|Remote (EST)|Remote outside the US"
    "|Latin America|Paris Street Depot|3 Locations|North County, Varies by Listing|Munich, ND"
    "|Hybride|Mobile|IT|New England Region|Counce, TN",
}


def countries(location, **fields):
    return located(Posting("k", "Welder", "https://a.example", location, **fields), None).countries


@pytest.mark.parametrize("expected", KNOWN)
def test_a_place_has_these_countries(expected):
    found = {place: " ".join(countries(place)) for place in KNOWN[expected].split("|")}
    assert {place: got for place, got in found.items() if got != expected} == {}


def test_the_source_knows_better_than_the_gazetteer():
    assert countries("Paris", countries=("United States",)) == ("US",)
    assert countries("Cambridge", countries=("gb",)) == ("GB",)
    assert countries(None, countries=("Georgia", "CA", "DEU", "Belgique")) == (
        ("GE", "CA", "DE", "BE")
    )
    assert countries("Wien", countries=("EMEA",)) == ("AT",)
    assert countries("Paris; Praha; Cambridge", countries=("US",)) == ("US", "CZ")


@pytest.mark.parametrize(
    ("place", "currency"), [("Austin, TX", "USD"), ("Toronto", "CAD"), ("Remote", None)]
)
def test_a_dollar_sign_is_read_by_the_country(place, currency):
    posting = Posting("k", "Welder", "https://a.example", place, salary=Salary(1, 2, "$"))
    assert located(posting, None).salary == Salary(1, 2, currency)


def test_a_read_only_install_keeps_its_index_in_the_fallback(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(gazetteer, "_BESIDE_THE_CODE", tmp_path / "file" / "unwritable")
    monkeypatch.setattr(building, "_write", lambda path: sqlite3.connect(path, timeout=0).close())
    with pytest.raises(HostError, match="can't write the index of places"):
        building.ensure_index(tmp_path / "file" / "state")
    index = building.ensure_index(tmp_path / "state")
    assert index.parent == tmp_path / "state"
    assert gazetteer.find_index(tmp_path / "state") == index
    # This one has no table, like a damaged one.
    with pytest.raises(HostError, match="delete it"):
        located(Posting("k", "Welder", "https://a.example", "Wien"), index)


def test_a_full_disk_is_left_no_draft(tmp_path, monkeypatch):
    def fill(path):
        path.write_bytes(b"half")
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(gazetteer, "_BESIDE_THE_CODE", tmp_path / "code")
    monkeypatch.setattr(building, "_write", fill)
    with pytest.raises(HostError, match="disk is full"):
        building.ensure_index(tmp_path / "state")
    assert {path.name for path in tmp_path.glob("*/*")} == {"gazetteer.lock"}


def test_a_user_with_no_home_and_no_right_to_roots_index_builds_one(tmp_path, monkeypatch):
    monkeypatch.setattr(gazetteer, "_BESIDE_THE_CODE", tmp_path / "code")
    monkeypatch.setattr(building, "_write", lambda path: path.touch())
    roots = building.ensure_index(tmp_path)
    # The tests may run as root, whom no file's mode stops.
    (tmp_path / "code" / "gazetteer.lock").unlink()
    (tmp_path / "code" / "gazetteer.lock").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: path != roots and path.exists())
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    locating.open_gazetteer.__wrapped__(None)
    assert len(list(tmp_path.glob(f"tmp*/{roots.name}"))) == 1
