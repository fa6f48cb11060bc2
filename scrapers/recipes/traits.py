"""Notices a record that is unlike those which the page was seen to show.

A page's script may hide drafts, internal or expired jobs, or those of another country. While there
are none, nothing shows that it does. So the first such record is left to the browser.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from zlib import crc32

from scrapers.pages.record_keys import plain_key
from scrapers.recipes.answers import Record, Scalar
from scrapers.recipes.recipe import Path, Trait, Unfit

MAX_FIELDS = 300
MAX_STATES = 12  # A field with more values is no state, whatever its name.
DAY = 86400
_EMPTY = "empty"
_STATE = re.compile(
    r"stat(?:us|e)|stage|visib|audience|access|scope|channel|internal|public|publish|private|hid"
    r"|active|open|closed|listed|draft|archiv|delet|type|kind|lang|locale|workplace|remote"
    r"|country|region|brand|company|entity"
)
_ENDING = re.compile(r"expir|until|through|deadline|clos|end|unpublish")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def learn_traits(records: Sequence[Record], now: float) -> tuple[Trait, ...]:
    paths = dict.fromkeys(path for record in records for path in record)
    if len(paths) > MAX_FIELDS:
        raise Unfit(f"the records have more than {MAX_FIELDS} fields")
    traits = []
    for path in paths:
        values = {value for record in records for value in record.get(path, ())}
        is_state = len(values) <= MAX_STATES and bool(_STATE.search(plain_key("".join(path))))
        exact = len(values) == 1 or is_state
        kinds = {kind for record in records for kind in _kinds(record, path, exact, now)}
        traits.append(Trait(path, exact, tuple(sorted(kinds))))
    return tuple(traits)


def require_familiar(records: Sequence[Record], traits: Sequence[Trait], now: float) -> None:
    """Raise Unfit if a record has a new field, or a new kind of value in one."""
    known = {trait.path for trait in traits}
    for record in records:
        new = [path for path in record if path not in known] or [
            trait.path
            for trait in traits
            if not _kinds(record, trait.path, trait.exact, now).issubset(trait.kinds)
        ]
        if new:
            raise Unfit(f'a record has a new kind of "{".".join(new[0])[:60]}"')


def instant(value: Scalar) -> float | None:
    """The time that an ISO date, or a count of seconds or milliseconds near our own, stands for."""
    text = str(value)
    if re.fullmatch(r"[12]\d{9}(?:\d{3})?(?:\.\d+)?", text):
        return float(text[:10])
    if not _ISO_DAY.match(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _kinds(record: Record, path: Path, exact: bool, now: float) -> set[str]:
    return {_kind(value, path, exact, now) for value in record.get(path, ())} or {_EMPTY}


def _kind(value: Scalar, path: Path, exact: bool, now: float) -> str:
    if isinstance(value, bool):
        return str(value)
    if (moment := instant(value)) is not None:
        days = int((now - moment) // DAY)
        # That the page shows a job on its last day does not prove that it does on the next.
        if 0 <= days < 2 and _ENDING.search(plain_key(path[-1])):
            return f"ended {days}"
        return "future" if days < 0 else "past"
    # A checksum, so that no value of the site's is stored.
    return f"{crc32(str(value).encode(errors='replace')):x}" if exact else "any"
