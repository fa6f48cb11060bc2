"""Reads a career page: finds its postings, and what it says about the rest of its list.

The sources, in the order of their use: the catalog's selector; schema.org JobPosting markup
together with the cards that the page shows; and job records in the page's embedded data.
"""

from dataclasses import replace
from datetime import UTC, date, datetime

from scrapers.html_parsing import NestedTooDeeply
from scrapers.pages import empty_page, onward, scripts, words
from scrapers.pages.card_checks import is_hidden
from scrapers.pages.cards import Card
from scrapers.pages.counts import last_page, page_menu, stated_count
from scrapers.pages.embedded import data_has_more, embedded_listing
from scrapers.pages.identity import with_steady_keys
from scrapers.pages.job_cards import job_cards
from scrapers.pages.links import Address, read_outline
from scrapers.pages.list_evidence import (
    card_evidence,
    is_called_selection,
    looks_like_selection,
    names_only,
)
from scrapers.pages.listing import JobEvidence, JobSign, Listing, MoreSign
from scrapers.pages.markup import Document, selector_of
from scrapers.pages.merging import card_postings, merge
from scrapers.pages.paging import belongs_to_list, continuation, link_to_all
from scrapers.pages.schema_org import json_ld_postings, microdata_postings
from scrapers.pages.scoring import PageContext
from scrapers.pages.selector import selected_cards
from scrapers.pages.single_job import own_posting
from scrapers.posting import Posting

_NOT_CONTENT = ["script", "style", "svg", "template", "select", "textarea"]


def read_page(
    html: str, url: str, selector: str | None = None, today: date | None = None
) -> Listing:
    """What a page lists. With a `selector`, each match is a posting and nothing else is."""
    try:
        page = Document(html, url)
    except NestedTooDeeply as error:
        return Listing(unreadable=str(error))
    reader = _PageReader(page, html)
    return reader.selected(selector) if selector else reader.read(today or datetime.now(UTC).date())


