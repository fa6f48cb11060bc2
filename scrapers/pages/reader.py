"""Reading the postings out of a career page that follows no known format."""

from collections import defaultdict, deque
from dataclasses import replace

from scrapers.html_parsing import NestedTooDeeply
from scrapers.pages import empty_page, words
from scrapers.pages.cards import Card
from scrapers.pages.identity import with_steady_keys
from scrapers.pages.inline import inline_cards, unlinked_neighbours
from scrapers.pages.links import read_outline
from scrapers.pages.listing import JobEvidence, JobSign, Listing, MoreSign
from scrapers.pages.lists import linked_cards, selected_cards
from scrapers.pages.markup import Document, selector_of
from scrapers.pages.paging import continuation, states_more
from scrapers.pages.scoring import PageContext
from scrapers.pages.structured import declared_postings
from scrapers.postings.posting import Posting, url_key

_NOT_CONTENT = ["script", "style", "svg", "template", "select", "textarea"]


def read_page(html: str, url: str, selector: str | None = None) -> Listing:
    """What a page lists. With a `selector`, each match is a posting and nothing else is."""
    try:
        page = Document(html, url)
    except NestedTooDeeply as error:
        return Listing(unreadable=str(error))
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
        only_invites and empty_page.awaits_list(page, empty_page.survey_scripts(scripts))
    ):
        return _explain(page, html, empty_page.survey_scripts(scripts))
    if selector:
        how = "selector"
    elif len(declared) >= len(postings):
        how = "json-ld"
    else:
        how = "links" if any(card.url for card in cards) else "text"
    evidence = _evidence(how, postings)
    next_url, control = continuation(page, cards)
    if next_url:
        return Listing(postings, how, evidence, more_signs=(MoreSign.NEXT_LINK,), next_url=next_url)
    if control:
        return Listing(
            postings,
            how,
            evidence,
            more_signs=(MoreSign.MORE_BUTTON,),
            more=True,
            more_selector=selector_of(control),
        )
    whole = None if selector else empty_page.listing_link(page, beside=len(postings))
    whole = whole or (empty_page.framed_list(page) if only_invites else None)
    more = states_more(page, len(postings))
    signs = {MoreSign.STATED_TOTAL: more, MoreSign.FULL_LIST_LINK: bool(whole)}
    return Listing(
        postings,
        how,
        evidence,
        more_signs=tuple(sign for sign, seen in signs.items() if seen),
        more=more,
        may_scroll=not whole and len(postings) > 2 and empty_page.loads_on_scroll(html, scripts),
        only_open_application=only_invites,
        broken=only_invites and empty_page.reports_error(empty_page.visible_text(page)),
        listing_url=whole,
    )


def _evidence(how: str, postings: list[Posting]) -> JobEvidence:
    roles = sum(words.names_role(posting.title.lower()) for posting in postings)
    signs = {
        JobSign.SELECTOR: how == "selector",
        JobSign.JOB_POSTING: how == "json-ld",
        JobSign.ROLE_TITLES: 2 * roles >= len(postings),
    }
    seen = tuple(sign for sign, present in signs.items() if present)
    return JobEvidence(seen, strong=bool(seen))


def _job_cards(page: Document) -> list[Card]:
    outline = read_outline(page)
    context = PageContext.of(page, outline)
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


def _explain(page: Document, html: str, scripts: empty_page.Scripts) -> Listing:
    page.tree.strip_tags(["noscript"])
    text = empty_page.visible_text(page)
    if empty_page.is_challenge(page, html, text):
        return Listing(challenge=True)
    says_empty = empty_page.says_empty(page, text)
    if frame := empty_page.framed_list(page):
        return Listing(empty_words=says_empty, listing_url=frame)
    link = empty_page.listing_link(page)
    explained = bool(says_empty or link)
    needs_scripts = empty_page.needs_scripts(page, html, text, scripts, explained)
    return Listing(
        needs_scripts=needs_scripts,
        empty_words=says_empty,
        broken=not says_empty and empty_page.reports_error(text),
        listing_url=link or empty_page.framed_page(page),
    )
