"""A job posting, and the helpers that every source uses to fill one in."""

import html as entities
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from dateutil import parser as date_parser


@dataclass(frozen=True, slots=True)
class Salary:
    """The pay that a posting states. At least one of the two amounts is given."""

    min: float | None = None
    max: float | None = None
    currency: str | None = None  # ISO 4217, such as EUR
    period: str | None = None  # hour, day, week, month or year


@dataclass(frozen=True, slots=True)
class Posting:
    """One open job. Its `key` is unique within the company, and the same in every run."""

    key: str
    title: str
    url: str
    location: str | None = None
    remote: bool | None = None
    department: str | None = None
    date: str | None = None  # YYYY-MM-DD
    description: str | None = None
    locations: tuple[str, ...] = ()  # each place by itself; `location` has them in one line
    countries: tuple[str, ...] = ()  # ISO 3166 codes, such as DE; empty if unknown
    employment_type: str | None = None  # such as full_time
    salary: Salary | None = None


# Controls, soft hyphens, zero-width spaces, direction marks and lone surrogates. The joiners
# U+200C and U+200D stay: Persian and the Indic scripts spell words with them.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|"  # a terminal's colour code
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060"
    r"\u2066-\u2069\ufeff\ud800-\udfff]"
)
# Only with the semicolon, or "R&D&copy" would lose its last word.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_ESCAPED_TAG = re.compile(r"&(?:amp;)*lt;")
_MAX_ESCAPINGS = 3
# A list item whose text starts in a block of its own, and any empty items before it.
_BARE_BULLET = re.compile(r"^(?:-\n)+(?:- )?", re.MULTILINE)
_BLOCKS = (
    ":is(br, p, div, ul, ol, dl, li, dt, dd, h1, h2, h3, h4, h5, h6, hr, table, tr, td, th,"
    " section, article, blockquote, pre)"
)
# What is put before and after the text of an element, where that is not a line break.
_AROUND = {"li": ("\n- ", "\n"), "td": (" ", " "), "th": (" ", " ")}
_PLACE_COUNT = re.compile(
    r"(?:\(|\+ ?|\band )?\b(?:\d{1,3}|multiple) (?:(?:more |other )?locations|more|standorte|sites"
    r"|lieux|emplacements|ubicaciones|locaties)\b[.…)]{0,3}",
    re.IGNORECASE,
)

# A number below the first is a year or an id; one above the second counts milliseconds.
_FIRST_EPOCH = 1e8
_LAST_EPOCH = 1e11
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)")
_DAY_FIRST = re.compile(r"\d\d?\.\d\d?\.\d{4}")
_YEAR = re.compile(r"(?<![\d+])\d{4}(?!\d)")
_MAX_DATE_LENGTH = 60

_NOISE_PARAMETER = re.compile(
    r"(?:utm|mtm|pk|hsa|mc)_.*|_ga|_gl|_+hs[a-z]+|(?:[gd]|fb|ms|tt|tw|y)cl[k]?id|[gw]braid|gad_.*"
    r"|igshid|mkt_tok|li_fat_id|srsltid|gh_src|lever-(?:source|origin|via).*|source|src|referr?er"
    r"|trk|trackingid|(?:j|php|asp)?sess(?:ion)?_?id|cfid|cftoken|_?csrf.*|chash|no_cache|_",
    re.IGNORECASE,
)
# `ref=linkedin` says where the visitor came from, but `ref=2026-14` names a job.
_SOURCE_OR_REFERENCE = "ref"
_PATH_SESSION = re.compile(
    r";(?:sid|(?:j|php)?sess(?:ion)?_?id)=[^/]*|/\(S\(\w+\)\)", re.IGNORECASE
)
_ROUTE = re.compile(r"[!/]|.*[/=\d]")


def clean_text(value: object) -> str:
    """One line of plain text. Anything but a string or a number gives the empty string."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    return " ".join(_INVISIBLE.sub("", _unescape(str(value))).split())


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda match: entities.unescape(match[0]), text)


def each(value: object) -> list[Any]:
    """An optional field that may hold one value or several, as a list."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def split_places(location: str | None) -> tuple[str, ...]:
    """The distinct places in a posting's `location`. A count, such as "3 Locations", is none."""
    places = (_PLACE_COUNT.sub("", place).strip() for place in re.split("[;|•]", location or ""))
    return tuple(dict.fromkeys(filter(None, places)))


