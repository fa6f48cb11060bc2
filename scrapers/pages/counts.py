"""Reads how many jobs, and how many pages of them, a page says that its list has."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from selectolax.lexbor import LexborNode

from scrapers.pages import words
from scrapers.pages.cards import Card
from scrapers.pages.links import Address
from scrapers.pages.markup import Document, Element, selector_of, short_text
from scrapers.pages.pager import PAGE_NUMBER
from scrapers.pages.paging import belongs_to_list

_MAX_LINE = 70
_NEAR_LINES = 20
_YEARS = range(2000, 2050)  # as in "2027 graduate jobs"
_MAX_OPTIONS = 2000
_NUMBER = r"(?<![\d.,])(\d{1,3}(?:[,. ]\d{3})|\d{1,6})(?!\d)"
_SPAN = re.compile(
    r"(?<!\d)(?:(\d{1,5})\s{0,9}(?:[-–‑—]|to|bis|à|a)\s{0,9})?(\d{1,5})\s{1,9}(?:[a-z]{4,12}\s)?"
    rf"(?:(?:out )?of|/|von|sur|de|di|van|av|z|из)\s{{1,9}}(?:about |insgesamt )?{_NUMBER}"
)
_TOTAL_FIRST = re.compile(rf"{_NUMBER}\s?件中\s?(?:(\d{{1,5}})\s?[-~〜～]\s?)?(\d{{1,5}})")
_PAGE_OF = re.compile(
    r"\b(?:page|seite|p[aá]gina|strona)\s(\d{1,4})\s(?:of|von|sur|de|di|van|z|/)\s(\d{1,5})"
)
_COUNTED = rf"(?:{words.JOBS.pattern}|results|ergebnisse|treffer|résultats|resultados)"
_TOTAL = re.compile(
    rf"\n(?:(?:showing|found|we found|we have|there are|currently|all|alle)\s){{0,2}}{_NUMBER}\s"
    rf"(?:(?:open|offene|current|aktuelle|available|matching|job)\s)?{_COUNTED}"
    r"(?:\s(?:found|available|matched|open|gefunden|verfügbar))?[.!:]?(?=\n)"
    rf"|\n(?:(?:all|alle|open|offene|current)\s){{0,2}}{words.JOBS.pattern}\s?\(\s?(\d{{1,6}})\s?\)(?=\n)"
)
# A count in other words. It is heeded only above the list, and only as a sign that there is more.
_LOOSE_TOTAL = re.compile(
    rf"\n(?:(?:found|showing|we (?:have|found)|there are|wir haben|es gibt)\s)?{_NUMBER}\s"
    rf"(?:(?!new|neue)[^\W\d]+ )?(?:{_COUNTED}|job\(s\))(?=\n| (?:in|at|for|across|bei|für|found"
    r"|match\w*|available|gefunden|d['’]emploi|correspond\w*|trouvée?s|encontrad[oa]s)\b)"
    rf"|\n(?:(?:total|search) )?{_COUNTED}(?: found)?(?::\s| ?\(){_NUMBER}\)?(?=\n)"
    rf"|\n(?:共有?|全|총)\s?{_NUMBER}\s?[件筆条个個건]"
)
_PAGE_COUNT_NAMES = (
    *("data-total-pages", "data-totalpages", "data-page-count", "data-pagecount", "data-pages"),
    *("data-max-pages", "data-max-page", "data-max-num-pages", "data-num-pages", "data-last-page"),
)
_CURRENT_PAGE_NAMES = ("data-current-page", "data-currentpage", "data-page", "data-paged")
_NAMES_PAGES = re.compile(r"pag(?:e|in)|seite|^pg?$")
_NAMES_SIZE = re.compile(r"per.?page|size|limit")


@dataclass(frozen=True, slots=True)
class StatedCount:
    total: int | None = None
    is_beyond_page: bool = False  # some of `total` come after the jobs of this page
    has_later_page: bool = False


def stated_count(page: Document, cards: list[Card], shown: int) -> StatedCount:
    """What the page's text, such as "1-10 of 42" or "42 jobs", and its attributes state."""
    in_cards = {part.lower for card in cards for part in card.fields}
    # A count is short, but may be split over several elements.
    lines = page.text("\n").split("\n")
    kept = [line for line in lines if len(line) < _MAX_LINE and line not in in_cards]
    text = "\n".join(["", *kept, ""])
    page_of = _PAGE_OF.search(text)
    later = int(page_of[1]) < int(page_of[2]) if page_of else _has_later_page(page, cards)
    text = _PAGE_OF.sub("", text)
    spans = [match.groups() for match in _SPAN.finditer(text) if match[1] or _counts(text, match)]
    spans += [(first, last, total) for total, first, last in _TOTAL_FIRST.findall(text)]
    for first, last, total in spans:
        if int(last) - int(first or 1) + 1 == shown and int(last) <= _number(total):
            beyond = int(last) < _number(total) and (bool(first) or _is_first_page(page))
            return StatedCount(_number(total), beyond, later)
    totals = [_number(one or other) for one, other in _TOTAL.findall(text)]
    # Several counts are those of teams or filters.
    if shown in totals or (sum(totals) == shown and not later):
        return StatedCount(shown, False, later)
    totals = totals or _loose_totals(lines, cards, shown)
    if max(totals, default=0) < shown:
        return StatedCount(None, False, later)
    return StatedCount(max(totals), _is_first_page(page) and not page_of, later)


