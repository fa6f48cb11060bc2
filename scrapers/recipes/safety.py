"""Decides whether a page's request may be stored and sent again. In doubt, it may not."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from scrapers.boards.base import Request
from scrapers.recipes.answers import Scalar
from scrapers.recipes.parameters import BODY, PATH, parameters
from scrapers.recipes.recipe import Path, Unfit
from scrapers.recipes.traits import instant

FORM = "application/x-www-form-urlencoded"
KEPT_HEADERS = ("accept", "accept-language", "content-type", "x-requested-with")
SHORTEST_COOKIE = 6

_SECRET_NAME = re.compile(
    r"token|secret|csrf|xsrf|nonce|passw|credential|session|sessid|signature|authori[sz]|authent"
    r"|(?:api|app|access)(?:key|code)|\b(?:key|auth|sig|sid|jwt|bearer|pwd?|pass|pin|otp|ticket"
    r"|hmac|hash|security|captcha)\b|access code|client id"
)
_RANDOM = re.compile(
    r"(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{8,}|(?=.*\d.*\d)(?=.*[a-zA-Z]\d+[a-zA-Z]).{10,}|\d{14,}"
    r"|(?=.*\d)(?=.*[a-zA-Z]).{16,}|(?=(?:.*?[A-Z]{2}){2})(?=.*[a-z]).{16,}|.{40,}"
)
_INLINE_ARGUMENT = re.compile(r"""(\w{1,60})\s?(?::\s?["']|=)[^"'&\s]""")
_WRITES = re.compile(
    r"\b(?:apply|applications?|submit|(?:un)?subscribe|create|add|update|delete|remove|save|send"
    r"|register|log ?(?:in|out)|sign ?(?:in|up|out)|upload|vote|mark|record|increment|set|alerts?"
    r"|track|analytics|collect|beacon|telemetry|events?|logs?|contact|mutation)\b"
)
_READS = re.compile(
    r"job|career|posit|posting|vacan|opening|requisit|offer|stelle|role|search|list|query|graphql"
)
_OPERATION = re.compile(r"action|operation(?: name)?|op|method|cmd|command")
_PERSONAL = re.compile(r"\b(?:e ?mail|phone|(?:first|last|user) ?name|resume|cv|message)\b")
_GRAPHQL_WRITE = re.compile(r"\b(?:mutation|subscription)\b")
_SECRET = "the request carries what may be a key or a token"


def require_repeatable(
    request: Request,
    headers: Mapping[str, str],
    cookies: Collection[str],
    paging: Collection[Path] = (),
) -> None:
    """Raise Unfit unless the request only reads, holds no secret, and is not tied to its day.

    `cookies` has the values of the browser's. The slots in `paging` are neither stored nor judged.
    """
    require_no_credential(request.url, paging)
    if any(_SECRET_NAME.search(_words(name)) for name in headers if name != "cookie"):
        raise Unfit(_SECRET)
    values = {slot: value for slot, value in parameters(request).items() if slot not in paging}
    secrets = [cookie for cookie in cookies if len(cookie) >= SHORTEST_COOKIE]
    bare = [pair for pair in urlsplit(request.url).query.split("&") if "=" not in pair]
    for slot, value in [*values.items(), *(((PATH,), pair) for pair in bare)]:
        if slot[-2:] == ("persistedQuery", "sha256Hash"):  # It names a query, and is public.
            continue
        if _is_secret(slot, value) or _looks_random(value) or any(s in str(value) for s in secrets):
            raise Unfit(_SECRET)
        if any(instant(word) is not None for word in re.findall(r"\d[\d-]{9,12}", str(value))):
            raise Unfit("the request names a time, so it would miss later postings")
    if not _only_reads(request, values):
        raise Unfit("the request may do more than read the list")


def require_no_credential(url: str, paging: Collection[Path] = ()) -> None:
    """Raise Unfit if an address has a login, or a parameter that is named like a secret."""
    named = parameters(Request(url)).items()
    has_login = "@" in url.partition("://")[2].partition("/")[0]
    if has_login or any(_is_secret(slot, value) for slot, value in named if slot not in paging):
        raise Unfit(_SECRET)


def require_no_session(url: str, cookies: Collection[str]) -> None:
    """Raise Unfit if a page's or a job's address carries a cookie that looks like a session's."""
    if any(_looks_random(cookie) and "/" not in cookie and cookie in url for cookie in cookies):
        raise Unfit("the page's addresses carry its session")


def _is_secret(slot: Path, value: Scalar) -> bool:
    names = [*slot[1:], *_INLINE_ARGUMENT.findall(str(value))]
    return not isinstance(value, bool) and any(_SECRET_NAME.search(_words(n)) for n in names)


def _looks_random(value: Scalar) -> bool:
    return any(_RANDOM.fullmatch(word[:50]) for word in re.findall(r"[a-zA-Z\d]+", str(value)))


def _only_reads(request: Request, values: Mapping[Path, Scalar]) -> bool:
    path = [_words(str(value)) for slot, value in values.items() if slot[0] == PATH]
    operations = [_words(str(v)) for s, v in values.items() if _OPERATION.fullmatch(_words(s[-1]))]
    if any(_GRAPHQL_WRITE.search(str(value)) for value in values.values()):
        return False
    if request.json is None:  # A folder may be named for the product, as in /apply/v2/jobs.
        return not any(map(_WRITES.search, [*path[-1:], *operations]))
    keys = [_words(key) for slot in values if slot[0] == BODY for key in slot[1:]]
    if any(map(_WRITES.search, [*path, *operations])) or any(map(_PERSONAL.search, keys)):
        return False
    return any(map(_READS.search, [*path, *operations, *keys]))


def _words(name: str) -> str:
    """A name such as `X-apiKey` as lower-case words."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])).lower()
