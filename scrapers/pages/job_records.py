"""Finds a list of jobs in a page's embedded data, by the shape of its records.

A record is an object with a title. Records at the same path form a list, which holds jobs if its
path or keys name jobs, its records have a job's fields, and its titles name roles: any two will do.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from scrapers.employment import employment_type
from scrapers.pages import record_keys as keys
from scrapers.pages import words
from scrapers.pages.markup import Document
from scrapers.pages.page_data import Named
from scrapers.pages.record_keys import JsonObject, plain_key, text_of, title_of, value_of
from scrapers.pages.wording import is_sentence
from scrapers.posting import Posting, clean_text, each, html_to_text, iso_date, named_key, url_key

_MAX_PATH = 5
_SAMPLE = 20

# Keys that say nothing of what they hold.
_WRAPPERS = frozenset(
    {"attributes", "data", "edges", "fields", "items", "node", "nodes", "results"}
)
_NAMES_JOBS = re.compile(r"job|vacanc|opening|position|posting|requisition|career|stellen|roles")
_NAMES_OTHERS = re.compile(
    r"filter|facet|aggregat|option|categor|suggest|menu|\bnav|footer|breadcrumb|i18n|translation"
    r"|testimonial|stories|people|member|author|founder|employees|benefit|faq|question|blog|news"
    r"|related|similar|recommend|closed|archived|expired|\b(?:locations|departments|offices)$"
)
_PAGING_PART = re.compile(r"pagina|paging|meta|pageinfo")
_CLOSED_STATE = re.compile(r"closed|draft|archived|filled|inactive|expired|unpublished")


@dataclass(frozen=True, slots=True)
class JobRecords:
    postings: list[Posting]
    names_roles: bool
    has_facts: bool
    featured: bool  # the list's name calls it a selection
    total: int | None  # the count that the data states
    has_more: bool  # the data says that there is a further page


@dataclass(slots=True)
class _Group:
    records: list[JsonObject] = field(default_factory=list)
    holders: tuple[JsonObject, ...] = ()  # the objects around the first record, nearest last


def job_records(page: Document, data: Iterable[Named]) -> JobRecords | None:
    """The longest list of jobs in `data`, with any other list whose records are built alike."""
    lists = [(path, group) for path, group in _groups(data).items() if _holds_jobs(path, group)]
    if not lists:
        return None
    path, best = max(lists, key=lambda each: len(each[1].records))
    alike = [group for _, group in lists if _are_alike(group.records[0], best.records[0])]
    listed = [record for group in [best, *alike] for record in group.records]
    postings = _postings([record for record in listed if not _is_closed(record)], page)
    total, has_more = stated_paging(best.holders, len(best.records))
    closed = sum(map(_is_closed, best.records))
    return JobRecords(
        postings,
        names_roles=_names_roles(best.records),
        has_facts=_fact_count(best.records) > 0,
        featured=bool(words.SELECTION.search(path)),
        total=total - closed if total and total >= len(best.records) else None,
        has_more=has_more,
    )


def _are_alike(one: JsonObject, other: JsonObject) -> bool:
    """Whether two records have much the same keys. A field with no value is often left out."""
    return 4 * len(one.keys() & other.keys()) >= 3 * len(one.keys() | other.keys())


def _groups(data: Iterable[Named]) -> dict[str, _Group]:
    """The titled objects that stand in a list, or under generated keys, by their path."""
    groups: dict[str, _Group] = defaultdict(_Group)
    roots = list(data)  # Keeps each value alive, so that its id stays its own.
    seen: set[int] = set()
    waiting: list[tuple[object, tuple[str, ...], tuple[JsonObject, ...], bool]]
    waiting = [(value, (plain_key(name),), (), False) for name, value in reversed(roots)]
    while waiting:
        value, path, holders, in_list = waiting.pop()
        if not isinstance(value, list | dict) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list):
            waiting.extend((item, path, holders, True) for item in reversed(value))
            continue
        titled = in_list and bool(title_of(value))
        if titled:
            group = groups[" ".join(path)]
            group.holders = group.holders or holders
            group.records.append(value)
        for key, inner in reversed(value.items()):
            if isinstance(inner, list | dict):
                generated = any(map(str.isdigit, key[:100]))
                name = plain_key(key.partition(":")[0] if ":" in key else "" if generated else key)
                wrapped = in_list and not titled and (name in _WRAPPERS or name == "job")
                inner_path = path if name in _WRAPPERS else (*path[1 - _MAX_PATH :], name)
                waiting.append((inner, inner_path, (*holders[-1:], value), generated or wrapped))
    return groups


def _holds_jobs(path: str, group: _Group) -> bool:
    sample, nearest = group.records[:_SAMPLE], " ".join(path.split()[-2:])
    first = sample[0]
    if _NAMES_OTHERS.search(path.rpartition(" ")[2]) or _describes_person(first):
        return False
    kind = text_of(value_of(first, ("typename|(?:content|post)?type",))).lower()[:40]
    named = bool(
        _NAMES_JOBS.search(f"{nearest} {kind}") or value_of(first, (keys.TITLE[0], keys.ID[0]))
    )
    facts, roles = _fact_count(sample), _names_roles(sample)
    if named:
        identified = value_of(first, keys.URL) or value_of(first, keys.ID)
        # The choices of a form's "Position" field have a name or a label, and no more.
        advertised = identified and (
            value_of(first, keys.TITLE[:2]) or value_of(first, keys.DESCRIPTION)
        )
        return facts >= 2 or (roles and bool(facts or advertised))
    return roles and facts >= 2 and not _NAMES_OTHERS.search(nearest)


def _describes_person(record: JsonObject) -> bool:
    has_name_and_role = value_of(record, ("name",)) and value_of(
        record, ("(?:job)?title|role|position",)
    )
    return bool(value_of(record, keys.PERSON)) or bool(
        has_name_and_role and not words.names_role(text_of(value_of(record, ("name",))).lower())
    )


def _names_roles(records: list[JsonObject]) -> bool:
    titles = [title_of(record).lower() for record in records[:_SAMPLE]]
    return 2 * sum(words.names_role(t) and not is_sentence(t) for t in titles) >= len(titles)


def _fact_count(records: list[JsonObject]) -> int:
    """How many kinds of fact about a job the records have."""
    sample = records[:_SAMPLE]
    count = sum(
        any(value_of(record, patterns) is not None for record in sample) for patterns in keys.FACTS
    )
    return count + any(words.TERMS.search(text_of(r.get("type")).lower()) for r in sample)


def _is_closed(record: JsonObject) -> bool:
    return bool(
        _CLOSED_STATE.fullmatch(text_of(value_of(record, ("(?:job)?stat(?:us|e)",))).lower())
        or value_of(record, ("(?:is)?(?:active|open|published|listed|visible)",)) is False
        or value_of(record, ("(?:is)?(?:closed|archived|draft|filled|expired|hidden)",)) is True
    )


def _postings(records: list[JsonObject], page: Document) -> list[Posting]:
    """The records as postings. One with no URL gets the page's, and a key from its id or title."""
    urls = [_url(record, page) for record in records]
    titles: dict[str | None, set[str]] = defaultdict(set)
    for record, url in zip(records, urls, strict=True):
        titles[url].add(title_of(record))
    found: dict[str, Posting] = {}
    for record, url in zip(records, urls, strict=True):
        title = clean_text(html_to_text(title_of(record)))
        places = map(text_of, each(value_of(record, keys.PLACE))[:_SAMPLE])
        location = "; ".join(dict.fromkeys(filter(None, places)))
        names = [number] if (number := text_of(value_of(record, keys.ID))) else [title, location]
        has_own = url and len(titles[url]) == 1 and url_key(url) != url_key(page.url)
        key = url_key(url) if url and has_own else named_key(page.url, *names)
        remote = value_of(record, keys.REMOTE) is True or words.names_remote(location)
        posting = Posting(
            key=key,
            title=title,
            url=url or page.url,
            location=location or None,
            remote=True if remote else None,
            department=text_of(value_of(record, keys.DEPARTMENT)) or None,
            date=iso_date(text_of(value_of(record, keys.DATE))),
            description=_description(record),
            countries=tuple(filter(None, [text_of(value_of(record, keys.COUNTRY))])),
            employment_type=employment_type(text_of(value_of(record, keys.EMPLOYMENT))),
        )
        if title:
            found.setdefault(key, posting)
    return list(found.values())


