"""What is said of a function that the job could not call."""

import sys

import pytest

from supervisor import InputError
from supervisor.functions.child.loading import load_code
from supervisor.functions.protocol import Program

MODULE = """
import functools
LIMIT = 3
def check(item, page, retries=2, **more): pass
async def login(page): pass
def pages(): yield
@functools.wraps(login)
def wrapped(**arguments): return login(**arguments)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    (tmp_path / "shop_checks.py").write_text(MODULE)
    (tmp_path / "json.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    blank = Program(*[None] * len(Program._fields))
    usual = blank._replace(folder=str(tmp_path), has_items=True, browser=True)
    yield lambda function, **fields: load_code(usual._replace(function=function, **fields))
    sys.modules.pop("shop_checks", None)


def test_a_function_gets_what_it_names_and_a_decorator_hides_nothing(load):
    assert load("shop_checks:check").function[2:] == (("item", "page"), False)
    assert load("shop_checks:wrapped").function[2:] == (("page",), True)


@pytest.mark.parametrize(
    ("function", "fields", "message"),
    [
        ("shop_check:check", {}, 'there is no module "shop_check"'),
        ("shop_checks:chek", {}, 'did you mean "check"'),
        ("shop_checks:LIMIT", {}, "not a function"),
        ("shop_checks:pages", {}, "yields; it must return"),
        ("shop_checks:check", {"browser": None}, "set `browser = true`"),
        ("shop_checks:check", {"has_items": False}, "set `items`"),
        ("shop_checks:check", {"setup": "shop_checks:login"}, "must both be `def`"),
        ("json:check", {}, "rename .*json.py"),
    ],
)
def test_the_message_names_the_remedy(load, function, fields, message):
    with pytest.raises(InputError, match=message):
        load(function, **fields)
