"""Debian's Python 3.11.2 matches possessive quantifiers and atomic groups wrongly."""

import ast
import re
import warnings
from re import _parser

import pytest

from tests.helpers import ROOT

PACKAGES = ("supervisor", "scrapers", "curation", "stepclock_demo")
# For the pieces of a pattern that do not parse alone: a quantifier and "+", or "(?>".
SYNTAX = re.compile(r"(?:[)\]]|\\[dDsSwW])(?:[*+?]|\{\d*,?\d*\})\+|\(\?>|^[*+?]\+")


def is_forbidden(text):
    is_character_list = len(set(text)) == len(text) > 10 and not re.search(r"\w", text)
    if is_character_list or not re.search(r"[*+?}]\+|\(\?>", text):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = repr(_parser.parse(text))
    except re.error:
        return bool(SYNTAX.search(text))
    return "POSSESSIVE_REPEAT" in parsed or "ATOMIC_GROUP" in parsed


def forbidden_lines(source):
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    texts = ((n.lineno, n.value) for n in nodes if isinstance(n.value, str | bytes))
    return [
        line
        for line, text in texts
        if is_forbidden(text if isinstance(text, str) else text.decode("latin-1"))
    ]


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (r'r"(?:/[a-z]{2})?+"', True),
        (r'rb"a{2,}+"', True),
        (r'"(?>a|b)"', True),
        (r'rf"({name}\s*+)"', True),
        (r'rf"{group}?+/"', True),
        (r'r"[*+]+\++"', False),
        (r'r"%/:?#[]@!$&()*+,;="', False),
    ],
)
def test_the_scan_finds_them(source, found):
    assert bool(forbidden_lines(source)) is found


def test_no_pattern_has_a_possessive_quantifier_or_an_atomic_group():
    files = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    assert {path.relative_to(ROOT).parts[0] for path in files} == set(PACKAGES)
    found = [f"{path}:{line}" for path in files for line in forbidden_lines(path.read_text())]
    assert found == []
