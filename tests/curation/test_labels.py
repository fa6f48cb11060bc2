import csv

import pytest

from curation.backlog.normalize import key_of, parse_term
from curation.ingredients.splitter import split_label
from tests.helpers import shared


@pytest.mark.parametrize(
    ("label", "terms"),
    [
        ("Sugar, SALT; sugar.", "sugar|salt"),
        (
            "chocolate 12% (cocoa [beans, butter], milk), salt",
            "chocolate|cocoa|beans|butter|milk|salt",
        ),
        ("Zutaten: Tomaten 45,5 %, Salz (0,3%)", "tomaten|salz"),
        ("tomatoes 45,5%,salt 1.5%,oil", "tomatoes|salt|oil"),
        ("E330,E331,e450(iii)", "e330|e331|e450(iii)"),
        (
            "propane-1,2-diol, mono-, di- and triglycerides",
            "propane-1,2-diol|mono-, di- and triglycerides",
        ),
        ("emulsifier: _soy_ lecithin*, <b>milk</b>", "emulsifier|soy lecithin|milk"),
        ('<p class="[&>p]:mt-2">salt</p><p>whole <b>milk</b><br>oil</p>', "salt|whole milk|oil"),
        ("&lt;b&gt;soy&lt;/b&gt; oil &amp; fat", "soy oil & fat"),
        ("salt <2%, sugar >1%, <b>milk</b>, oil <max 3%", "salt|sugar|milk|oil"),
        ("flour (wheat, salt", "flour|wheat|salt"),
        ("water, vit. C. Salt. May contain nuts, eggs.", "water|vit. c|salt"),
        ("contains 2% or less of: salt, and yeast", "salt|yeast"),
        ("sugar, wheat\nflour, salt", "sugar|wheat flour|salt"),
        ("sugar\nsalt", "sugar|salt"),
        ("小麦粉、砂糖（ビート）", "小麦粉|砂糖|ビート"),
        ("E330,12% sugar, E 471,5% oil, vitamin B6 - 2%", "e330|sugar|e 471|oil|vitamin b6"),
        ("beef with 5% fat", "beef with fat"),
        ("salt 1,5 g, tomatoes (140 g per 100 g), E 161 g", "salt|tomatoes|e 161 g"),
        ("salt.Yeast, L.acidophilus, vit.B12", "salt|yeast|l.acidophilus|vit.b12"),
        ("( ), 12 %, 100 g, ...", ""),
    ],
)
def test_a_label_is_split(label, terms):
    assert "|".join(split_label(label).values()) == terms


@pytest.mark.parametrize(
    "piece", ["(", "1", "1,", " ", "<a", "<b>", "a", "a.", "may contain ", "and ", "&#"]
)
def test_the_terms_around_a_long_and_hostile_stretch_survive_it(piece):
    stretch = piece * (49_000 // len(piece))
    within = ["a"] if piece == "<a" else []  # With no ">", these are separators and not tags.
    terms = split_label(f"salt, {stretch}. Sugar, oil")
    assert list(terms.values()) == ["salt", *within, "sugar", "oil"]


def test_only_a_term_over_the_limit_is_dropped():
    assert list(split_label(f"{'a' * 500}, {'b' * 501}, c").values()) == ["a" * 500, "c"]


def test_spellings_of_one_term_share_a_key():
    spellings = ["Crème Fraîche", "cre\u0300me  frai\u0302che", "ＣRÈME\u00a0FRAÎ\u200bCHE"]
    assert len({key_of(spelling) for spelling in spellings}) == 1
    assert key_of("pâte") != key_of("pâté")


def test_real_terms_are_stored_as_they_are_and_nearly_all_survive_a_label():
    with shared("curation/terms.csv").open(encoding="utf-8") as file:
        terms = [row["term"] for row in csv.DictReader(file)]
    assert [parse_term(term).term for term in terms] == terms
    whole = sum(key_of(term) in split_label(f"x 5%, {term} (y)") for term in terms[:4000])
    assert whole > 0.97 * 4000
