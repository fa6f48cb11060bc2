"""Judges from a page's scripts and empty elements whether a browser would see more jobs."""

import re
from dataclasses import dataclass

from scrapers.pages import words
from scrapers.pages.markup import Document, hint_of, short_text

_SHELL_CHARACTERS = 150
_MAX_CODE = 100_000
TRACKER = re.compile(
    r"googletag|google-analytics|gtag|gtm\.|datalayer|fbq\(|facebook\.net|hotjar|matomo|_paq|piwik"
    r"|plausible|analytics|cookie|consent|onetrust|usercentrics|captcha|cloudflare|/cdn-cgi/|emoji"
    r"|clarity\.ms|hs-scripts|intercom|jquery[\w.-]*\.js|bootstrap|modernizr|polyfill|fontawesome"
)
_LOADS = re.compile(
    r"fetch\(|xmlhttprequest|\$\.(?:ajax|get|post)|\.load\(|axios|innerhtml|insertadjacent|\.html\("
    r"|textcontent|\.append(?:child)?\(|document\.write|replacechildren"
    r"|location(?:\.href|\.replace)? ?[=(]"
)
_APPLICATION = re.compile(r"__next|/_next/|__nuxt|/_nuxt/|___gatsby|ng-(?:app|version)|v-for=|wix")
_MOUNT = re.compile(r"(?:^|\s)(?:root|app|--next|--nuxt)(?:\s|$)|loading|spinner|skeleton|results")
_DECORATION = re.compile(r"icon|image|divider|spacer|overlay|backdrop|background|\bbg\b|\bmap\b")
_HOLDERS = ":is(div, ul, ol, tbody, table, section, main)"
WAITING = re.compile(
    r"\bloading\b[\w ]{0,20}(?:\.\.\.|…)|loading (?:\w+ )?(?:jobs|positions|roles|openings)|\{\{"
    r"|(?:enable|activate|requires?|turn on) javascript|javascript (?:is required|aktivieren)"
    r"|(?:wird|werden) geladen|chargement|cargando"
)
_SCROLLS = re.compile(r"""["'.]scroll["'(]|onscroll|intersectionobserver""")
_SENTINEL = re.compile(r"""(?:class|id)=["'][^"'<>]{0,80}(?:sentinel|infinite[-_]?(?:scr|load))""")
_REQUESTS = re.compile(r"fetch\(|xmlhttprequest|\$\.(?:ajax|get|post)|axios")


@dataclass(frozen=True, slots=True)
class _ScriptSurvey:
    present: bool  # but for trackers and common libraries
    writing: bool  # an inline one loads or writes content
    about_jobs: bool


def _survey(page: Document) -> _ScriptSurvey:
    present = writing = about_jobs = False
    for script in page.scripts:
        address, code = script.src, (script.src or script.text[:_MAX_CODE]).lower()
        if "ld+json" in script.kind or not code.strip():
            continue
        names_jobs = bool(words.JOB.search(code.replace("position", "").replace("role", "")))
        if TRACKER.search(code) and not (names_jobs and not address and _LOADS.search(code)):
            continue
        loads = not address and bool(_LOADS.search(code))
        present = present or bool(address) or loads or len(code) > 200
        writing = writing or loads
        # A site's own host often has "jobs" in its name.
        named = bool(words.JOB.search(code.rpartition("/")[2])) if address else names_jobs
        about_jobs = about_jobs or (named and (loads or bool(address)))
    return _ScriptSurvey(present, writing, about_jobs)


def loads_on_scroll(page: Document, html: str) -> bool:
    """Whether an element is named for endless scroll, or a scroll handler asks a server."""
    if page.scripts and ("sentinel" in html or "infinite" in html) and _SENTINEL.search(html):
        return True
    texts = (script.text for script in page.scripts)
    codes = (text[:_MAX_CODE].lower() for text in texts if "croll" in text or "Obs" in text)
    return any(
        _SCROLLS.search(code) and _REQUESTS.search(code) and not TRACKER.search(code)
        for code in codes
    )


def needs_scripts(page: Document, html: str, empty_words: str | None, sends_on: bool) -> bool:
    """Whether a page with no postings may get some from its scripts.

    `sends_on` says that it links to the list. That, or `empty_words`, explains why it has none.
    """
    scripts, text = _survey(page), page.text()
    if not scripts.present:
        is_shell = len(text) < _SHELL_CHARACTERS and bool(page.scripts)
        return is_shell and any(map(_MOUNT.search, _empty_holders(page)))
    empty = _empty_holders(page)
    if _holds_jobs(empty) or (scripts.about_jobs and scripts.writing):
        return True
    if empty_words:
        # "0 jobs" and "No jobs found" are also what a search shows before its first answer.
        searched = re.search(f"{re.escape(empty_words)} (?:were )?(?:found|gefunden)", text)
        return empty_words.startswith("0") or bool(searched and _APPLICATION.search(html))
    if sends_on:
        return False
    headings = (short_text(node, 8).lower() for node in page.tree.css(":is(h1, h2, h3, h4)")[:100])
    return bool(
        len(text) < _SHELL_CHARACTERS
        or scripts.about_jobs
        or scripts.writing
        or any(name.startswith("#") or _MOUNT.search(name) for name in empty)
        or WAITING.search(text)
        or _APPLICATION.search(html)
        or any(map(words.JOBS.search, headings))
    )


def awaits_list(page: Document) -> bool:
    """Whether a script has yet to fill an element that is named for jobs."""
    return _survey(page).present and _holds_jobs(_empty_holders(page))


def _holds_jobs(names: list[str]) -> bool:
    return any(words.JOB.search(name.replace("position-", "")) for name in names)


def _empty_holders(page: Document) -> list[str]:
    """The names of elements that wait to be filled. A `#` leads one that a script can look up."""
    names = [
        node.tag or ""
        for node in page.tree.root.traverse()  # type: ignore[union-attr]
        if node.first_child is None and "-" in (node.tag or "").lstrip("-")
    ]
    names = [f"#{name}" for name in names]
    for node in page.tree.css(f"{_HOLDERS}:not(:has(> * > *))"):
        text = short_text(node, 8).lower()
        if len(text) < 40 and (not text or WAITING.search(text)):
            attributes = node.attributes
            data = " ".join(f"{k} {v}"[:80] for k, v in attributes.items() if k.startswith("data-"))
            mark = "#" if attributes.get("id") or node.tag in ("ul", "tbody") else ""
            names.append(f"{mark} {hint_of(attributes)} {data.lower()}")
    return [name for name in names if not _DECORATION.search(name)]