class _PageReader:
    """One read of one page. It takes the elements that are not content out of the page's tree."""

    def __init__(self, page: Document, html: str) -> None:
        self._page = page
        self._html = html
        self._here = Address.of(page.url)
        self._menu = page_menu(page)
        page.tree.strip_tags(_NOT_CONTENT)
        self._outline = read_outline(page)
        self._context = PageContext.of(page, self._outline)
        self._links = onward.onward_links(page, self._outline)

    def selected(self, selector: str) -> Listing:
        cards = selected_cards(self._page, selector)
        if not cards:
            return self._without_postings()
        postings = with_steady_keys(card_postings(cards, self._page.url), self._page.url)
        evidence = JobEvidence((JobSign.SELECTOR,), strong=True)
        return self._with_continuation(Listing(postings, "selector", evidence), cards)

    def read(self, today: date) -> Listing:
        page = self._page
        json_ld, microdata = json_ld_postings(page, today), microdata_postings(page, today)
        cards = job_cards(page, self._outline, self._context)
        # Page builders keep old jobs in the markup, hidden behind the words for "no openings".
        if cards and all(map(is_hidden, cards)) and empty_page.empty_words(page):
            cards = []
        own = own_posting(page, self._outline, json_ld or microdata, cards)
        if own is not None:
            return self._single_job(own, "json-ld" if json_ld else "text")
        listing = self._shown(cards, json_ld, microdata)
        if names_only(listing.evidence) and onward.own_list_link(self._links, self._here):
            return self._without_postings()
        if not listing.evidence.strong or listing.only_open_application:
            if embedded := embedded_listing(page, self._links):
                return embedded
            if not listing.postings or self._is_explained_away(listing):
                return self._without_postings()
        listing = self._with_continuation(listing, cards)
        return (
            listing if listing.next_url or listing.more_selector else self._onward(listing, cards)
        )

    def _single_job(self, postings: list[Posting], how: str) -> Listing:
        sign = JobSign.JOB_POSTING if how == "json-ld" else JobSign.ROLE_TITLES
        return Listing(
            with_steady_keys(postings, self._page.url),
            how if postings else "none",
            JobEvidence((sign,), strong=True) if postings else JobEvidence(),
            single_job=True,
            listing_url=self._links[0].url if self._links else None,
        )

    def _shown(self, cards: list[Card], json_ld: list[Posting], micro: list[Posting]) -> Listing:
        """The postings of the page's cards and its schema.org markup."""
        url = self._page.url
        # Microdata marks up the cards themselves, so it adds a job only where cards were missed.
        uses_microdata = not json_ld and len(micro) > len(cards)
        declared = micro if uses_microdata else json_ld
        postings = merge(declared, [] if uses_microdata else cards, url, details=micro)
        if not postings:
            return Listing()
        if len(declared) >= len(postings):
            how = "microdata" if uses_microdata else "json-ld"
        else:
            how = "links" if any(card.url for card in cards) else "text"
        if 2 * len(declared or micro) >= len(postings):
            evidence = JobEvidence((JobSign.JOB_POSTING,), strong=True)
        else:
            total = stated_count(self._page, cards, len(postings)).total
            evidence = card_evidence(cards, self._page.is_about_jobs, total == len(postings))
        only_open = all(words.OPEN_APPLICATION.search(p.title.lower()) for p in postings)
        postings = with_steady_keys(postings, url)
        return Listing(postings, how, evidence, only_open_application=only_open)

    def _is_explained_away(self, listing: Listing) -> bool:
        """Whether the rest of the page says that a weak list is not its list of jobs."""
        if listing.only_open_application:  # It is often the only part that needs no script.
            return scripts.awaits_list(self._page)
        link = onward.list_link(self._links, self._here)
        on_careers = self._page.is_about_jobs
        if link and (link.is_prominent or (link.says_list and link.goes_to_list) or not on_careers):
            return True
        if not on_careers and self._page.language in words.BEST_KNOWN_LANGUAGES:
            return True
        return empty_page.empty_words(self._page) is not None

    def _with_continuation(self, listing: Listing, cards: list[Card]) -> Listing:
        """Adds the stated total, and the way to the list's next page."""
        page, shown = self._page, len(listing.postings)
        count = stated_count(page, cards, shown)
        next_url, control = continuation(page, cards)
        # Beside a way on, a count of what is shown is the page's size and not the total.
        if count.total != shown or not (next_url or count.has_later_page):
            listing = replace(listing, total=count.total)
        listing = replace(listing, last_page=last_page(page, cards, next_url))
        menu = self._menu if self._menu and belongs_to_list(self._menu.holder, cards) else None
        if next_url:
            return replace(listing, next_url=next_url, more_signs=(MoreSign.NEXT_LINK,))
        if menu and menu.next_url:
            return replace(listing, next_url=menu.next_url, more_signs=(MoreSign.PAGE_MENU,))
        signs = {
            MoreSign.MORE_BUTTON: bool(control),
            MoreSign.PAGE_MENU: bool(menu),
            MoreSign.PAGE_COUNT: count.has_later_page,
            MoreSign.STATED_TOTAL: count.is_beyond_page,
        }
        if not any(signs.values()) and count.total is None:
            signs[MoreSign.STATED_TOTAL] = data_has_more(page, listing.postings)
        return replace(
            listing,
            more_signs=tuple(sign for sign in signs if signs[sign]),
            more=any(signs.values()),
            more_selector=selector_of(control) if control else menu.next_option if menu else None,
            may_scroll=not control and shown > 2 and scripts.loads_on_scroll(page, self._html),
        )

    def _onward(self, listing: Listing, cards: list[Card]) -> Listing:
        """Adds the link to the full list. Jobs that are plainly a sample of it are left out."""
        page, shown = self._page, len(listing.postings)
        if listing.only_open_application:
            listing = replace(listing, broken=empty_page.reports_error(page.text()))
            if frame := onward.framed_list(page):
                return replace(listing, listing_url=frame, may_scroll=False)
        if listing.total == shown:
            return listing
        few = shown <= onward.MAX_SELECTION
        called = is_called_selection(cards)
        showcased = called or (few and looks_like_selection(cards))
        is_selection = showcased or (few and not self._page.is_about_jobs)
        is_selection = is_selection or listing.only_open_application or listing.more
        link = onward.full_list_link(self._links, self._here, shown, is_selection)
        if link and not (link.is_prominent or called or not self._page.is_about_jobs):
            link = None
        url = link.url if link else link_to_all(page, cards) if few else None
        signs = {
            MoreSign.FEATURED: called or bool(url and showcased),
            MoreSign.FULL_LIST_LINK: url,
        }
        more_signs = (*listing.more_signs, *(sign for sign in signs if signs[sign]))
        if not url:
            return replace(listing, more_signs=more_signs)
        if showcased:
            return Listing(more_signs=more_signs, listing_url=url)
        return replace(
            listing, more_signs=more_signs, listing_url=url, more=False, may_scroll=False
        )

    def _without_postings(self) -> Listing:
        """Why the page shows no jobs: a bot check, none open, a script to run, or another page."""
        page = self._page
        page.tree.strip_tags(["noscript"])
        if empty_page.is_challenge(page, self._html):
            return Listing(challenge=True)
        said = empty_page.empty_words(page)
        if frame := onward.framed_list(page):
            return Listing(empty_words=said, listing_url=frame)
        link = onward.list_link(self._links, self._here)
        sends_on = bool(link and (link.is_prominent or not self._here.is_about_jobs))
        return Listing(
            needs_scripts=scripts.needs_scripts(page, self._html, said, sends_on),
            empty_words=said,
            broken=not said and empty_page.reports_error(page.text()),
            listing_url=link.url if link else onward.framed_page(page),
        )