def _loose_totals(lines: list[str], cards: list[Card], shown: int) -> list[int]:
    """The counts just above the list, unless one of them is of what it shows."""
    first = {part.lower for card in cards[:1] for part in card.fields if card.title in part.text}
    start = next((at for at, line in enumerate(lines) if line in first), 0)
    above = [line for line in lines[max(0, start - _NEAR_LINES) : start] if len(line) < _MAX_LINE]
    found = _LOOSE_TOTAL.findall("\n".join(["", *above, ""]))
    totals = [_number("".join(groups)) for groups in found]
    return [] if shown in totals else [total for total in totals if total not in _YEARS]


def _counts(text: str, match: re.Match[str]) -> bool:
    """Whether "3 of 9" is about jobs, and not about slides, stars or the steps of a form."""
    around = text[max(0, match.start() - 20) : match.end() + 30]
    return bool(re.search(rf"{_COUNTED}|showing|displaying|angezeigt", around))


def _number(text: str) -> int:
    return int(re.sub(r"\D", "", text))


def _is_first_page(page: Document) -> bool:
    """Whether this can't be the last of several pages, which shows fewer jobs than the total."""
    here = Address.of(page.url)
    paged = here.query or PAGE_NUMBER.search(here.rest) or re.search(r"/\d{1,3}$", here.path)
    return not paged


def _has_later_page(page: Document, cards: list[Card]) -> bool:
    """Whether an attribute such as `data-total-pages` counts more pages than the current one."""
    in_address = PAGE_NUMBER.search(Address.of(page.url).rest)
    for node in page.tree.css(", ".join(f"[{name}]" for name in _PAGE_COUNT_NAMES))[:20]:
        if belongs_to_list(page.element(node), cards):
            current = _attribute_number(node, _CURRENT_PAGE_NAMES)
            current = max(current, int(in_address[1]) if in_address else 1)
            if _attribute_number(node, _PAGE_COUNT_NAMES) > current:
                return True
    return False


def last_page(page: Document, cards: list[Card], next_url: str | None) -> int:
    """The highest page number in "Page 1 of 9", in an attribute, or on a link of the pager."""
    stated = _PAGE_OF.search(page.text("\n"))
    counted = page.tree.css(", ".join(f"[{name}]" for name in _PAGE_COUNT_NAMES))[:20]
    numbered = [(_attribute_number(node, _PAGE_COUNT_NAMES), node) for node in counted]
    for node in page.tree.css("a[href]") if next_url else ():
        label = short_text(node, 4)
        if re.fullmatch("[0-9]{1,4}", label) and next_url:
            url = page.resolve(node.attributes["href"]) or ""
            if _differs_in_one_number(url, next_url):
                numbered.append((int(label), node))
    numbered.sort(key=lambda pair: -pair[0])
    own = (number for number, node in numbered[:20] if belongs_to_list(page.element(node), cards))
    return max(next(own, 0), int(stated[2]) if stated else 0)


def _differs_in_one_number(url: str, other: str) -> bool:
    """True of two pages of a list, and not of the next page and a link that sets the page size."""
    parts, others = (re.split("([0-9]+)", each) for each in (url, other))
    if parts[::2] != others[::2]:
        return False
    return sum(one != two for one, two in zip(parts, others, strict=True)) <= 1


def _attribute_number(node: LexborNode, names: tuple[str, ...]) -> int:
    values = (node.attributes.get(name) or "" for name in names)
    return next((int(value) for value in values if re.fullmatch(r"[0-9]{1,6}", value)), 0)


@dataclass(frozen=True, slots=True)
class PageMenu:
    """A drop-down list of page numbers that has a page after the current one."""

    holder: Element
    next_url: str | None
    next_option: str  # the CSS selector of that page's option, for a browser to choose


def page_menu(page: Document) -> PageMenu | None:
    for node in page.tree.css("select"):
        options = node.css("option")[:_MAX_OPTIONS]
        labels = [re.search(r"[0-9]{1,5}", short_text(option, 2)) for option in options]
        numbers = [int(label[0]) if label else 0 for label in labels]
        if len(options) < 2 or numbers != list(range(1, len(options) + 1)):
            continue
        menu = page.element(node)
        if not menu.parent or not _turns_pages(menu, options[1]):
            continue
        in_address = PAGE_NUMBER.search(Address.of(page.url).rest)
        marked = (n for n, option in enumerate(options, 1) if "selected" in option.attributes)
        current = next(marked, int(in_address[1]) if in_address else 1)
        if current < len(options):
            option = options[current]
            selector = selector_of(page.element(option))
            return PageMenu(menu.parent, _option_url(page, menu, option), selector)
    return None


def _turns_pages(menu: Element, option: LexborNode) -> bool:
    own = [menu.get("name").lower(), menu.hint, menu.get("aria-label").lower()]
    said = [menu.get("onchange").lower(), (option.html or "").lower()[:300]]
    around = [menu.parent.hint, short_text(menu.parent.node, 3).lower()] if menu.parent else []
    named = any(_NAMES_PAGES.search(text) for text in own + said + around)
    return named and not _NAMES_SIZE.search(" ".join(own))


def _option_url(page: Document, menu: Element, option: LexborNode) -> str | None:
    """The option's own address, or the one that its form would ask for."""
    value = option.attributes.get("value") or short_text(option, 2)
    if "/" in value or "?" in value:
        return page.resolve(value)
    form = next((outer for outer in menu.ancestry(12) if outer.tag == "form"), None)
    if not (name := menu.get("name")) or not form or form.get("method").lower() == "post":
        return None
    parts = urlsplit(page.resolve(form.get("action")) or page.url)
    query = dict(parse_qsl(urlsplit(page.url).query)) | {name: value}
    return parts._replace(query=urlencode(query), fragment="").geturl()
