"""Calls that the tested Python accepts and a newer one refuses."""

import ast

from tests.helpers import ROOT


def test_sqlite3_connect_gets_only_its_path_by_position():
    """Python 3.15 takes the rest by keyword only."""
    calls = {
        f"{path.relative_to(ROOT)}:{node.lineno}": len(node.args)
        for package in ("supervisor", "scrapers", "curation", "stepclock_demo")
        for path in (ROOT / package).rglob("*.py")
        if "sqlite3" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "sqlite3.connect"
    }
    assert calls
    assert [place for place, count in calls.items() if count > 1] == []
