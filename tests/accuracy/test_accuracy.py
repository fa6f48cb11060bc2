"""Holds the result of `make accuracy`, and checks that its grading can fail."""

import pytest

from tests.accuracy.grading import grade, summarise
from tests.accuracy.labels import LabelledPage, read_labels
from tests.accuracy.replay import Replayed, replay
from tests.helpers import STEPCLOCK, shared


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_the_labelled_pages_are_read_rightly():
    folder = shared("scrapers/pages")
    pages = read_labels(folder)
    results = replay(pages, folder, STEPCLOCK)
    grades = [grade(page, results[page.id]) for page in pages]
    total = summarise(grades)
    assert total.meets_target, {each.page: each.mistakes for each in grades if each.mistakes}
    assert not total.doubted


@pytest.mark.parametrize(
    ("label", "titles", "right"),
    [
        ({"kind": "list", "titles": ("A", "A")}, ["A", "A"], True),
        ({"kind": "list", "titles": ("A", "A")}, ["A"], False),
        ({"kind": "list", "titles": ("A",), "optional": ("B",)}, ["A", "B"], True),
        ({"kind": "list", "titles": ("A",), "next_page": "page=2"}, ["A"], False),
        ({"kind": "onward", "ask": ("/asked",)}, [], True),
        ({"kind": "onward", "ask": ("/asked",)}, ["A"], False),
        ({"kind": "board", "ask": ("/other",)}, [], False),
        ({"kind": "none", "not_board": ("/asked",)}, [], False),
        ({"kind": "needs_scripts"}, [], False),
        ({"kind": "single", "titles": ("A",)}, [], True),
        ({"kind": "single", "titles": ("A",)}, ["A", "B"], False),
    ],
)
def test_grading(label, titles, right):
    page = LabelledPage(id="p", company="c", url="", file="", **label)
    result = Replayed("ok", "", titles, ["https://acme.example/asked"], rendered=False)
    assert grade(page, result).wrong_but_ok != right
