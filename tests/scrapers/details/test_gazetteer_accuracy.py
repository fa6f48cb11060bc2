"""The gazetteer against the recordings' places for which the source names a country.

`pytest -s` prints the counts.
"""

import json
from collections import Counter
from contextlib import suppress

import pytest

from scrapers.boards import Posting, Request
from scrapers.boards.registry import boards
from scrapers.pages.reader import read_page
from scrapers.places.locating import located
from scrapers.posting import split_places
from tests.helpers import shared


def _recorded_postings():
    for folder in (shared("scrapers/samples"), shared("scrapers/more-samples")):
        for sample in json.loads((folder / "manifest.json").read_text()):
            body, url = (folder / sample["file"]).read_bytes(), sample["original_url"] or ""
            request = Request(
                url, sample.get("request_body"), headers={"a": "b"}, params={"a": "b"}
            )
            # Each board tries each answer, with slugs of each shape. Most fail, as they should.
            for name in (
                name for name in boards() if name.startswith(sample["file"].split("/")[0])
            ):
                for slug in ("routinelabs", "a/b/c", "a/b"):
                    with suppress(Exception):
                        yield from filter(None, boards()[name].parse(slug, request, body).postings)
    for path in sorted(shared("scrapers/pages").glob("*.html")):
        yield from read_page(path.read_text(errors="replace"), "https://a.example/jobs").postings


def _countries(place=None, stated=()):
    return located(Posting("k", "t", "u", place, countries=stated), None).countries


@pytest.mark.slow
def test_no_recorded_place_gets_a_wrong_country():
    pairs = set()
    for posting in _recorded_postings():
        places, stated = split_places(posting.location), posting.countries
        if len(places) == len(stated) or (len(set(stated)) == 1 and len(stated) > 1):
            pairs |= {(p, _countries(stated=(c,))) for p, c in zip(places, stated, strict=False)}
    pairs = {pair for pair in pairs if pair[1]}
    # Most places spell out their country, so the first part alone is the harder test.
    first_parts = {(place.partition(",")[0], country) for place, country in pairs if "," in place}
    counts = {}
    for name, cases in (("as written", pairs), ("first part alone", first_parts)):
        found = {case: _countries(case[0]) for case in sorted(cases)}
        wrong = {case: got for case, got in found.items() if got and got != case[1]}
        unknown = [case[0] for case, got in found.items() if not got]
        counts[name] = Counter(
            right=len(cases) - len(wrong) - len(unknown), unknown=len(unknown), wrong=len(wrong)
        )
        print(name, dict(counts[name]), "unknown:", unknown, "wrong:", wrong)
    assert counts["as written"]["wrong"] == 0
    assert counts["as written"]["right"] >= 0.9 * len(pairs) > 45
