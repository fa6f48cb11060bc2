"""Reads a field's value from a cell or an argument, and tells an edit from a re-spelling."""

import contextlib
import json
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from curation.prompt.validation import AnswerValidator
from supervisor import shared

# A spreadsheet writes these in its own language.
_BOOLEANS = {
    word: value
    for value, words in {
        True: "true wahr vrai verdadero verdadeiro vero waar prawda pravda sant sand sann tosi "
        "igaz doğru истина",
        False: "false falsch faux falso onwaar fałsz nepravda falskt falsk usann epätosi hamis "
        "yanlış ложь",
    }.items()
    for word in words.split()
}
_TYPED_BOOLEANS = {**_BOOLEANS, "yes": True, "no": False, "1": True, "0": False}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?!\d)") for mark in ",."}
_NUMBER_DRESSING = re.compile(r"[\s'’$€£%]")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
# A spreadsheet rounds a long number to about this many digits, or else gives it an exponent.
_DIGITS_SHOWN = 9
_GUARD = re.compile(r"""'+(?=[\s"]*[-=+@＝＋－＠])""")
_ERROR = re.compile(r"#[A-ZÀ-Я/0]{2,}[!?]?|#{3,}|Err:\d{3}")
# Text that a spreadsheet takes for a date or a time, and what it may write in its place.
_DATE_LIKE = re.compile(r"\d{1,4}(?:[-/.:T ]\d{1,4}){1,5}Z?")
_DATE_PART = re.compile(r"\d+|[^\W\d]{3,}")
_FIRST_SERIAL_DAY = datetime(1899, 12, 30)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def parse_cell(validator: AnswerValidator, name: str, text: str, in_sheet: bool = True) -> Any:
    """The value that `text` means for the field. It may not fit the schema.

    Raises ValueError for an empty cell that the field does not allow, and for a number that could
    be read in two ways, such as 1,500.
    """
    value = min(_candidates(text, in_sheet), key=partial(validator.misfit, name))
    if in_sheet and not text and validator.field_error(name, value):
        raise ValueError(f"{name}: the cell is empty, and the field needs a value")
    if in_sheet and isinstance(value, int | float) and len(readings := _numbers(text)) > 1:
        fitting = {_plain(n) for n in readings if not validator.field_error(name, _plain(n))}
        if len(fitting) > 1:
            low, high = sorted(fitting)
            raise ValueError(f"{name}: {text} could be {low} or {high}; write {low:.4f} or {high}")
    return value


def _candidates(text: str, in_sheet: bool) -> Iterator[Any]:
    """The values that `text` could mean, most literal first. The schema picks one."""
    word = text.strip().lower()
    if text == "null" or (in_sheet and not word):
        yield None
    yield text
    if in_sheet:
        yield from map(_plain, _numbers(text))
    with contextlib.suppress(ValueError, RecursionError):
        yield json.loads(text, parse_constant=str)
    if word in _TYPED_BOOLEANS:
        yield _TYPED_BOOLEANS[word]
    parts = _parts(text, ",;|\n" if in_sheet else ",")
    yield parts
    yield word
    yield [part.lower() for part in parts]
    with contextlib.suppress(ValueError, RecursionError):
        yield json.loads(f"[{','.join(parts)}]")


def is_spreadsheet_error(cell: str) -> bool:
    """Whether the cell shows an error, such as #NAME?, in place of a value."""
    return bool(_ERROR.fullmatch(cell))


def shows(cell: str, value: Any) -> bool:
    """Whether `cell` is what an export wrote for `value`, as a spreadsheet may have saved it."""
    written = shared.csv_cell(value)
    if cell == written:
        return True
    found, text = _bare(cell), _bare(written)
    if found in (text, f"'{text}") or _lost_letters(found, written):
        return True
    if isinstance(value, list | dict):
        with contextlib.suppress(ValueError, RecursionError):
            return bool(json.loads(cell) == value)
        return False
    if text.lower() in _BOOLEANS:
        words = _TYPED_BOOLEANS if isinstance(value, bool) else _BOOLEANS
        return words.get(found.lower()) is _BOOLEANS[text.lower()]
    return _same_number(found, text, value) or (isinstance(value, str) and _same_date(found, text))


def _bare(cell: str) -> str:
    """The cell without the apostrophes that guard formulas, and with single spaces."""
    return unicodedata.normalize("NFC", " ".join(_GUARD.sub("", cell).split()))


def _parts(text: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(f"[{separators}]", text) if part.strip()]


def _lost_letters(found: str, written: str) -> bool:
    """Whether `found` is `written`, opened or saved in an encoding that is not UTF-8."""
    if written.isascii():
        return False
    pages = ("cp1252", "cp1250", "cp1251", "mac_roman", "ascii")
    misread = (written.encode().decode(page, "ignore") for page in pages[:-1])
    narrowed = (written.encode(page, "replace").decode(page) for page in pages)
    return found in map(_bare, (*misread, *narrowed))


def _numbers(text: str) -> list[Decimal]:
    """The numbers that `text` could be, with a decimal point or with a decimal comma."""
    digits, found = _NUMBER_DRESSING.sub("", text.translate(_FULL_WIDTH)), []
    for point, grouping in (".,", ",."):
        grouped = None if "e" in digits.lower() else _GROUPED[grouping].match(digits)
        end = grouped.end() if grouped else 0
        plain = digits[:end].replace(grouping, "") + digits[end:]
        if grouping not in plain and _NUMBER.fullmatch(plain := plain.replace(point, ".")):
            number = Decimal(plain)
            found.append(number / 100 if "%" in text else number)
    return list(dict.fromkeys(found))


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


def _same_number(found: str, text: str, value: Any) -> bool:
    if set(re.findall("[$€£]", text)) - set(found):
        return False  # Another currency is an edit.
    exact = _numbers(text) if isinstance(value, str) else _numbers(text)[:1]
    for number in _numbers(found):
        _, digits, exponent = number.as_tuple()
        is_rounded = len(digits) >= (2 if "e" in found.lower() else _DIGITS_SHOWN)
        slack = Decimal(5).scaleb(int(exponent) - 1) if is_rounded else 0
        # It keeps 15 digits of any number, and writes zeros for the rest.
        if any(abs(number - old) <= max(slack, abs(old).scaleb(-14)) for old in exact):
            return True
    return False


def _same_date(found: str, text: str) -> bool:
    """Whether `found` has the parts of the date or time in `text`, in another layout."""
    if not _DATE_LIKE.fullmatch(text) or _NUMBER.fullmatch(text):
        return False
    if re.sub(r"\d", "0", found) == re.sub(r"\d", "0", text):
        return False  # The layout is the same, so it is the numbers that differ.
    with contextlib.suppress(ValueError):  # A date's cell that is shown as a number counts days.
        days = (datetime.fromisoformat(text.rstrip("Z")) - _FIRST_SERIAL_DAY) / timedelta(days=1)
        if any(abs(float(number) - days) < 1e-4 for number in _numbers(found)):
            return True
    before, after = _date_parts(text), _date_parts(found)
    # It completes "3-5" with the present year.
    added_year = len(before) == 2 and len(after) == 3 and set(before) <= set(after)
    return added_year or before == after


def _date_parts(text: str) -> list[int]:
    parts = [part.lower()[:3] if part.isalpha() else part for part in _DATE_PART.findall(text)]
    months = [
        _MONTHS.index(part) + 1 if part in _MONTHS else -1 for part in parts if part.isalpha()
    ]
    return sorted(filter(None, [*(int(p[-2:]) for p in parts if p.isdecimal()), *months]))