def hides_places(location: str | None) -> bool:
    """Whether a list only counts some of the posting's places."""
    return bool(_PLACE_COUNT.search(location or ""))


def html_to_text(html: object) -> str:
    """The text of an HTML fragment, entity-escaped or not, with a line for each block."""
    if not isinstance(html, str):
        return ""
    for _ in range(_MAX_ESCAPINGS):
        if "<" not in html and _ESCAPED_TAG.search(html):
            html = _unescape(html)
    text = _rendered(html) if "<" in html else html
    lines = map(clean_text, text.splitlines())
    joined = "\n".join(line for line in lines if line)
    return _BARE_BULLET.sub("- ", joined).removesuffix("\n-")


def _rendered(html: str) -> str:
    """The text with a line break around each block. Text with no element keeps its own lines."""
    # The supervisor imports this module, and parses no HTML. A keeper has the parser preloaded.
    from scrapers.html_parsing import NestedTooDeeply, parse_html

    try:
        tree = parse_html(" ".join(html.split()))
    except NestedTooDeeply:
        return ""
    if tree.body is None or tree.css_first("head > *, body > *") is None:
        return html
    tree.strip_tags(["script", "style"])
    for node in tree.css(_BLOCKS):
        before, after = _AROUND.get(node.tag or "", ("\n", "\n"))
        node.insert_before(before)
        node.insert_after(after)
    return tree.body.text()


def iso_date(value: object) -> str | None:
    """The day that `value` names, in its own time zone, or None.

    Reads written dates, timestamps, and epoch seconds or milliseconds. Nothing is guessed: a date
    needs its year, month and day, and 03/01/2026, which is two different days, gives None.
    """
    text = clean_text(value)
    try:
        if match := _YEAR_FIRST.match(text):
            return date(*map(int, match.groups())).isoformat()
        if re.fullmatch(r"\d{8}", text):
            return date_parser.isoparse(text).date().isoformat()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return _epoch_date(float(text))
        return _written_date(text)
    except (ValueError, ArithmeticError, OSError):
        return None


def _written_date(text: str) -> str | None:
    """dateutil fills gaps from a default and picks an order. Opposite choices must agree."""
    if len(text) > _MAX_DATE_LENGTH or not _YEAR.search(text):
        return None
    choices = ((datetime(2000, 1, 1), True), (datetime(2004, 3, 2), bool(_DAY_FIRST.match(text))))
    days = {
        date_parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
        for default, day_first in choices
    }
    return days.pop().isoformat() if len(days) == 1 else None


def _epoch_date(number: float) -> str | None:
    if number < _FIRST_EPOCH:
        return None
    seconds = number / 1000 if number > _LAST_EPOCH else number
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def url_key(url: str) -> str:
    """A posting's key from its URL: the parts that stay the same from one visit to the next.

    The scheme, `www.`, a closing slash, the order of parameters, and tracking and session
    parameters go. Other parameters stay, as does a fragment that is a route or holds an id.
    """
    try:
        parts = urlsplit(url.strip())
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url.strip()
    host = (parts.hostname or "").removeprefix("www.")
    path = _PATH_SESSION.sub("", parts.path).rstrip("/")
    key = host + port + quote(unquote(path, errors="surrogateescape"), errors="backslashreplace")
    if query := _identifying(parts.query):
        key += f"?{query}"
    route, _, query = parts.fragment.partition("?")
    query = _identifying(query)
    if query or (_ROUTE.match(route) and route.strip("!/") and not route.startswith(":~:")):
        key += f"#{route.rstrip('/')}" + (f"?{query}" if query else "")
    return key


def named_key(page_url: str, *names: str | None) -> str:
    """The key of a job with no link of its own, by its id or by its title and place."""
    return f"{url_key(page_url)}#{'|'.join(filter(None, names)).casefold()}"


def _identifying(query: str) -> str:
    """The query without tracking and session parameters, sorted."""
    if not query:
        return ""
    pairs = {
        (name, value)
        for name, value in parse_qsl(query, keep_blank_values=True, errors="surrogateescape")
        if not _NOISE_PARAMETER.fullmatch(name)
        and (name.lower() != _SOURCE_OR_REFERENCE or any(map(str.isdigit, value)))
    }
    return urlencode(sorted(pairs), errors="backslashreplace")
