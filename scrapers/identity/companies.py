"""Tells which stored company each row of an edited catalog is.

Rules are tried from the surest down, each on the rows that are still unpaired. A rule pairs two
rows only if no other row on either side fits it as well. A row that stays unpaired is a new
company, which costs less than giving it another's history.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from scrapers.catalog.company import countries_in
from scrapers.identity.company_row import CompanyRow
from scrapers.posting import url_key


class Match(NamedTuple):
    stored: CompanyRow
    reason: str  # what is unchanged


class _Traits:
    """A row's cells, in the form in which they are compared."""

    __slots__ = ("id", "index", "name", "page", "row")

    def __init__(self, index: int, row: CompanyRow) -> None:
        self.index = index
        self.row = row
        self.id = row.catalog_id
        self.name = row.written_name().casefold()
        self.page = url_key(row.url)

    def countries(self) -> frozenset[str]:
        return countries_in(self.row.country) if self.row.country else frozenset()

    def board(self) -> str:
        """The board that the row names, or else the one that the company was last read from."""
        from scrapers.boards.registry import recognise  # Few edits get as far as this.

        row = self.row
        named = (row.board_url and recognise(row.board_url)) or recognise(row.url)
        remembered = row.source if row.source and ":" in row.source else ""
        return str(named or remembered or (row.board_url and url_key(row.board_url)))

    def own_site(self) -> str:
        """The host of its page, unless that is a vendor's, which many companies share."""
        from scrapers.boards.registry import recognise

        host = "" if recognise(self.row.url) else urlsplit(self.row.url).hostname or ""
        return host.removeprefix("www.")


class _Rule(NamedTuple):
    reason: str
    key: Callable[[_Traits], Hashable]  # a false key pairs with nothing
    allows: Callable[[_Traits, _Traits], bool] = lambda new, old: True
    listed: bool | None = None  # only for stored companies that are in the catalog, or have left


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def _same_id(new: _Traits, old: _Traits) -> bool:
    return not _differ(new.id, old.id)


def _same_list(new: _Traits, old: _Traits) -> bool:
    """On a group's page, each company has a selector or a board of its own."""
    is_apart = _differ(new.row.selector, old.row.selector)
    return _same_id(new, old) and not (is_apart or _differ(new.row.board_url, old.row.board_url))


def _same_country(new: _Traits, old: _Traits) -> bool:
    ours, theirs = new.countries(), old.countries()
    return _same_id(new, old) and (not (ours and theirs) or bool(ours & theirs))


def _part_of_page(row: _Traits) -> Hashable:
    return (row.row.selector or row.row.board_url) and (
        row.page,
        row.row.selector,
        row.row.board_url,
    )


_SURE_RULES = (
    _Rule("id and address", lambda row: row.id and (row.id, row.page)),
    _Rule("address", _part_of_page, _same_id, listed=True),
    _Rule("name and address", lambda row: (row.name, row.page, row.row.selector, row.row.country)),
    _Rule("name and address", lambda row: (row.name, row.page), listed=True),
    _Rule("name and address", lambda row: (row.name, row.page)),
)
_OTHER_RULES = (
    _Rule("id", lambda row: row.id, listed=True),
    _Rule("id", lambda row: row.id, listed=False),
    # The address comes before the name, since the postings are those of the address.
    _Rule("address", lambda row: (row.page, row.countries()), _same_list, listed=True),
    _Rule("address", lambda row: row.page, _same_list, listed=True),
    _Rule("address", _part_of_page, _same_id, listed=False),
    _Rule("address", lambda row: row.page, _same_list, listed=False),
    _Rule("name", lambda row: (row.name, row.own_site()), _same_country, listed=True),
    _Rule("name", lambda row: (row.name, row.countries()), _same_country, listed=True),
    _Rule("name", lambda row: row.name, _same_country, listed=True),
    _Rule("board", _Traits.board, _same_list, listed=True),
    _Rule("board", _Traits.board, _same_list, listed=False),
    # A name alone is too little for a company that left: this may be a namesake.
    _Rule("name and site", lambda row: (s := row.own_site()) and (row.name, s), _same_id, False),
)


def match_companies(listed: Sequence[CompanyRow], stored: Sequence[CompanyRow]) -> dict[int, Match]:
    """The stored company for each position in `listed` that has one."""
    by_name = {row.name: row for row in stored}
    matches: dict[int, Match] = {}
    for index, row in enumerate(listed):
        if (same := by_name.get(row.name)) and same.listed and same.cells() == row.cells():
            matches[index] = Match(by_name.pop(row.name), "row")
    if len(matches) == len(listed) or not by_name:
        return matches
    new = [_Traits(index, row) for index, row in enumerate(listed) if index not in matches]
    old = [_Traits(index, row) for index, row in enumerate(by_name.values())]
    new_ids, old_ids = {row.id for row in new}, {row.id for row in old}
    for rule in _SURE_RULES:
        new, old = _apply(rule, new, old, matches)
    moved_ids = ((listed[index].catalog_id, m.stored.catalog_id) for index, m in matches.items())
    if any(_differ(now, was) and (now in old_ids or was in new_ids) for now, was in moved_ids):
        # The ids are row numbers, which have moved from company to company. They say nothing.
        for traits in (*new, *old):
            traits.id = ""
    for rule in _OTHER_RULES:
        new, old = _apply(rule, new, old, matches)
    return matches


def _apply(
    rule: _Rule, new: list[_Traits], old: list[_Traits], matches: dict[int, Match]
) -> tuple[list[_Traits], list[_Traits]]:
    """Add the rule's pairs to `matches`, and return the rows that are left."""
    candidates = [row for row in old if rule.listed in (None, row.row.listed)]
    if not (new and candidates):
        return new, old
    stored, taken = _alone_by_key(candidates, rule), set()
    for key, row in _alone_by_key(new, rule).items():
        if row and (other := stored.get(key)) and rule.allows(row, other):
            matches[row.index] = Match(other.row, rule.reason)
            taken.add(other.index)
    return [r for r in new if r.index not in matches], [r for r in old if r.index not in taken]


def _alone_by_key(rows: list[_Traits], rule: _Rule) -> dict[Hashable, _Traits | None]:
    """The row that has each key, or None where several have it."""
    found: dict[Hashable, _Traits | None] = {}
    for row in rows:
        if key := rule.key(row):
            found[key] = None if key in found else row
    return found
