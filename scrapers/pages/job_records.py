"""Finds a list of jobs in a page's embedded data, by the shape of its records.

A record is an object with a title. Records at the same path form a list, which holds jobs if its
path or keys name jobs, its records have a job's fields, and its titles name roles: any two will do.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from scrapers.pages import words
from scrapers.pages.cards import MAX_TITLE
from scrapers.pages.markup import Document
from scrapers.pages.page_data import Named
from scrapers.pages.wording import is_sentence
from scrapers.postings.posting import Posting, clean_text, each, html_to_text, iso_date, url_key

_Object = dict[str, Any]  # as the site wrote it
_MAX_PATH = 5
_SAMPLE = 20

# Keys are matched in lower case without punctuation. Of several, the first pattern's wins.
_PREFIX = r"(?:job|posting|position|vacancy|role|opening|req|requisition|jobopening)"
_TITLE = (rf"{_PREFIX}(?:title|name)", "tit(?:le|el|re)", "position|name|text|role")
_URL = (
    rf"(?:{_PREFIX}|absolute|hosted|canonical\w*|details?|public|careers)?(?:url|link|href)",
    "permalink|uri|(?:external)?path",
    "appl(?:y|ication)(?:url|link)",
)
_ID = (rf"{_PREFIX}id", "id|uu?id|shortcode", "slug")
_PLACE = (
    r"(?:job|primary|work)?locations?(?:name|text|label)?|standort",
    "(?:city|offices?|place)(?:name)?",
)
_DEPARTMENT = ("(?:hiring)?departments?(?:name)?", "team(?:name)?")
_DATE = ("date(?:posted|opened)|(?:first)?(?:posted|published)(?:at|on|date)?", "createdat")
_DESCRIPTION = ("(?:job)?description(?:html)?",)
_REMOTE = ("(?:is)?remote",)
_TERMS = (r"(?:employment|contract|job|work(?:place)?)type\w*|commitment|seniority|schedule",)
_PAY = (r"(?:salary|compensation)\w*",)
_FACTS = (_PLACE, _DEPARTMENT, _TERMS, _PAY, _REMOTE, _URL[2:])
_PERSON = ("(?:first|last|full)name|avatar|photo|headshot|bio|quote|linkedin(?:url)?",)
_INNER_TEXT = ("name|label|rendered|title|text|value|current|en", r"city(?:name)?|\w*name")
_TOTAL = (rf"total(?:{_PREFIX}s?|hits|results|items|records)?(?:count)?|nbhits|numfound|count",)
_HAS_MORE = ("has(?:more|next)(?:pages?)?|next(?:page|cursor|pageurl)?",)
_PAGE_COUNT = ("totalpages|pagecount|lastpage|nbpages",)
_PAGE = ("(?:current)?page(?:number)?",)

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
    records: list[_Object] = field(default_factory=list)
    holders: tuple[_Object, ...] = ()  # the objects around the first record, nearest last


def job_records(page: Document, data: Iterable[Named]) -> JobRecords | None:
    """The longest list of jobs in `data`, with any other list whose records have the same keys."""
    lists = [(path, group) for path, group in _groups(data).items() if _holds_jobs(path, group)]
    if not lists:
        return None
    path, best = max(lists, key=lambda each: len(each[1].records))
    alike = [group for _, group in lists if group.records[0].keys() == best.records[0].keys()]
    listed = [record for group in [best, *alike] for record in group.records]
    postings = _postings([record for record in listed if not _is_closed(record)], page)
    total, has_more = _paging(best.holders)
    closed = sum(map(_is_closed, best.records))
    return JobRecords(
        postings,
        names_roles=_names_roles(best.records),
        has_facts=_fact_count(best.records) > 0,
        featured=bool(words.SELECTION.search(path)),
        total=total - closed if total and total >= len(best.records) else None,
        has_more=has_more,
    )


def _groups(data: Iterable[Named]) -> dict[str, _Group]:
    """The titled objects that stand in a list, or under generated keys, by their path."""
    groups: dict[str, _Group] = defaultdict(_Group)
    roots = list(data)  # Keeps each value alive, so that its id stays its own.
    seen: set[int] = set()
    waiting: list[tuple[object, tuple[str, ...], tuple[_Object, ...], bool]]
    waiting = [(value, (_plain(name),), (), False) for name, value in reversed(roots)]
    while waiting:
        value, path, holders, in_list = waiting.pop()
        if not isinstance(value, list | dict) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list):
            waiting.extend((item, path, holders, True) for item in reversed(value))
            continue
        titled = in_list and bool(_title(value))
        if titled:
            group = groups[" ".join(path)]
            group.holders = group.holders or holders
            group.records.append(value)
        for key, inner in reversed(value.items()):
            if isinstance(inner, list | dict):
                generated = any(map(str.isdigit, key[:100]))
                name = _plain(key.partition(":")[0] if ":" in key else "" if generated else key)
                wrapped = in_list and not titled and (name in _WRAPPERS or name == "job")
                inner_path = path if name in _WRAPPERS else (*path[1 - _MAX_PATH :], name)
                waiting.append((inner, inner_path, (*holders[-1:], value), generated or wrapped))
    return groups


def _holds_jobs(path: str, group: _Group) -> bool:
    sample, nearest = group.records[:_SAMPLE], " ".join(path.split()[-2:])
    first = sample[0]
    if _NAMES_OTHERS.search(path.rpartition(" ")[2]) or _describes_person(first):
        return False
    kind = _text(_get(first, ("typename|(?:content|post)?type",))).lower()[:40]
    named = bool(_NAMES_JOBS.search(f"{nearest} {kind}") or _get(first, (_TITLE[0], _ID[0])))
    facts, roles = _fact_count(sample), _names_roles(sample)
    if named:
        identified = _get(first, _URL) or _get(first, _ID)
        # The choices of a form's "Position" field have a name or a label, and no more.
        advertised = identified and (_get(first, _TITLE[:2]) or _get(first, _DESCRIPTION))
        return facts >= 2 or (roles and bool(facts or advertised))
    return roles and facts >= 2 and not _NAMES_OTHERS.search(nearest)


def _describes_person(record: _Object) -> bool:
    has_name_and_role = _get(record, ("name",)) and _get(record, ("(?:job)?title|role|position",))
    return bool(_get(record, _PERSON)) or bool(
        has_name_and_role and not words.names_role(_text(_get(record, ("name",))).lower())
    )


def _names_roles(records: list[_Object]) -> bool:
    titles = [_title(record).lower() for record in records[:_SAMPLE]]
    return 2 * sum(words.names_role(t) and not is_sentence(t) for t in titles) >= len(titles)


def _fact_count(records: list[_Object]) -> int:
    """How many kinds of fact about a job the records have."""
    sample = records[:_SAMPLE]
    count = sum(any(_get(record, keys) is not None for record in sample) for keys in _FACTS)
    return count + any(words.TERMS.search(_text(r.get("type")).lower()) for r in sample)


def _is_closed(record: _Object) -> bool:
    return bool(
        _CLOSED_STATE.fullmatch(_text(_get(record, ("(?:job)?stat(?:us|e)",))).lower())
        or _get(record, ("(?:is)?(?:active|open|published|listed|visible)",)) is False
        or _get(record, ("(?:is)?(?:closed|archived|draft|filled|expired|hidden)",)) is True
    )


def _postings(records: list[_Object], page: Document) -> list[Posting]:
    """A record with no address of its own has the page's, and a key made from its id or title."""
    urls = [_url(record, page) for record in records]
    titles: dict[str | None, set[str]] = defaultdict(set)
    for record, url in zip(records, urls, strict=True):
        titles[url].add(_title(record))
    found: dict[str, Posting] = {}
    for record, url in zip(records, urls, strict=True):
        title = clean_text(html_to_text(_title(record)))
        places = map(_text, each(_get(record, _PLACE))[:_SAMPLE])
        location = "; ".join(dict.fromkeys(filter(None, places)))
        name = _text(_get(record, _ID)) or "|".join(filter(None, (title, location)))
        has_own = url and len(titles[url]) == 1 and url_key(url) != url_key(page.url)
        key = url_key(url) if url and has_own else f"{url_key(page.url)}#{name.casefold()}"
        remote = _get(record, _REMOTE) is True or words.REMOTE.search(location.lower())
        posting = Posting(
            key=key,
            title=title,
            url=url or page.url,
            location=location or None,
            remote=True if remote else None,
            department=_text(_get(record, _DEPARTMENT)) or None,
            date=iso_date(_text(_get(record, _DATE))),
            description=_description(record),
        )
        if title:
            found.setdefault(key, posting)
    return list(found.values())


