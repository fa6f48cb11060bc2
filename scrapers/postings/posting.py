"""A job posting, and the helpers that every source uses to fill one in."""

import html as entities
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit


@dataclass(frozen=True, slots=True)
class Posting:
    key: str  # the stable identity within a company
    title: str
    url: str
    location: str | None = None
    remote: bool | None = None
    department: str | None = None
    date: str | None = None  # YYYY-MM-DD
    description: str | None = None


# Controls, soft hyphens, zero-width spaces, direction marks and lone surrogates. The joiners
# U+200C and U+200D stay: Persian and the Indic scripts spell words with them.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|"  # a terminal's colour code
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060"
    r"\u2066-\u2069\ufeff\ud800-\udfff]"
)
# Only with the semicolon, or "R&D&copy" would lose its last word.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*>|\Z)|<(/?)([a-z][a-z0-9:]*+)[^<>]*+>",
    re.DOTALL | re.IGNORECASE,
)
_LINE_TAG = re.compile(r"br|p|div|[uod]l|li|d[td]|h[1-6r]|tr|table|section|article|blockquote|pre")

# A number below the first is a year or an id; one above the second counts milliseconds.
_FIRST_EPOCH = 1e8
_LAST_EPOCH = 1e11
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)")

# Slashes are left out: 03/01/2026 is one day in London and another in New York.
_WRITTEN_DAYS = ("%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y")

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
    text = _ENTITY.sub(lambda match: entities.unescape(match[0]), str(value))
    return " ".join(_INVISIBLE.sub("", text).split())


def each(value: object) -> list[Any]:
    """An optional field that may hold one value or several, as a list."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def html_to_text(html: object) -> str:
    """The text of an HTML fragment, entity-escaped or not, with a line for each block."""
    if not isinstance(html, str):
        return ""
    if "<" not in html and "&lt;" in html:
        html = _ENTITY.sub(lambda match: entities.unescape(match[0]), html)
    if _MARKUP.search(html):
        html = _MARKUP.sub(_tag_to_text, " ".join(html.split()))
    lines = map(clean_text, html.replace("- \n", "- ").splitlines())
    return "\n".join(line for line in lines if line not in ("", "-"))


def _tag_to_text(match: re.Match[str]) -> str:
    tag = (match[3] or "").lower()
    if tag == "li" and not match[2]:
        return "\n- "
    if tag in ("td", "th"):
        return " "
    return "\n" if _LINE_TAG.fullmatch(tag) else ""


def iso_date(value: object) -> str | None:
    """The day that `value` names, in its own time zone, or None.

    Reads unambiguous dates and timestamps, RFC 822, and epoch seconds or milliseconds.
    """
    text = clean_text(value)
    try:
        if match := _YEAR_FIRST.match(text):
            return date(*map(int, match.groups())).isoformat()
        if re.fullmatch(r"\d{8}", text):
            return date.fromisoformat(text).isoformat()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return _epoch_date(float(text))
        for form in _WRITTEN_DAYS:
            with suppress(ValueError):
                return datetime.strptime(text, form).date().isoformat()
        return parsedate_to_datetime(text).date().isoformat()
    except (ValueError, OverflowError, OSError):
        return None


def _epoch_date(number: float) -> str | None:
    if number < _FIRST_EPOCH:
        return None
    seconds = number / 1000 if number > _LAST_EPOCH else number
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def url_key(url: str) -> str:
    """What stays the same in a URL from one visit to the next. It is not itself a URL.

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


def _identifying(query: str) -> str:
    if not query:
        return ""
    pairs = {
        (name, value)
        for name, value in parse_qsl(query, keep_blank_values=True, errors="surrogateescape")
        if not _NOISE_PARAMETER.fullmatch(name)
        and (name.lower() != _SOURCE_OR_REFERENCE or any(map(str.isdigit, value)))
    }
    return urlencode(sorted(pairs), errors="backslashreplace")
