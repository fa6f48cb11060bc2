"""The keys under which sites keep a job's fields in JSON, and how to read a field by them."""

import re
from functools import lru_cache
from typing import Any

from scrapers.pages import words
from scrapers.pages.cards import MAX_TITLE
from scrapers.posting import clean_text

JsonObject = dict[str, Any]  # as the site wrote it

# Keys are matched in lower case without punctuation. Of several, the first pattern's wins.
_PREFIX = r"(?:job|posting|position|vacancy|role|opening|req|requisition|jobopening)"
TITLE = (rf"{_PREFIX}(?:title|name)", "tit(?:le|el|re)", "position|name|text|role")
URL = (
    rf"(?:{_PREFIX}|absolute|hosted|canonical\w*|details?|public|careers)?(?:url|link|href)",
    "permalink|uri|(?:external)?path",
    "appl(?:y|ication)(?:url|link)",
)
ID = (rf"(?:job)?{_PREFIX}id", "id|uu?id|shortcode", "slug")
PLACE = (
    rf"(?:{_PREFIX}|primary|work)?locations?(?:name|text|label)?|standort",
    "(?:city|offices?|place)(?:name)?",
)
COUNTRY = ("country(?:code|name)?",)
EMPLOYMENT = ("(?:employment|contract)type(?:name|label)?|commitment",)
DEPARTMENT = ("(?:hiring)?departments?(?:name)?", "team(?:name)?")
DATE = ("date(?:posted|opened)|(?:first)?(?:posted|published)(?:at|on|date)?", "createdat")
DESCRIPTION = ("(?:job)?description(?:html)?",)
REMOTE = ("(?:is)?remote",)
TERMS = (r"(?:employment|contract|job|work(?:place)?)type\w*|commitment|seniority|schedule",)
PAY = (r"(?:salary|compensation)\w*",)
FACTS = (PLACE, DEPARTMENT, TERMS, PAY, REMOTE, URL[2:])
PERSON = ("(?:first|last|full)name|avatar|photo|headshot|bio|quote|linkedin(?:url)?",)
_INNER_TEXT = ("name|label|rendered|title|text|value|current|en", r"city(?:name)?|\w*name")
TOTAL = (r"total(?!page)\w*|\w*total(?:count)?|(?:max|jobs?|results?)count|nbhits|numfound",)
COUNT = ("count",)  # the total, or only the length of this page
HAS_MORE = ("has(?:more|next)(?:pages?)?|next(?:page|cursor|pageurl)?",)
PAGE_COUNT = ("totalpages|pagecount|lastpage|nbpages",)
PAGE = ("(?:current)?page(?:number)?",)


def title_of(record: JsonObject) -> str:
    title = text_of(value_of(record, TITLE))
    return title if len(title) <= MAX_TITLE and words.WORD.search(title) else ""


def text_of(value: object) -> str:
    """A value's text, or that of its name where it is an object or a list."""
    for _ in range(3):
        if isinstance(value, list):
            value = next(iter(value), None)
        elif isinstance(value, dict):
            value = value_of(value, _INNER_TEXT)
    return clean_text(value[:2000] if isinstance(value, str) else value)


def value_of(record: JsonObject, patterns: tuple[str, ...]) -> object:
    """The first value that is not empty and whose key matches, by the order of `patterns`."""
    values = (record[key] for key in _matching_keys(tuple(record), patterns))
    return next((value for value in values if value or value is False), None)


@lru_cache(maxsize=1024)
def _matching_keys(keys: tuple[str, ...], patterns: tuple[str, ...]) -> list[str]:
    return [key for pattern in patterns for key in keys if re.fullmatch(pattern, plain_key(key))]


@lru_cache(maxsize=4096)
def plain_key(key: str) -> str:
    return re.sub(r"[\W_]", "", key[:100].lower())
