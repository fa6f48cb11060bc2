"""The panel's correction form, for the kinds of field that a schema may have."""

import pytest

from curation.prompt.spec import PromptSpec
from curation.web.form import changed_fields, controls, fields_mark
from supervisor import InputError

FIELDS = {
    "pay": {"type": ["number", "null"]},
    "tags": {"type": "array", "items": {"type": "string"}},
    "places": {"type": "array", "items": {"type": "string"}},
    "level": {"enum": [1, 2, None]},
    "remote": {"type": ["boolean", "null"]},
    "code": {"type": "string"},
}
SPEC = PromptSpec("", {"type": "object", "properties": FIELDS})
ANSWER = {"pay": 1.5, "tags": ["a", "b"], "places": ["Paris, TX"], "level": 7, "remote": None}


def sent(**typed):
    form = {"fields": [fields_mark(SPEC)]}
    for control in controls(SPEC, ANSWER):
        form[f"was.{control.number}"] = control.was
        form[f"now.{control.number}"] = typed.get(control.field, control.now)
    return form


def test_each_value_is_shown_so_that_it_reads_back():
    shown = [control.now for control in controls(SPEC, ANSWER)]
    assert shown == [["1.5"], ["a, b"], ['["Paris, TX"]'], [""], ["null"], [""]]
    assert changed_fields(SPEC, sent()) == {}


def test_changes_get_their_fields_types():
    form = sent(pay=[""], tags=["a, c"], level=["2"], remote=["false"], code=["007"])
    changes = {"pay": None, "tags": ["a", "c"], "level": 2, "remote": False, "code": "007"}
    assert changed_fields(SPEC, form) == changes


def test_a_form_from_before_an_edit_of_the_schema_is_refused():
    reordered = PromptSpec("", {"properties": dict(reversed(FIELDS.items()))})
    with pytest.raises(InputError, match="the schema has been edited"):
        changed_fields(reordered, sent(pay=["2"]))
