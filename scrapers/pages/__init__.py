"""Reading the postings out of a career page that follows no known format."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from scrapers.pages import absence, words
from scrapers.pages.cards import Card
from scrapers.pages.evidence import Context
from scrapers.pages.identity import with_steady_keys
from scrapers.pages.inline import inline_cards, unlinked_neighbours
from scrapers.pages.links import read_outline
from scrapers.pages.lists import linked_cards, selected_cards
from scrapers.pages.markup import Page, selector_of
from scrapers.pages.paging import continuation, states_more
from scrapers.pages.structured import declared_postings
from scrapers.postings.posting import Posting, url_key

_NOT_CONTENT = ["script", "style", "svg", "template", "select", "textarea"]


@dataclass(frozen=True, slots=True)
class Listing:
    postings: list[Posting] = field(default_factory=list)
    how: str = "none"  # or "selector", "json-ld", "links", "text"
    next_url: str | None = None
    more: bool = False  # the list goes on behind a control that only a script can work
    more_selector: str | None = None  # that control, if there is one
    may_scroll: bool = False  # only a browser can tell whether scrolling brings more
    only_invites: bool = False  # it has no job but the likes of "General application"
    broken: bool = False  # it has no real job, and shows an error message
    # The rest explain a page with no postings.
    needs_scripts: bool = False
    says_empty: bool = False
    challenge: bool = False
    listing_url: str | None = None  # where the list is, if this page has none or only a taste of it


def read_page(html: str, url: str, selector: str | None = None) -> Listing:
    """What a page lists. With a `selector`, each match is a posting and nothing else is."""
    page = Page(html, url)
    declared = [] if selector else declared_postings(page)
    scripts = [
        (node.attributes.get("type") or "", node.attributes.get("src") or "", node.text())
        for node in page.tree.css("script")
    ]
    page.tree.strip_tags(_NOT_CONTENT)
    cards = selected_cards(page, selector) if selector else _job_cards(page)
    shown = _unique([card.posting(url) for card in cards])
    postings = with_steady_keys(_combine(declared, shown, url), url)
    # A standing invitation is often the only part of the list that needs no script.
    only_invites = not selector and all(words.INVITATION.search(p.title.lower()) for p in postings)
    if not postings or (
        only_invites and absence.awaits_list(page, absence.survey_scripts(scripts))
    ):
        return _explain(page, html, absence.survey_scripts(scripts))
    if selector:
        how = "selector"
    elif len(declared) >= len(postings):
        how = "json-ld"
    else:
        how = "links" if any(card.url for card in cards) else "text"
    next_url, control = continuation(page, cards)
    if next_url:
        return Listing(postings, how, next_url)
    if control:
        return Listing(postings, how, more=True, more_selector=selector_of(control))
    whole = None if selector else absence.listing_link(page, beside=len(postings))
    whole = whole or (absence.framed_list(page) if only_invites else None)
    return Listing(
        postings,
        how,
        more=states_more(page, len(postings)),
        may_scroll=not whole and len(postings) > 2 and absence.loads_on_scroll(html, scripts),
        only_invites=only_invites,
        broken=only_invites and absence.reports_error(absence.visible_text(page)),
        listing_url=whole,
    )


def _job_cards(page: Page) -> list[Card]:
    outline = read_outline(page)
    context = Context.of(page, outline)
    linked = linked_cards(outline, context)
    if len(linked) > 1 or any(words.names_role(card.title.lower()) for card in linked):
        return linked + unlinked_neighbours(page, linked)
    return inline_cards(page, outline, context) or linked


def _unique(postings: list[Posting]) -> list[Posting]:
    found: dict[str, Posting] = {}
    for posting in postings:
        found.setdefault(posting.key, posting)
    return list(found.values())


def _combine(declared: list[Posting], shown: list[Posting], url: str) -> list[Posting]:
    """JSON-LD has the better fields, but may cover only some of the jobs, or lack addresses."""
    if not declared:
        return shown
    here = url_key(url)
    by_key = {posting.key: posting for posting in shown}
    keys = {posting.key for posting in declared}
    by_title: dict[str, deque[Posting]] = defaultdict(deque)
    for posting in shown:
        if posting.key not in keys:
            by_title[posting.title.casefold()].append(posting)
    combined = []
    for posting in declared:
        own_address = url_key(posting.url) != here
        twin = by_key.pop(posting.key, None)
        if not twin and (namesakes := by_title[posting.title.casefold()]):
            twin = by_key.pop(namesakes.popleft().key)
        if twin:
            location, department = posting.location or twin.location, posting.department
            posting = replace(posting, location=location, department=department or twin.department)
            posting = posting if own_address else replace(posting, key=twin.key, url=twin.url)
        elif not own_address and len(declared) > 1 and any(p.url != url for p in shown[:1]):
            continue  # written once and forgotten, while the list of links moved on
        elif not own_address and len(declared) == 1 and _is_slogan(posting.title, bool(shown)):
            continue
        combined.append(posting)
    return _unique([*combined, *by_key.values()])


def _is_slogan(title: str, beside_list: bool) -> bool:
    """Some sites declare their careers page itself as a posting."""
    title = title.lower()
    invites = words.CAREER.search(title) or words.OPENINGS.search(title) or title.endswith("!")
    return not words.names_role(title) and (beside_list or bool(invites))


def _explain(page: Page, html: str, scripts: absence.Scripts) -> Listing:
    page.tree.strip_tags(["noscript"])
    text = absence.visible_text(page)
    if absence.is_challenge(page, html, text):
        return Listing(challenge=True)
    says_empty = absence.says_empty(page, text)
    if frame := absence.framed_list(page):
        return Listing(says_empty=says_empty, listing_url=frame)
    link = absence.listing_link(page)
    explained = says_empty or bool(link)
    needs_scripts = absence.needs_scripts(page, html, text, scripts, explained)
    return Listing(
        needs_scripts=needs_scripts,
        says_empty=says_empty,
        broken=not says_empty and absence.reports_error(text),
        listing_url=link or absence.framed_page(page),
    )
