"""Writing what a scrape found. One live run for each job means that no one else writes here."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import msgspec
import sqlalchemy as sa

from scrapers.catalog.reading import Company
from scrapers.evidence import Evidence
from scrapers.history import CompanyHistory
from scrapers.postings.closing import Judgement
from scrapers.postings.posting import Posting, url_key
from scrapers.postings.tables import companies, postings
from scrapers.protocol import USER_AGENT, Validators
from scrapers.result import ScrapeResult
from supervisor import Outcome, storable

LONGEST_KEY = 300  # PostgreSQL refuses to index much more
LONGEST_DETAIL = 500
_CREDENTIALS = re.compile(r"(?<=://)[^\s/?#]*@")

_OF_COMPANY = postings.c.company_id == sa.bindparam("company")
_STORED = sa.select(*postings.c["id", "key", "url", "title", "closed_at"]).where(_OF_COMPANY)
_ADD_POSTING = postings.insert()
_CHANGE_POSTING = postings.update().where(postings.c.id == sa.bindparam("row"))
_SEE_OPEN = postings.update().where(_OF_COMPANY, postings.c.closed_at.is_(None))
_CHANGE_COMPANY = companies.update().where(companies.c.id == sa.bindparam("row"))


def enrol(
    connection: sa.Connection, job: str, catalog: Sequence[Company]
) -> dict[str, tuple[int, CompanyHistory]]:
    """Bring the job's companies in line with its catalog. Returns each one's id and history."""
    stored = _companies(connection, job)
    listed = {company.name: company for company in catalog}
    added, changed = [], []
    for name, company in listed.items():
        facts = {"url": _public(company.url), "country": company.country, "listed": True}
        if (row := stored.get(name)) is None:
            added.append(
                facts | {"job": job, "name": name, "open_postings": 0, "failure_streak": 0}
            )
        elif (row.url, row.country, row.listed) != tuple(facts.values()):
            changed.append(facts | {"row": row.id})
    gone = [row for name, row in stored.items() if row.listed and name not in listed]
    _each(connection, companies.insert(), added)
    _each(connection, _CHANGE_COMPANY, changed)
    _each(connection, _CHANGE_COMPANY, [{"row": row.id, "listed": False} for row in gone])
    stored = _companies(connection, job) if added else stored
    return {name: (stored[name].id, _known(stored[name], listed[name])) for name in listed}


def save(
    connection: sa.Connection,
    number: int,
    company: Company,
    reading: ScrapeResult,
    judgement: Judgement,
    now: float,
) -> None:
    known = judgement.known
    memory = {
        "row": _fingerprint(company),
        "validators": known.validators and astuple(known.validators),
        "trusted": known.trusted,
        "doubted": known.doubted,
        "page_size": known.page_size,
        "evidence": known.validators and msgspec.to_builtins(known.evidence),
        "list_digest": known.list_digest,
        "page_checked_at": known.page_checked_at,
        "reads_since_page_check": known.reads_since_page_check,
    }
    if known.validators and _CREDENTIALS.search(known.validators.url):
        memory["validators"] = None
    values = {
        "row": number,
        "source": known.source and _public(known.source),
        "failure_streak": known.streak,
        "last_outcome": judgement.outcome.value,
        "last_detail": _public(judgement.detail)[:LONGEST_DETAIL],
        "last_attempt": now,
        "memory": json.dumps(memory),
    }
    if judgement.outcome is Outcome.OK:
        values["last_success"] = now
    if reading.unchanged:
        connection.execute(_SEE_OPEN, {"company": number, "last_seen": now})
    elif reading.postings or judgement.closes:
        found = {_key(posting): _fields(posting) for posting in reading.postings.values()}
        values["open_postings"] = _merge(connection, number, found, judgement.closes, now)
    connection.execute(_CHANGE_COMPANY, values)


def _merge(
    connection: sa.Connection,
    company: int,
    found: dict[str, dict[str, Any]],
    closes: bool,
    now: float,
) -> int:
    """Add, refresh, reopen and close. Returns how many postings are then open."""
    unseen = {row.key: row for row in connection.execute(_STORED, {"company": company})}
    seen = {key: unseen.pop(key) for key in found if key in unseen}
    for key, row in _renamed(found, seen, unseen).items():
        seen[key] = unseen.pop(row.key)
    added, kept, reopened = [], [], []
    for key, fields in found.items():
        values = fields | {"key": key, "last_seen": now}
        if key not in seen:
            added.append(values | {"company_id": company, "first_seen": now})
        elif seen[key].closed_at is None:
            kept.append(values | {"row": seen[key].id})
        else:
            reopened.append(values | {"row": seen[key].id, "closed_at": None, "reopened_at": now})
    missing = [{"row": row.id, "closed_at": now} for row in unseen.values() if not row.closed_at]
    _each(connection, _ADD_POSTING, added)
    for rows in (kept, reopened, missing if closes else []):
        _each(connection, _CHANGE_POSTING, rows)
    return len(found) + (0 if closes else len(missing))


def _renamed(
    found: dict[str, dict[str, Any]], seen: dict[str, Any], unseen: dict[str, Any]
) -> dict[str, Any]:
    """Stored postings that are back under a new key, as when a page gives way to its board."""
    if not unseen or len(seen) == len(found):
        return {}
    new = {key: (url_key(f["url"]), f["title"]) for key, f in found.items() if key not in seen}
    old = {key: (url_key(row.url), row.title) for key, row in unseen.items()}
    new_counts, old_counts = Counter(new.values()), Counter(old.values())
    rows = {mark: unseen[key] for key, mark in old.items()}
    return {
        key: rows[mark] for key, mark in new.items() if new_counts[mark] == old_counts[mark] == 1
    }


def _each(connection: sa.Connection, statement: sa.Executable, rows: Sequence[Any]) -> None:
    if rows:
        connection.execute(statement, rows)


def _companies(connection: sa.Connection, job: str) -> dict[str, Any]:
    columns = ("id", "name", "url", "country", "listed", "source", "memory")
    query = sa.select(*companies.c[(*columns, "open_postings", "failure_streak")])
    return {row.name: row for row in connection.execute(query.where(companies.c.job == job))}


def _known(row: Any, company: Company) -> CompanyHistory:
    memory = json.loads(row.memory or "{}")
    same = memory.get("row") == _fingerprint(company)
    return CompanyHistory(
        source=row.source if same else None,
        validators=Validators(*memory["validators"]) if same and memory["validators"] else None,
        open=row.open_postings,
        trusted=memory.get("trusted"),
        doubted=memory.get("doubted"),
        page_size=memory.get("page_size", 0),
        streak=row.failure_streak,
        evidence=msgspec.convert(memory.get("evidence"), Evidence | None),
        list_digest=memory.get("list_digest"),
        page_checked_at=memory.get("page_checked_at", 0.0),
        reads_since_page_check=memory.get("reads_since_page_check", 0),
    )


def _fingerprint(company: Company) -> str:
    """An edited catalog row, or a new version of the readers, starts the search afresh."""
    return _digest(repr((company.url, company.selector, company.browser, USER_AGENT)))[:16]


def _key(posting: Posting) -> str:
    key = posting.key
    return key if len(key) <= LONGEST_KEY and key == _public(key) else _digest(key)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _fields(posting: Posting) -> dict[str, Any]:
    return {
        "title": storable(posting.title),
        "url": _public(posting.url),
        "location": posting.location and storable(posting.location),
        "remote": posting.remote,
        "department": posting.department and storable(posting.department),
        "date": posting.date,
        "description": posting.description and storable(posting.description),
    }


def _public(text: str) -> str:
    """A page's relative links inherit the password in its catalog URL."""
    return _CREDENTIALS.sub("", storable(text))
