import csv
import json
from pathlib import Path

import pytest

from curation.backlog.normalize import key_of, parse_term
from curation.ingredients.splitter import split_label
from curation.ingredients.statements import Break, Clause, without_statements
from curation.ingredients.wordings import HEADINGS
from tests.helpers import shared

# Origins, footnotes and the caption of a cocoa content are kept as terms.
TRUE_BUT_NO_INGREDIENT = {
    *("cacao", "kakao", "ingrédients issus de l'agriculture biologique"),
    *("paese di coltivazione del grano", "italia", "国産"),
}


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
        ("vitamin E 50 mg, E 300 200 mg, vitamin A 12 500 IU", "vitamin e|e 300|vitamin a"),
        ("vitamins (mg/kg): vitamin B 12 500 µg", "vitamins|vitamin b 12"),
        ("vitamins A, D. Store in a dry place. Calcium", "vitamins a|d|calcium"),
        ("vitamin C. Asparagus", "vitamin c|asparagus"),
        # A statement takes no real ingredient with it.
        ("chocolate (sugar, may contain nuts (almond), soy), flour", "chocolate|sugar|flour"),
        ("salt may contain nuts, soy; contains milk", "salt|milk"),
        ("oil (may contain one or more of the following: corn, soy)", "oil|corn|soy"),
        ("olives, sans noyau, eau, pâte (sans gluten, riz)", "olives|eau|pâte|riz"),
        ("Pain. Sans gluten : riz, eau", "pain|riz|eau"),
        ("Bar. Free from nuts, ingredients: oats, honey", "bar|oats|honey"),
        ("Gluten free, oats, no added sugar jam", "oats|no added sugar jam"),
        ("bez czarny, gofri, milk lactose free", "bez czarny|gofri|milk lactose free"),
        ("Liszt. Töltelék: mák, cukor, diót tartalmazhat", "liszt|töltelék|mák|cukor"),
        ("Oats. Milk, egg and nut free.", "oats"),
        # A line break ends the list, or a warning, though commas show that the text is wrapped.
        ("Rice, salt, sugar\nFree from: milk, eggs", "rice|salt|sugar"),
        ("<p>Riz, sel, eau</p><p>Sans gluten, lait, soja</p>", "riz|sel|eau"),
        ("Rye, salt. May contain nuts, soy\nFilling: egg, jam", "rye|salt|filling|egg|jam"),
        ("Rye, oil. May contain\nNuts, soy, milk", "rye|oil"),
        ("lait\nsans sel, a, b, raising\nagent: soda", "lait sans sel|a|b|raising agent|soda"),
        ("Rice\nFree from:\nMilk\nEggs\nTopping: jam\nOil", "rice|topping|jam|oil"),
        ("Rice. May contain:<li>milk</li><li>eggs.</li>Oil", "rice|oil"),
        ("Dough:\nrye\nsalt", "dough|rye|salt"),
        # What the product does hold stays, in the same sentence as what it may or does not.
        ("Rice. Contains soy and may contain milk, egg.", "rice|soy"),
        ("Reis. Enthält Soja und kann Spuren von Milch enthalten.", "reis|enthält soja"),
        ("Rice. Free from gluten but contains milk, soy.", "rice|milk|soy"),
        ("Oats, may contain nuts; Topping: milk, salt", "oats|topping|milk|salt"),
        ("salt, vitamin E may contain nuts", "salt|vitamin e"),
        ("Dates. This bar is entirely free from milk, eggs.", "dates"),
        (
            "Dates. Oats grown free from pesticides, milk",
            "dates|oats grown free from pesticides|milk",
        ),
        ("Rice. May contain e.g. milk, eggs. Kann Spuren von z. B. Milch, Ei enthalten", "rice"),
        ("Ryż. Może zawierać m.in. mleko, jaja. Kan innehålla bl.a. mjölk, ägg", "ryż"),
        ("Mehl. Kakao mit wenig Fettgehalt, Milch", "mehl|kakao mit wenig fettgehalt|milch"),
        ("( ), 12 %, 100 g, ...", ""),
    ],
)
def test_a_label_is_split(label, terms):
    assert "|".join(split_label(label).values()) == terms


@pytest.mark.parametrize(
    "piece",
    ["(", "1", "1,", " ", "<a", "<b>", "a", "a.", "may contain ", "and ", "&#", "1 g ", "sans:"],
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


def test_no_real_term_is_taken_for_a_statement():
    with shared("curation/terms.csv").open(encoding="utf-8") as file:
        terms = [row["term"].lower() for row in csv.DictReader(file)]
    clauses = [Clause(term, Break.SENTENCE) for term in terms if term not in HEADINGS]
    assert without_statements(clauses) == [clause.text for clause in clauses]


def test_amounts_warnings_and_free_from_statements_are_no_ingredients():
    for case in json.loads(shared("faults/labels.json").read_text()):
        assert list(split_label(case["label"]).values()) == case["right_terms"]


def test_labels_in_nineteen_languages_lose_no_ingredient_and_few_keep_a_word_too_many():
    files = sorted((Path(__file__).parent / "data").glob("*labels.txt"))
    lines = [line for file in files for line in file.read_text().splitlines()]
    cases = [line.split(" | ") for line in lines if not line.startswith("#")]
    assert len({language for language, _, _ in cases}) == 19
    extra = []
    for _, label, right in cases:
        terms = list(split_label(label).values())
        assert [term for term in terms if term in right.split(";")] == right.split(";")
        extra += [term for term in terms if term not in right.split(";")]
    # In a bracket, nothing shows where a list that precedes its verb begins.
    assert [term for term in extra if term not in TRUE_BUT_NO_INGREDIENT] == ["えび"]
