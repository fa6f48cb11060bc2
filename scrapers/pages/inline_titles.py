"""Finds the texts of a page that may be the titles of jobs with no link."""

from selectolax.lexbor import LexborNode

from scrapers.pages import words
from scrapers.pages.links import Candidate, Outline
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.text_fields import HEADINGS
from scrapers.pages.wording import is_other_page, is_sentence

_MAX_TITLE = 100
_NEVER_TITLES = ("label", "blockquote", "figcaption", "cite")


def role_titles(page: Document, outline: Outline) -> list[Candidate]:
    """The elements whose own text reads like the name of a job."""
    found: dict[int, Candidate] = {}
    headings: tuple[str, ...] = ()
    for node in page.tree.body.traverse(include_text=True) if page.tree.body else ():
        if not node.is_text_node:
            headings = outline.headings.get(node.mem_id, headings)
            continue
        text = (node.text_content or "").strip()
        parent = node.parent if 2 < len(text) <= _MAX_TITLE else None
        if parent is None or parent.mem_id in outline.chrome:
            continue
        if not words.names_role(lower := text.lower()):
            if _announces_jobs(page, parent, lower):
                headings = (*headings[-1:], lower)
        elif could_be_title(text) and (title := _title_element(page.element(parent), text)):
            found.setdefault(id(title), Candidate(title, headings))
    return _without_contents(list(found.values()))


def could_be_title(text: str) -> bool:
    lower = text.lower()
    prose = is_sentence(lower) or words.ADDRESSES_READER.search(lower)
    return not (prose or is_other_page(text) or words.JOB_AD_SECTION.match(lower))


def _announces_jobs(page: Document, node: LexborNode, lower: str) -> bool:
    """Whether plain text, such as "Open roles" or "We are hiring for:", stands for a heading."""
    if not words.OPENINGS.search(lower):
        return False
    is_control = any(outer.tag in ("a", "button") for outer in page.element(node).ancestry(3))
    return not is_control and (lower.endswith(":") or bool(words.ALL_JOBS.fullmatch(lower)))


def _title_element(element: Element, text: str) -> Element | None:
    around = element.ancestry(4)
    if any(outer.tag in _NEVER_TITLES for outer in around):
        return None
    if heading := next((outer for outer in around if outer.tag in HEADINGS), None):
        return heading if could_be_title(short_text(heading.node)[:200]) else None
    return element if is_capitalised(text) and not any(map(_is_advert_bullet, around)) else None


def is_capitalised(text: str) -> bool:
    """Whether a text is written like a name, with at most one long word in lower case."""
    parts = words.WORD.findall(text)
    small = sum(part[0].islower() for part in parts if len(part) > 3)
    return small <= 1 and not text[:1].islower() and not text.endswith(".")


def _is_advert_bullet(element: Element) -> bool:
    """Whether an element is an item of a list under a label such as "Requirements"."""
    label = element.parent.node.prev if element.tag == "li" and element.parent else None
    if label is not None and label.is_empty_text_node:
        label = label.prev
    return label is not None and bool(words.JOB_AD_SECTION.match(short_text(label, 6).lower()))


def _without_contents(titles: list[Candidate]) -> list[Candidate]:
    """Leaves out a table of contents: links within the page that repeat the titles further down."""

    def jumps(title: Candidate) -> bool:
        return any(outer.get("href").startswith("#") for outer in title.element.ancestry(3))

    others = {short_text(title.element.node) for title in titles if not jumps(title)}
    return [t for t in titles if not (jumps(t) and short_text(t.element.node) in others)]
