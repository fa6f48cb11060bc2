"""Tells a page's way to its jobs from a passing link to a board, such as "Applicant login"."""

import re

from scrapers.boards.registry import BoardRef, recognise
from scrapers.pages import words
from scrapers.pages.links import read_outline
from scrapers.pages.markup import Document, short_text

_INVITES = re.compile(r"\b(?:board|apply|join|bewerben|postuler)\b")
_FOR_APPLICANTS = re.compile(r"log.?in|sign.?in|anmeld|account|alert|status|privacy|datenschutz")


def offered_boards(html: str, url: str) -> list[BoardRef]:
    """The boards to which the page's content, not its menu or footer, sends readers for jobs."""
    page = Document(html, url)
    chrome = read_outline(page).chrome
    offered = []
    for node in page.tree.css("a[href]"):
        ref = recognise(page.resolve(node.attributes["href"]) or "")
        if ref and node.mem_id not in chrome and _invites(short_text(node, 12).lower()):
            offered.append(ref)
    return list(dict.fromkeys(offered))


def _invites(label: str) -> bool:
    names_jobs = any(pattern.search(label) for pattern in (words.JOB, words.CAREER, _INVITES))
    return names_jobs and not _FOR_APPLICANTS.search(label)
