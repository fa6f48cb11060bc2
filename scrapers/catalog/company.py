"""A company to scrape, and the checks that turn a catalog's row into one."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from scrapers.posting import clean_text
from supervisor import InputError, printable

MAX_NAME = 200
MAX_URL = 2000

# Spreadsheets save TRUE and FALSE in the language that they run in.
_YES = {"1", "1.0", "x", "y", "yes", "on", "true", "ja", "wahr", "oui", "vrai", "sí", "verdadero"}
_NO = {"0", "0.0", "n", "no", "off", "false", "nein", "falsch", "non", "faux", "falso"}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"^(\d+)\.0$")  # as pandas writes a column of ids that has gaps
_HOST = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*\.?")


@dataclass(frozen=True, slots=True)
class Company:
    """One valid row of a catalog. Its `name` is unique in the catalog."""

    name: str
    url: str  # of its careers page or board
    country: str = ""
    selector: str | None = None  # CSS that matches each posting
    browser: bool = False  # render the page even if it needs no scripts
    robots: bool = True  # obey robots.txt
    id: str = ""  # the user's own
    board_url: str = ""  # read in place of `url`, while it gives a list
    shared_name: str = ""  # the name as written, if another row has it too

    @property
    def first_url(self) -> str:
        """The address that is read first. A selector or a forced browser is meant for `url`."""
        return self.url if self.selector or self.browser else self.board_url or self.url


def company_at(url: str, selector: str | None = None) -> Company:
    """A company for one address, checked as a catalog's row is. Raises InputError."""
    try:
        url = _url(url.strip())
        return Company(urlsplit(url).hostname or url, url, selector=_selector(selector or ""))
    except ValueError as error:
        raise InputError(printable(str(error))) from None


def company_from_row(values: Mapping[str, str]) -> tuple[Company, str | None]:
    """Check the cells of one row. Returns a warning too, or raises ValueError if it is useless."""
    name = clean_text(values["name"])
    if "\n" in values["name"] and "/" in name:
        raise ValueError("the name runs over several rows; look for a stray quotation mark")
    if len(name) > MAX_NAME:
        raise ValueError(f"the name is longer than {MAX_NAME} characters")
    if not name:
        raise ValueError("it has no name")
    if not (url := values["url"] or values["board_url"]):
        raise ValueError(f"{name} has no URL")
    board_url, warning = "", None
    if values["board_url"] not in ("", url):
        try:
            board_url = _url(values["board_url"])
        except ValueError as error:
            warning = f"board_url is ignored: {error}"
    company = Company(
        name=name,
        url=_url(url),
        country=clean_text(values["country"]),
        selector=_selector(values["selector"]),
        browser=_flag(values, "browser", default=False),
        robots=_flag(values, "robots", default=True),
        id=values["id"] and _WHOLE_NUMBER.sub(r"\1", clean_text(values["id"]))[:MAX_NAME],
        board_url=board_url,
    )
    if board_url and company.first_url != board_url:
        warning = "board_url is not read, as the row has a selector or `browser`"
    return company, warning


@lru_cache(maxsize=4096)
def countries_in(cell: str) -> frozenset[str]:
    """The `country_key` of each country that a cell lists."""
    from scrapers.catalog.countries import country_key  # pycountry is slow to import.

    whole = country_key(cell)
    parts = frozenset(map(country_key, re.split(r"[,;/|()]", cell))) - {""}
    # "Korea, Republic of" is one country, and a label such as "EU (remote)" is equal to itself.
    is_country = whole.isupper()
    return parts | {whole} if whole and (is_country or not any(map(str.isupper, parts))) else parts


def _url(cell: str) -> str:
    if len(cell) > MAX_URL:
        raise ValueError(f"the URL is longer than {MAX_URL} characters")
    url = clean_text(cell).strip("<>")
    has_scheme = bool(_SCHEME.match(url))
    url = url if has_scheme else "https://" + url.removeprefix("//")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        if ":" in host:
            ipaddress.IPv6Address(host)
    except ValueError:
        raise ValueError(f"'{cell[:80]}' is not a URL") from None
    if parts.scheme not in ("http", "https"):
        raise ValueError(f"'{cell[:80]}' is not an http or https URL")
    # Without a scheme, "tbd" and "jobs@acme.com" would both pass for hosts.
    plausible = has_scheme or (("." in host or port) and parts.username is None)
    if not plausible or not (":" in host or _HOST.fullmatch(host)):
        raise ValueError(f"'{cell[:80]}' is not a URL")
    if "\n" in cell or re.search(r"\s(?:https?://|www\.)", url):
        raise ValueError("the URL cell holds more than one URL or line; give each its own row")
    return parts.scheme + url[len(parts.scheme) :].replace(" ", "%20")


def _selector(cell: str) -> str | None:
    if not cell:
        return None
    # Imported here, as the supervisor loads this module and parses no HTML.
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(cell)
    except (SelectolaxError, ValueError):
        raise ValueError(f"'{cell[:80]}' is not a CSS selector") from None
    return cell


def _flag(values: Mapping[str, str], column: str, default: bool) -> bool:
    word = values[column].casefold()
    if word and word not in _YES and word not in _NO:
        raise ValueError(f"{column} is '{values[column][:80]}'; write yes or no")
    return word in _YES if word else default
