"""Why a page shows no jobs: a challenge, a script that has yet to run, none open, or elsewhere."""

import re
from dataclasses import dataclass
from itertools import islice

from scrapers.pages import words
from scrapers.pages.links import Address
from scrapers.pages.markup import Document, hint_of, short_text

_MAX_FEATURED = 12
_SHELL_CHARACTERS = 150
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
_TRACKER = re.compile(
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
_WAITING = re.compile(
    r"\bloading\b[\w ]{0,20}(?:\.\.\.|…)|loading (?:\w+ )?(?:jobs|positions|roles|openings)|\{\{"
    r"|(?:enable|activate|requires?|turn on) javascript|javascript (?:is required|aktivieren)"
    r"|(?:wird|werden) geladen|chargement|cargando"
)
_CONDITION = re.compile(r"\b(?:if|when|should|falls|wenn|sollten?|si|als)\b[^.!?]*$")
_FILTERED = re.compile(
    r"[^.!?]{0,40}\b(?:match|fit|suit|for you|that|criteria|filter|saved)|[^.!?]{0,20}\?"
)
_TROUBLE = re.compile(
    r"something went wrong(?! while submitting)|error (?:has )?occurred|(?:fatal|server|database) "
    r"error|\berror:|(?:could ?n[o'’]t|unable to|failed to) (?:be )?(?:load|connect|fetch|retriev)"
    r"|temporarily unavailable|(?:for|under) maintenance|fehler (?:ist )?aufgetreten|wartungsarbeit"
    r"|nicht geladen werden|erreur (?:est|s['’]est)|(?:producido|ocurrido) un error"
)
_NEAR = 160  # characters between two statements about the same list
_SCROLLS = re.compile(r"""["'.]scroll["'(]|onscroll|intersectionobserver""")
_SENTINEL = re.compile(r"""(?:class|id)=["'][^"'<>]{0,80}(?:sentinel|infinite[-_]?(?:scr|load))""")
_REQUESTS = re.compile(r"fetch\(|xmlhttprequest|\$\.(?:ajax|get|post)|axios")
_BOXES = ("div", "ul", "ol", "table", "section", "main")
_NOT_A_LIST = re.compile(r"youtu|vimeo|wistia|/maps|maps\.|player|video|spotify|facebook|doublecl")


@dataclass(frozen=True, slots=True)
class Scripts:
    """What a page's scripts are for, noted before they are taken out of its tree."""

    any: bool = False  # but for trackers and common libraries
    writing: bool = False  # an inline one loads or writes content
    about_jobs: bool = False


def survey_scripts(sources: list[tuple[str, str, str]]) -> Scripts:
    """`sources` has the type, the address and the text of each script."""
    present = writing = about_jobs = False
    for kind, address, text in sources:
        code = (address or text[:100_000]).lower()
        if "ld+json" in kind or not code.strip():
            continue
        names_jobs = bool(words.JOB.search(code.replace("position", "").replace("role", "")))
        if _TRACKER.search(code) and not (names_jobs and not address and _LOADS.search(code)):
            continue
        loads = not address and bool(_LOADS.search(code))
        present = present or bool(address) or loads or len(code) > 200
        writing = writing or loads
        # A site's own host often has "jobs" in its name.
        named = bool(words.JOB.search(code.rpartition("/")[2])) if address else names_jobs
        about_jobs = about_jobs or (named and (loads or bool(address)))
    return Scripts(present, writing, about_jobs)


def visible_text(page: Document) -> str:
    body = page.tree.body
    return " ".join(body.text(separator=" ").lower().split()) if body else ""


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


def loads_on_scroll(html: str, sources: list[tuple[str, str, str]]) -> bool:
    """Whether an element is named for that, or a script watches the scroll and asks a server."""
    if sources and ("sentinel" in html or "infinite" in html) and _SENTINEL.search(html):
        return True
    codes = (text[:100_000].lower() for _, _, text in sources if "croll" in text or "Obs" in text)
    return any(
        _SCROLLS.search(code) and _REQUESTS.search(code) and not _TRACKER.search(code)
        for code in codes
    )


def is_challenge(page: Document, html: str, text: str) -> bool:
    """Whether the page stands in for the real one. A captcha on a form of the real one doesn't."""
    if text.count(" ") > _INTERSTITIAL_WORDS:
        return False
    title = page.tree.css_first("title")
    said = f"{short_text(title).lower() if title else ''} {text}"
    few_links = len(page.tree.css("a[href]")) <= 5 and not words.OPENINGS.search(text)
    return bool(_CHALLENGE_MARKUP.search(html) or (few_links and _CHALLENGE_TEXT.search(said)))


def says_empty(page: Document, text: str) -> str | None:
    """Whether the reader is told that nothing is open. Pages also keep that message hidden."""
    if not words.NO_JOBS.search(text) or not page.tree.body:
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
    said = (
        match[0]
        for match in islice(words.NO_JOBS.finditer(text), 20)
        if not _CONDITION.search(text[max(0, match.start() - 60) : match.start()])
        and not _FILTERED.match(text, match.end())
        and not _TROUBLE.search(text, max(0, match.start() - _NEAR), match.end() + _NEAR)
    )
    return None if _WAITING.search(text) else next(said, None)


_CONDITIONAL = frozenset({"v-if", "v-else", "v-show", "v-cloak", "ng-if", "ng-show", "x-show"})


def needs_scripts(page: Document, html: str, text: str, scripts: Scripts, explained: bool) -> bool:
    """Whether a browser would see more. `explained`: the page says where its jobs are, if any."""
    if not scripts.any:
        return (
            len(text) < _SHELL_CHARACTERS
            and "<script" in html
            and any(map(_MOUNT.search, _empty_holders(page)))
        )
    empty = _empty_holders(page)
    if _holds_jobs(empty) or (scripts.about_jobs and scripts.writing):
        return True
    if explained:
        return False
    return bool(
        len(text) < _SHELL_CHARACTERS
        or scripts.about_jobs
        or scripts.writing
        or any(name.startswith("#") or _MOUNT.search(name) for name in empty)
        or _WAITING.search(text)
        or _APPLICATION.search(html)
    )


def awaits_list(page: Document, scripts: Scripts) -> bool:
    """Whether a script has yet to fill an element that is named for jobs."""
    return scripts.any and _holds_jobs(_empty_holders(page))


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
        if len(text) < 40 and (not text or _WAITING.search(text)):
            attributes = node.attributes
            data = " ".join(f"{k} {v}"[:80] for k, v in attributes.items() if k.startswith("data-"))
            mark = "#" if attributes.get("id") or node.tag in ("ul", "tbody") else ""
            names.append(f"{mark} {hint_of(attributes)} {data.lower()}")
    return [name for name in names if not _DECORATION.search(name)]


def framed_page(page: Document) -> str | None:
    """The address of a frame that may hold the list."""
    for node in page.tree.css(":is(iframe, frame)"):
        attributes = node.attributes
        url = page.resolve(attributes.get("src") or attributes.get("data-src"))
        if url and not _NOT_A_LIST.search(url.lower()) and not _TRACKER.search(url.lower()):
            return url
    return None


def framed_list(page: Document) -> str | None:
    """The address of a frame that is named for jobs."""
    frame = framed_page(page)
    named = frame and (words.JOB.search(frame.lower()) or words.CAREER.search(frame.lower()))
    return frame if named else None


def listing_link(page: Document, beside: int = 0) -> str | None:
    """The link that most plainly leads to the list of jobs, or else to the careers page.

    `beside` a few postings, only a link to all of them counts, as those may be a selection.
    """
    if beside > _MAX_FEATURED:
        return None
    here = Address.of(page.url)
    on_careers = words.JOB.search(here.host + here.path) or words.CAREER.search(
        here.host + here.path
    )
    best, most = None, 1.9
    for node in page.tree.css("a[href]:not(nav a, header a, footer a)" if beside else "a[href]"):
        text = short_text(node, 12).lower()
        if beside and not _EVERY.search(text):
            continue
        listing = len(text) < 60 and bool(words.ALL_JOBS.fullmatch(text))
        careers = len(text) < 30 and not on_careers and bool(words.CAREER.search(text))
        if not (listing or careers) or not (url := page.resolve(node.attributes["href"])):
            continue
        there = Address.of(url)
        if there == here or _NOT_A_LISTING.search(f"{text} {there.host}{there.path}"):
            continue
        plural = bool(words.OPENINGS.search(text) or words.JOB.search(text))
        leads_up = there.host == here.host and here.path.startswith(there.path)
        leads_up = leads_up and (bool(beside) or not there.query)
        if (on_careers or beside) and (leads_up or not plural):
            continue
        points = 1 + plural + bool(words.JOB.search(url.lower())) + bool(words.CAREER.search(url))
        points += bool(re.search(r"\b(?:all|alle|toutes|todas|open|offene|current|search)\b", text))
        if points > most:
            best, most = url, points
    return best


_EVERY = re.compile(r"\b(?:all|alle|toutes|tous|todas|todos|tutte|alla|wszystkie|все)\b")
_NOT_A_LISTING = re.compile(
    r"saved|alert|log-?in|linkedin\.|indeed\.|glassdoor\.|xing\.|facebook\."
)