def _description(record: JsonObject) -> str | None:
    text = html_to_text(value_of(record, keys.DESCRIPTION))
    return None if text.startswith("$") else text or None  # "$2a" refers to a row of flight data


def _url(record: JsonObject, page: Document) -> str | None:
    given = (value_of(record, (patterns,)) for patterns in keys.URL)
    links = (link for link in given if isinstance(link, str) and "/" in link)
    return next(filter(None, map(page.resolve, links)), None)


def stated_paging(holders: tuple[JsonObject, ...], listed: int) -> tuple[int | None, bool]:
    """The total that the objects around a list state, and whether they name a further page."""
    around = list(_with_paging_parts(holders))

    def number(patterns: tuple[str, ...]) -> int | None:
        values = (value_of(holder, patterns) for holder in around)
        return next((value for value in values if type(value) is int), None)

    flagged = any(value_of(holder, keys.HAS_MORE) for holder in around)
    count = number(keys.COUNT) or 0
    total = number(keys.TOTAL) or (count if count > listed else None)
    return total, flagged or (number(keys.PAGE_COUNT) or 0) > max(number(keys.PAGE) or 1, 1)


def _with_paging_parts(holders: tuple[JsonObject, ...]) -> Iterator[JsonObject]:
    for holder in reversed(holders):
        yield holder
        for key, value in holder.items():
            if isinstance(value, dict) and _PAGING_PART.search(plain_key(key)):
                yield value
                yield from (inner for inner in value.values() if isinstance(inner, dict))