def _description(record: _Object) -> str | None:
    text = html_to_text(_get(record, _DESCRIPTION))
    return None if text.startswith("$") else text or None  # "$2a" refers to a row of flight data


def _url(record: _Object, page: Document) -> str | None:
    given = (_get(record, (keys,)) for keys in _URL)
    links = (link for link in given if isinstance(link, str) and "/" in link)
    return next(filter(None, map(page.resolve, links)), None)


def _paging(holders: tuple[_Object, ...]) -> tuple[int | None, bool]:
    """The total that the objects around a list state, and whether they name a further page."""
    around = list(_with_paging_parts(holders))

    def number(keys: tuple[str, ...]) -> int | None:
        values = (_get(holder, keys) for holder in around)
        return next((value for value in values if type(value) is int), None)

    flagged = any(_get(holder, _HAS_MORE) for holder in around)
    return number(_TOTAL), flagged or (number(_PAGE_COUNT) or 0) > max(number(_PAGE) or 1, 1)


def _with_paging_parts(holders: tuple[_Object, ...]) -> Iterator[_Object]:
    for holder in reversed(holders):
        yield holder
        for key, value in holder.items():
            if isinstance(value, dict) and _PAGING_PART.search(_plain(key)):
                yield value
                yield from (inner for inner in value.values() if isinstance(inner, dict))


def _title(record: _Object) -> str:
    title = _text(_get(record, _TITLE))
    return title if len(title) <= MAX_TITLE and words.WORD.search(title) else ""


def _text(value: object) -> str:
    """A value's text, or that of its name where it is an object or a list."""
    for _ in range(3):
        if isinstance(value, list):
            value = next(iter(value), None)
        elif isinstance(value, dict):
            value = _get(value, _INNER_TEXT)
    return clean_text(value[:2000] if isinstance(value, str) else value)


def _get(record: _Object, patterns: tuple[str, ...]) -> object:
    """The first value that is not empty and whose key matches, by the order of `patterns`."""
    values = (record[key] for key in _matching_keys(tuple(record), patterns))
    return next((value for value in values if value or value is False), None)


@lru_cache(maxsize=1024)
def _matching_keys(keys: tuple[str, ...], patterns: tuple[str, ...]) -> list[str]:
    return [key for pattern in patterns for key in keys if re.fullmatch(pattern, _plain(key))]


@lru_cache(maxsize=4096)
def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key[:100].lower())
