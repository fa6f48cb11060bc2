"""Recognises one job's own page, whose other jobs are related ones and not the company's list."""

import re
from dataclasses import replace
from itertools import islice

from scrapers.pages import words
from scrapers.pages.card_bounds import read_cards
from scrapers.pages.cards import MAX_TITLE, Card
from scrapers.pages.links import Address, Candidate, Outline
from scrapers.pages.markup import Document, Element, short_text
from scrapers.pages.merging import merge
from scrapers.pages.wording import is_other_page, is_sentence
from scrapers.posting import Posting, clean_text, url_key

_MAX_HEADINGS = 8
_MAX_SECTIONS = 200
_TITLE_PARTS = re.compile(r" [-–—|·] ")


def own_posting(
    page: Document, outline: Outline, declared: list[Posting], cards: list[Card]
) -> list[Posting] | None:
    """The posting on a job's own page: `[]` if its title is unsure, None for any other page.

    The address must name one item, by an id or by the title's words. A page at `/careers` that
    describes a single job is a list of one.
    """
    here = Address.of(page.url)
    links = [Address.of(card.url) for card in cards if card.url and not card.shares_url]
    below = sum(link.host == here.host and link.path.startswith(f"{here.path}/") for link in links)
    if below > 1 or (here.is_search and not here.has_long_id):
        return None
    own = [posting for posting in declared if url_key(posting.url) == url_key(page.url)]
    own = own or [posting for posting in declared if _words(posting.title) <= _words(page.title)]
    is_numbered = here.path.rpartition("/")[2].isdecimal()
    if len(own) == 1 and (is_numbered or _names_item(here, own[0].title)):
        # A page's only card, such as its "Apply" link, gives the job its address and key.
        return merge(own, cards, page.url, details=[])[:1] if len(cards) == 1 else own
    if len(declared) > 1:
        return None
    if (heading := _headline(page, outline, here)) and _reads_like_advert(page, heading):
        title = clean_text(short_text(heading.node))
        matches = read_cards([Candidate(heading, ())], {})
        return [replace(card.posting(page.url), title=title) for _, card in matches]
    if _is_among_its_like(page, here, links):
        return []
    siblings = sum(link.family == here.family and link.has_long_id for link in links)
    in_job_folder = words.JOB.search(here.path.rpartition("/")[0])
    return [] if here.has_long_id and in_job_folder and 2 * siblings > len(links) else None


def _is_among_its_like(page: Document, here: Address, links: list[Address]) -> bool:
    """Whether the page's title and address name one job, in the folder of those it links to."""
    folder, _, name = here.path.rpartition("/")
    beside = sum(
        link.host == here.host and link.path.rpartition("/")[0] == folder for link in links
    )
    title = _TITLE_PARTS.split(page.title[:MAX_TITLE])[0]
    said = f"{name} {title.lower()}"
    if (
        not folder
        or 2 * beside <= len(links)
        or words.JOB.search(said)
        or words.CAREER.search(said)
    ):
        return False
    is_job = words.names_role(title.lower()) or _has_ad_sections(page)
    return is_job and not is_other_page(title) and _names_item(here, title)


def _words(text: str) -> set[str]:
    return {word for word in words.WORD.findall(clean_text(text).lower()) if len(word) > 1}


def _names_item(here: Address, title: str) -> bool:
    title_words, in_address = _words(title), _words(" ".join(here.path.split("/")[-2:]))
    shared = {word for word in title_words & in_address if not words.JOB.search(word)}
    numbered = here.has_long_id or re.search(r"(?:id|job)=\d", here.query.lower())
    return bool(numbered) or (bool(shared) and 2 * len(shared) >= min(len(title_words), 4))


def _headline(page: Document, outline: Outline, here: Address) -> Element | None:
    """The heading that names a role, and that the page's title or address repeats."""
    named = _words(page.title) | _words(here.path)
    headings = page.tree.css("h1") + page.tree.css("h2")
    for node in headings[:_MAX_HEADINGS]:
        text = short_text(node)[: MAX_TITLE + 1]
        lower = text.lower()
        if not words.names_role(lower) or is_sentence(lower) or is_other_page(text):
            continue
        if words.JOBS.search(lower) or words.ADDRESSES_READER.search(lower):
            continue
        in_title = _words(text)
        repeated = 4 * len(in_title & named) >= 3 * len(in_title)
        repeated = repeated or (node.tag == "h1" and here.has_long_id and here.is_about_jobs)
        is_link = any(outer.tag == "a" for outer in page.element(node).ancestry(4))
        in_menu = node.tag != "h1" and node.mem_id in outline.chrome
        if repeated and not (is_link or in_menu) and _names_item(here, text):
            return page.element(node)
    return None


def _reads_like_advert(page: Document, heading: Element) -> bool:
    if words.GENDERS.search(short_text(heading.node).lower()):
        return True
    added = set(words.WORD.findall(Address.of(page.url).path.rpartition("/")[0]))
    if not added.isdisjoint(words.EDITORIAL):
        return False
    can_apply = bool(words.APPLY.search(page.text()))
    return _has_ad_sections(page) + can_apply + Address.of(page.url).is_about_jobs >= 2


def _has_ad_sections(page: Document) -> bool:
    labels = islice(page.tree.css(":is(h2, h3, h4, h5, strong, b)"), _MAX_SECTIONS)
    return any(words.JOB_AD_SECTION.match(short_text(node, 6).lower()) for node in labels)
