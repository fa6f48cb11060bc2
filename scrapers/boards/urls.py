"""Helpers for taking a board's address apart, and for building its requests' addresses."""

import re
from urllib.parse import SplitResult, parse_qsl, quote, urlencode, urlsplit

from scrapers.posting import url_key

# One path segment or host label. It goes into an API address, so it can hold no separator.
SLUG = r"[A-Za-z0-9](?:[\w.-]|%20){0,99}"
LOCALE = r"[a-z]{2}[-_][a-z]{2}"
# Subdomains that a vendor keeps for itself.
_VENDOR_LABEL = re.compile(r"www|api|app|cdn|[\w-]+-cdn")
# Subdomains that are usually the vendor's, but can be a customer's name.
_SERVICE_LABEL = re.compile(
    r"apps|assets|auth|blog|docs|help|images|login|partners?|resources|scripts|static|status"
    r"|support|tt|(?:careers-)?analytics"
)
_PAGING = re.compile(
    r"page|pr?|from|start(?:row)?|skip|limit|\w*offset|jobRecordsPerPage|(?:job)?sort\w*",
    re.IGNORECASE,
)


def first_group(pattern: str, text: str) -> str | None:
    """Group 1 of `pattern`, matched at the start of `text` in any letter case."""
    match = re.match(pattern, text, re.IGNORECASE)
    return match[1] if match else None


def subdomain(url: SplitResult, parent: str, board_path: str | None = None) -> str | None:
    """The customer's label in the host `label.parent`. Both arguments are regular expressions.

    A label such as `status` is taken for a customer's only if the path starts with `board_path`.
    """
    label = first_group(rf"([a-z0-9][a-z0-9-]*)\.(?:{parent})$", url.hostname or "")
    if label is None or _VENDOR_LABEL.fullmatch(label):
        return None
    on_board = board_path is not None and re.match(board_path, url.path)
    return label if on_board or not _SERVICE_LABEL.fullmatch(label) else None


def path_slug(url: SplitResult, prefixes: dict[str, str]) -> str | None:
    """The path segment after the pattern that `prefixes` gives for the address's host."""
    prefix = prefixes.get(url.hostname or "")
    return prefix and first_group(rf"{prefix}({SLUG})(?:/|$)", url.path)


def origin_slug(url: SplitResult) -> str:
    """An origin as the start of a slug: the host for https, and without any password."""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}".removeprefix("https://")


def slug_url(slug: str) -> str:
    """The address that a slug stands for, if it starts with an `origin_slug`."""
    return slug if slug.startswith("http://") else f"https://{slug}"


def segment(value: str) -> str:
    """A board's own id, made safe to stand in an address."""
    return quote(value, safe="")


def query_value(url: str, name: str) -> str:
    """The value of a query parameter, or the empty string."""
    return dict(parse_qsl(urlsplit(url).query)).get(name, "")


def with_query(url: str, **values: str | int | None) -> str:
    """`url` with these query parameters set, or removed where the value is None."""
    parts = urlsplit(url)
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    kept = [pair for pair in pairs if pair[0] not in values]
    added = [(name, str(value)) for name, value in values.items() if value is not None]
    return parts._replace(query=urlencode(kept + added)).geturl()


def search_parameters(url: SplitResult) -> list[tuple[str, str]]:
    """The query parameters that have a value, without those for tracking, paging or sorting."""
    pairs = parse_qsl(url_key(url._replace(fragment="").geturl()).partition("?")[2])
    return [(name, value) for name, value in pairs if not _PAGING.fullmatch(name)]
