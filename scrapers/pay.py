"""Reads a `Salary` from a source's fields, from schema.org's objects, or from a line of text."""

import re

from scrapers.posting import Salary, clean_text, each

_LARGEST_AMOUNT = 1e12
_LONGEST_TEXT = 120
_PERIODS = {
    "hour": r"hour(?:ly)?|hr|h|stunde|heure|uur",
    "day": r"day|daily|tag|jour",
    "week": r"(?<!bi )(?<![2-9] )week(?:ly)?|wk|woche",
    "month": r"(?<!semi )(?<!bi )(?<![2-9] )month(?:ly)?|mo|monat(?:lich)?|mois|maand",
    "year": r"year(?:ly)?|annual(?:ly)?|annum|yr|an|p a|jahr|jährlich|jaar",
}
# A bare "$" stays as it is until the posting's country is known: see `places.locating`.
_SIGNS = {
    "US$": "USD",
    "CA$": "CAD",
    "C$": "CAD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "A$": "AUD",
    "HK$": "HKD",
    "S$": "SGD",
    "R$": "BRL",
    "MX$": "MXN",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "zł": "PLN",
    "Kč": "CZK",
    "$": "$",
}
_CODE = (
    r"\b(?:USD|EUR|GBP|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|INR|JPY|CNY|SGD|HKD|BRL|MXN|ZAR"
    r"|ILS|AED)(?![A-Za-z])"
)
# Groups of three digits are thousands, whichever sign parts them. One or two digits are decimals.
_AMOUNT = (
    r"(?<![\d.,])(\d{1,3}(?:,\d\d)*(?:[.,'’ ]\d{3})+|\d+)(?:[.,](\d\d?))?(?![.,]?\d)( ?[kK]\b)?"
)
_RANGE_SIGN = r"[-–—]|\b(?:to|bis|and|à|tot)\b"
_UPPER_LIMIT = r"(?i)\b(?:up to|max\w*|bis|jusqu)\b"
# With one of these, the numbers are not simply the pay.
_OTHER_NUMBERS = r"(?i)%|\d ?(?:m|mio|million|lpa|lakhs?)\b|\b(?:bonus|equity) of"


def salary(
    low: object, high: object, currency: object = None, period: object = None, *, per_unit: int = 1
) -> Salary | None:
    """Pay from separate fields, or None without an amount. `per_unit` is 100 for cents."""
    least, most = (amount / per_unit if (amount := _amount(v)) else None for v in (low, high))
    if not (least or most) or (least and most and least > most):
        return None
    code = clean_text(currency).upper()
    known = code if re.fullmatch("[A-Z]{3}", code) else _SIGNS.get(code)
    return Salary(least, most, known, _period(clean_text(period)))


def schema_salary(given: object, currency: object = None) -> Salary | None:
    """Pay from a MonetaryAmount of schema.org, or from the number or text that stands for one."""
    outer = _first(given)
    if not isinstance(outer, dict):
        return salary(outer, outer, _first(currency)) or written_salary(outer)
    value = _first(outer.get("value"))
    fields = {
        n: _first(v) for n, v in (outer | value if isinstance(value, dict) else outer).items()
    }
    exact = fields.get("value")
    units = fields.get("currency") or _first(currency), fields.get("unitText")
    found = salary(fields.get("minValue"), fields.get("maxValue"), *units)
    written = " ".join(map(clean_text, (exact, *units)))
    return found or salary(exact, exact, *units) or written_salary(written)


def written_salary(value: object) -> Salary | None:
    """Pay from a field such as "$17.00 - $18.00 / hour". It needs a currency, and one reading."""
    text = clean_text(value)
    if len(text) > _LONGEST_TEXT or re.search(_OTHER_NUMBERS, text):
        return None
    code = re.search(_CODE, text)
    currency = code[0] if code else next((c for sign, c in _SIGNS.items() if sign in text), None)
    found = list(re.finditer(_AMOUNT, text))
    if not currency or len(found) not in (1, 2):
        return None
    first, last = found[0], found[-1]
    low, high = _number(first), _number(last)
    if first is not last:
        if not re.search(_RANGE_SIGN, text[first.end() : last.start()]):
            return None
        is_shortened = last[3] and not first[3] and low < 1000  # "60-80k"
        return salary(low * 1000 if is_shortened else low, high, currency, text)
    if re.search(_UPPER_LIMIT, text[: first.start()]):
        return salary(None, high, currency, text)
    is_open = re.search(r"(?i)\b(?:from|ab|min\w*|start\w*|vanaf)\b|\+", text)
    return salary(low, None if is_open else high, currency, text)


def _first(value: object) -> object:
    return next(iter(each(value)), None)


def _amount(value: object) -> float | None:
    """Boards write 0 for no amount."""
    if isinstance(value, str):
        text = value.strip()[:_LONGEST_TEXT]
        if match := re.fullmatch(_AMOUNT, text):
            value = _number(match)
        elif re.fullmatch(r"\d+\.\d+", text):
            value = float(text)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 < value < _LARGEST_AMOUNT else None


def _number(match: re.Match[str]) -> float:
    whole = re.sub(r"\D", "", match[1])
    return round(float(f"{whole}.{match[2] or 0}") * (1000 if match[3] else 1), 2)


def _period(text: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", text[:_LONGEST_TEXT].lower())
    named = [name for name, pattern in _PERIODS.items() if re.search(rf"\b(?:{pattern})\b", words)]
    return named[0] if len(named) == 1 else None
