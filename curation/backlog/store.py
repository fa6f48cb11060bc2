"""Adds terms to a curate job, and gives each language of a term a row of its own.

The first row of a term has the term's key, and serves every lookup that names no language. A row
for a further language has the language after its key.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from curation.backlog.answers import NewAnswer, close_rows
from curation.backlog.answers import Provenance as Provenance
from curation.backlog.normalize import NewTerm
from curation.backlog.tables import terms
from supervisor import upsert

# No term's own key holds a tab, so no term can be taken for another's language.
LANGUAGE_MARK = "\t"

_c = terms.c
_UPDATE_COUNT = terms.update().where(
    _c.job == sa.bindparam("of_job"),
    _c.key == sa.bindparam("of_key"),
    _c.frequency != sa.bindparam("count"),
)


def key_in_language(key: str, language: str) -> str:
    return f"{key}{LANGUAGE_MARK}{language}"


def row_keys(connection: sa.Connection, job: str, wanted: Sequence[NewTerm]) -> list[str]:
    """The key that the row of each term has, or would get now."""
    first_language: dict[str, str | None] = {}
    if keys := {term.key for term in wanted if term.language}:
        query = sa.select(_c.key, _c.language).where(_c.job == job, _c.key.in_(keys))
        first_language = {row.key: row.language for row in connection.execute(query)}
    return [
        key_in_language(term.key, term.language)
        if term.language and first_language.get(term.key, term.language) != term.language
        else term.key
        for term in wanted
    ]


def add(connection: sa.Connection, job: str, new_terms: Sequence[NewTerm]) -> int:
    """Insert an open row for each term that has no row. Returns how many were inserted."""
    added = _insert(connection, job, new_terms)
    if added < len(new_terms):
        keyed = zip(row_keys(connection, job, new_terms), new_terms, strict=True)
        further = [term._replace(key=key) for key, term in keyed if key != term.key]
        added += _insert(connection, job, further)
    return added


def add_counted(connection: sa.Connection, job: str, new_terms: Sequence[NewTerm]) -> int:
    """Like `add`, but also replace the frequency of known terms, so mining twice adds nothing.

    A term that was stored with no language counts for every language that has no row of its own.
    """
    keys = {key for term in new_terms for key in (term.key, _own_key(term))}
    query = sa.select(_c.key, _c.language).where(_c.job == job, _c.key.in_(keys))
    stored = {row.key: row.language for row in connection.execute(query)}
    new_terms = [
        term._replace(language=None)
        if stored.get(term.key, "") is None and _own_key(term) not in stored
        else term
        for term in new_terms
    ]
    added = add(connection, job, new_terms)
    if added < len(new_terms):
        counts: Counter[str] = Counter()
        for key, term in zip(row_keys(connection, job, new_terms), new_terms, strict=True):
            counts[key] += term.frequency
        connection.execute(
            _UPDATE_COUNT.values(frequency=sa.bindparam("count")),
            [{"of_job": job, "of_key": key, "count": count} for key, count in counts.items()],
        )
    return added


def save_answers(
    connection: sa.Connection, job: str, answers: Mapping[NewTerm, str], provenance: Provenance
) -> None:
    """Close the open rows of terms that have been added. The answers are JSON."""
    keyed = zip(row_keys(connection, job, list(answers)), answers.values(), strict=True)
    close_rows(connection, terms, job, [NewAnswer(*pair) for pair in keyed], provenance)


def _own_key(term: NewTerm) -> str:
    return key_in_language(term.key, term.language) if term.language else term.key


def _insert(connection: sa.Connection, job: str, new_terms: Sequence[NewTerm]) -> int:
    if not new_terms:
        return 0
    insert = upsert(connection, terms).on_conflict_do_nothing().returning(_c.id)
    rows = [{"job": job, **term._asdict()} for term in new_terms]
    return len(connection.execute(insert, rows).all())
