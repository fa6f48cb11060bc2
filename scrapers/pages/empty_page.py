"""Recognises why a page has no postings: a bot check, an error, or its own "no openings"."""

import re
from itertools import islice

from scrapers.pages import words
from scrapers.pages.control_words import NO_JOBS
from scrapers.pages.links import Address
from scrapers.pages.markup import Document
from scrapers.pages.scripts import WAITING

_INTERSTITIAL_WORDS = 300
_CHALLENGE_MARKUP = re.compile(
    r"""id=["']?(?:challenge-(?:form|running|stage|error)|cf-(?:challenge|please-wait)|px-captcha)"""
    r"|_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|_Incapsula_Resource\?(?!SWJ)"
    r"|sec-if-cpt|anubis_challenge|/\.well-known/sgcaptcha|gokuProps|check\.ddos-guard"
)
_CHALLENGE_TEXT = re.compile(
    r"just a moment\.\.\.|attention required!|checking (?:your browser|if the site)|are you a "
    r"(?:ro)?bot|verify(?:ing)? (?:that )?you(?: are|['’]re) (?:a )?(?:human|not a)|pardon our "
    r"interruption|human verification|you have been blocked|unusual traffic|security checkpoint"
    r"|access denied.{0,300}reference #|press (?:&|and) hold"
)
_CONDITION = re.compile(r"\b(?:if|when|should|falls|wenn|sollten?|si|als)\b[^.!?]*$")
_FILTERED = re.compile(r"[^.!?]{0,40}\b(?:match|fit|suit|for you|that|criteria|filter|saved)")
# "We are not hiring through agencies" and "no jobs are outsourced" are policies.
_POLICY = re.compile(r" (?:through|via|(?:are|were) (?!posted|listed|advert|publish|offer)\w+ed)\b")
_QUESTION = re.compile(r"[^.!?]{0,40}\?")
_TROUBLE = re.compile(
    r"something went wrong(?! while submitting)|error (?:has )?occurred|(?:fatal|server|database) "
    r"error|\berror:|(?:could ?n[o'’]t|unable to|failed to) (?:be )?(?:load|connect|fetch|retriev)"
    r"|temporarily unavailable|(?:for|under) maintenance|fehler (?:ist )?aufgetreten|wartungsarbeit"
    r"|nicht geladen werden|erreur (?:est|s['’]est)|(?:producido|ocurrido) un error"
)
_CONDITIONAL = frozenset({"v-if", "v-else", "v-show", "v-cloak", "ng-if", "ng-show", "x-show"})
# On other pages, "no vacancies" may be about rooms and "no roles" about permissions.
_PLAINLY_JOBS = re.compile(r"job|open|stellen|hiring|recruiting|emploi|empleo")
_NEAR = 160  # characters between two statements about the same list
_BOXES = ("div", "ul", "ol", "table", "section", "main")


def reports_error(text: str) -> bool:
    return bool(_TROUBLE.search(text))


def is_cut_off(html: str) -> bool:
    """Whether a document stops midway, as when its server dies. HTML may omit its last two tags."""
    if "</html>" in html[-200:]:
        return False
    lower = html.lower()
    if "<body" not in lower or "</body" in lower or "</html" in lower:
        return False
    return any(len(re.findall(rf"<{tag}[\s>]", lower)) > lower.count(f"</{tag}") for tag in _BOXES)


def is_challenge(page: Document, html: str) -> bool:
    """Whether the page is a bot check. A captcha in a form of an ordinary page is none."""
    text = page.text()
    if text.count(" ") > _INTERSTITIAL_WORDS:
        return False
    said = f"{page.title.lower()} {text}"
    few_links = len(page.tree.css("a[href]")) <= 5 and not words.OPENINGS.search(text)
    return bool(_CHALLENGE_MARKUP.search(html) or (few_links and _CHALLENGE_TEXT.search(said)))


def empty_words(page: Document) -> str | None:
    """The words with which the page says that nothing is open, if it does.

    They don't count when hidden, conditional, or beside an error or a spinner. Words about a
    filter count only if the page's own address sets one.
    """
    if not NO_JOBS.search(page.text()) or not page.tree.body:
        return None
    hidden: set[int] = set()
    shown = []
    for node in page.tree.body.traverse(include_text=True):
        parent = node.parent
        if parent is not None and parent.mem_id in hidden:
            hidden.add(node.mem_id)
        elif node.is_text_node:
            shown.append(node.text_content or "")
        elif node.is_element_node and (
            page.element(node).is_hidden() or not _CONDITIONAL.isdisjoint(node.attributes)
        ):
            hidden.add(node.mem_id)
    text = " ".join(" ".join(shown).lower().split())
    is_search = Address.of(page.url).is_search
    said = (
        match[0]
        for match in islice(NO_JOBS.finditer(text), 20)
        if (page.is_about_jobs or _PLAINLY_JOBS.search(match[0]))
        and not _CONDITION.search(text[max(0, match.start() - 60) : match.start()])
        and not _POLICY.match(text, match.end())
        and not _QUESTION.match(text, match.end())
        and (is_search or not _FILTERED.match(text, match.end()))
        and not _TROUBLE.search(text, max(0, match.start() - _NEAR), match.end() + _NEAR)
    )
    return None if WAITING.search(text) else next(said, None)
