"""Reads one job's own page: its schema.org markup, or else its main text.

Sites answer with status 200 for a job that is gone, a login or a cookie notice. So a page counts
only if it names the job, and its text is no such notice.
"""

import re
from dataclasses import replace
from datetime import date

from scrapers.html_parsing import NestedTooDeeply
from scrapers.pages import empty_page, words
from scrapers.pages.markup import Document, short_text
from scrapers.pages.reader import read_page
from scrapers.pages.schema_org import json_ld_postings, microdata_postings
from scrapers.posting import Posting, html_to_text, url_key

SHORTEST_TEXT = 100  # characters, beside the title
_OPENING = 300  # A notice is at the start. Further on, such words are part of an advert.
_LONGEST_NOTICE = 700
_MAX_HEADINGS = 30
_NOT_CONTENT = """:is(script, style, template, noscript, svg, nav, footer, dialog, [hidden],
    [style*="display:none"], [style*="display: none"], [id*="cookie" i], [class*="cookie-" i],
    [id*="consent" i]):not(html, body, main, :has(h1))"""
# Where the templates of Jobvite, JazzHR and Avature have the description.
_BOARD_TEXT = ".jv-job-detail-description, #job-description, .article--details .article__content"
_GONE = re.compile(
    r"no longer (?:available|active|open|accepting|exists?|online|posted|being)|not found"
    r"|(?<!until the )(?<!until this )\b(?:job|position|posting|vacancy|role|opening|listing|ad)"
    r" (?:has |is |was )(?:now |already )?(?:been )?(?:filled|expired|closed|removed|unavailable)"
    r"|applications (?:are|have) (?:now )?closed|does(?: not|n['’]t) exist|could(?: not|n['’]t) "
    r"(?:be found|find)|nicht mehr (?:verfügbar|aktiv|online|aktuell|ausgeschrieben|vakant)|nicht "
    r"gefunden|(?:bereits|schon|inzwischen) (?:besetzt|vergeben)|n['’]est plus (?:disponible|en "
    r"ligne)|a (?:été pourvue?|expiré)|ya no está disponible|non è più disponibile|niet meer "
    r"beschikbaar|não está mais disponível|jest nieaktualn"
)
_WALL = re.compile(
    r"(?:log|sign) ?in (?:is required|required|to (?:view|see|continue|access|read|your))"
    r"|(?:please|must|need to) (?:be )?(?:log|sign)(?:g?ed)? ?in|access denied|session (?:has )?"
    r"expired|melden sie sich an|anmeldung erforderlich|connectez-vous|inicia sesión"
    r"|(?:enable|requires?|turn on) javascript|javascript (?:is|must be) |(?:we use|uses) cookies"
    r"|verwende[nt] cookies"
)


class NoJobPage(ValueError):
    """The page does not describe the job. The message completes "the page ..."."""


class Challenge(NoJobPage):
    """A bot check stands in for the page."""


class NoText(NoJobPage):
    """The page shows too little, as one does whose scripts have yet to run."""


def declared_job(html: str, url: str, entry: Posting) -> Posting | None:
    """The JobPosting that the page declares for the list's `entry`, if any."""
    page = _document(html, url)
    # The list still has the job, whatever its `validThrough` says.
    declared = json_ld_postings(page, date(1970, 1, 2)) + microdata_postings(page, date(1970, 1, 2))
    named = [job for job in declared if _is_same_title(job.title, entry.title)]
    # Beside the job, or in its place, a page may declare similar ones.
    here = {url_key(url), url_key(entry.url)}
    own = [job for job in named if url_key(job.url) in here or job.title == entry.title]
    if len({job.title for job in own}) > 1:
        own = [job for job in own if job.title == entry.title]
    return max(own, key=lambda job: len(job.description or ""), default=None)


def with_main_text(html: str, url: str, job: Posting) -> Posting:
    """`job` with the page's main text as its description. Raises NoJobPage."""
    page = _document(html, url)
    for node in reversed(page.tree.css(_NOT_CONTENT)):  # Inner ones first: a removed one is freed.
        node.decompose()
    if empty_page.is_challenge(page, html):
        raise Challenge("is a bot challenge")
    headings = [short_text(node) for node in page.tree.css("h1, h2, h3")[:_MAX_HEADINGS]]
    shown = page.text()
    _refuse_notice(" ".join([page.title, *headings[:2]]), is_short=False)
    _refuse_notice(shown, is_short=len(shown) <= _LONGEST_NOTICE)
    text = _main_text(page)
    _refuse_notice(text, is_short=len(text) <= _LONGEST_NOTICE)
    if len(text) <= _LONGEST_NOTICE and page.tree.css_first("input[type=password]"):
        raise NoJobPage("asks for a login")
    if len(text.replace(job.title, "")) < SHORTEST_TEXT:
        raise NoText("has no description")
    headlines = [page.title, *(short_text(node) for node in page.tree.css("h1")[:2])]
    if not any(_names(headline, job.title) for headline in headlines):
        if not any(_names(heading, job.title) for heading in headings):
            raise NoText("does not name the job")
        listing = read_page(html, url)
        is_list = len(listing.postings) > 1 and not listing.single_job
        if is_list and any(_is_same_title(one.title, job.title) for one in listing.postings):
            raise NoJobPage("is a list of jobs")
    return replace(job, description=text)


def says_gone(description: str) -> bool:
    """Whether a declared description is only a notice that the job is gone."""
    return len(description) <= _OPENING and bool(_GONE.search(description.lower()))


def _document(html: str, url: str) -> Document:
    try:
        return Document(html, url)
    except NestedTooDeeply as error:
        raise NoJobPage(f"can't be read: {error}") from None


def _main_text(page: Document) -> str:
    if parts := page.tree.css(_BOARD_TEXT):
        return "\n".join(html_to_text(part.html) for part in parts[:_MAX_HEADINGS])
    import trafilatura

    found = trafilatura.extract(page.tree.html, include_comments=False, favor_recall=True)
    return html_to_text((found or "").replace("<", "&#60;"))


def _refuse_notice(text: str, *, is_short: bool) -> None:
    text = text.lower() if is_short else text[:_OPENING].lower()
    if said := _GONE.search(text):
        raise NoJobPage(f'says that the job is gone ("{said[0]}")')
    if is_short and (said := _WALL.search(text)):
        raise NoText(f'shows a notice in place of the job ("{said[0].strip()}")')
    if is_short and empty_page.reports_error(text):
        raise NoText("shows an error message")


def _title_words(title: str) -> set[str]:
    found = set(words.WORD.findall(title[:500].casefold()))
    return {word for word in found if len(word) > 1} or {title.casefold()}


def _names(headline: str, title: str) -> bool:
    """Whether a headline has the title's words. A list may add the place to a title."""
    wanted = _title_words(re.split(r" [-–—|] | ?[(,]", title)[0] or title)
    return title.casefold() in headline.casefold() or wanted <= _title_words(headline)


def _is_same_title(one: str, other: str) -> bool:
    return _names(one, other) or _names(other, one)
