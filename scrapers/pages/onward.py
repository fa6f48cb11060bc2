"""Finds the link or frame that leads from a page to the list of jobs."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from scrapers.pages import words
from scrapers.pages.links import Address, Outline, href_of
from scrapers.pages.markup import Document, short_text
from scrapers.pages.scripts import TRACKER

MAX_SELECTION = 12  # more postings than this are not taken for a selection of the list
_MAX_TEASERS = 6  # so few may be a selection even if no link says "all"
_MIN_POINTS = 2.0
_MAX_LABEL = 70

_CONTROLS = ":is(a[href], [data-href], [data-url], [onclick*=location], [onclick*=open])"
_EVERY = re.compile(r"\b(?:all|allen?|toutes|tous|todas|todos|tutte|alla|wszystkie|все)\b")
_FURTHER = re.compile(r"\b(?:more|other|weiteren?|mehr|plus|más|meer)\b")
_SEARCH = re.compile(r"\b(?:open|offenen?|current|aktuellen?|browse|find\w*)\b|search|suche")
# Unlike "roles", "offers" or "join", these mean nothing else on a company's other pages.
_PLAINLY_JOBS = re.compile(
    r"job|vacan[ct]|vacature|stellen|emploi|empleo|openings|open.?(?:position|role)|career|karri"
    r"|carri[eè]r|hiring|採用|招聘|채용"
)
_JOB_HOST = re.compile(r"(?:jobs?|careers?|karriere|recruit\w*|stellen\w*|apply|talent\w*)[.-]")
_NOT_A_LIST = re.compile(
    r"saved|alert|log-?in|sign-?in|privacy|datenschutz|fraud|scam|\.pdf$|linkedin\.|indeed\."
    r"|glassdoor\.|xing\.|facebook\.|instagram\.|twitter\.|youtube\.|kununu\.|stepstone\."
)
_MEDIA = re.compile(r"youtu|vimeo|wistia|/maps|maps\.|player|video|spotify|facebook|doublecl")


@dataclass(frozen=True, slots=True)
class OnwardLink:
    url: str
    label: str  # in lower case
    address: Address
    in_content: bool  # not in a menu, the header or the footer
    says_list: bool  # its label names a list of jobs
    goes_to_list: bool  # its address does

    @property
    def is_prominent(self) -> bool:
        """Whether the page's own content sends the reader there for the jobs."""
        return self.in_content and self.says_list


def onward_links(page: Document, outline: Outline) -> list[OnwardLink]:
    """The links that may lead to the list of jobs or the careers page, likeliest first."""
    here = Address.of(page.url)
    links = list(_labelled_links(page, outline, here))
    uses = Counter((link.address.host, link.address.path) for link in links)
    scored = [
        (points + 0.25 * min(3, uses[link.address.host, link.address.path] - 1), link)
        for link in links
        if (points := _points(link, here)) >= _MIN_POINTS
    ]
    return [link for _, link in sorted(scored, key=lambda each: -each[0])]


def list_link(links: list[OnwardLink], here: Address) -> OnwardLink | None:
    """The way on from a page with no postings. A bare "Jobs" that leads up is a breadcrumb."""
    for link in links:
        plain_invitation = link.is_prominent and " " in link.label and not here.query
        narrows = link.address.path == here.path and link.address.query
        if plain_invitation or narrows or not _leads_up(link, here) or not here.is_about_jobs:
            return link
    return None


def full_list_link(
    links: list[OnwardLink], here: Address, shown: int, is_selection: bool
) -> OnwardLink | None:
    """The way on from a page that shows `shown` postings, if a link says that there are more.

    A search, and a link that leads up, are left alone: the catalog may name one team's list.
    """
    if here.is_search:
        return None
    for link in links:
        if _leads_up(link, here):
            continue
        counted = words.COUNT.search(link.label) and re.search(r"\d{1,6}", link.label)
        # "More jobs" on another company's site are a partner's.
        further = _FURTHER.search(link.label) and not _is_foreign(link, here)
        if link.is_prominent and (_EVERY.search(link.label) or further):
            if shown <= MAX_SELECTION or (counted and int(counted[0]) > shown):
                return link
        elif is_selection and (link.says_list or not here.is_about_jobs):
            return link
    return own_list_link(links, here) if shown <= _MAX_TEASERS else None


def own_list_link(links: list[OnwardLink], here: Address) -> OnwardLink | None:
    """The link by which a page's content sends the reader to a list of jobs on the same site."""
    for link in links:
        is_ours = here.site_name in link.address.host and not _leads_up(link, here)
        if link.is_prominent and link.goes_to_list and is_ours and not link.address.query:
            return link
    return None


def _is_foreign(link: OnwardLink, here: Address) -> bool:
    """Whether a link leads to another company's own site, and not to a job portal."""
    there = link.address
    is_portal = words.JOB.search(there.host) or words.CAREER.search(there.host) or there.has_id
    named_site = there.site_name.replace("-", "") in re.sub(r"\W", "", link.label)
    return named_site and here.site_name not in there.host + there.path and not is_portal


def _leads_up(link: OnwardLink, here: Address) -> bool:
    return link.address.host == here.host and f"{here.path}/".startswith(f"{link.address.path}/")


def _labelled_links(page: Document, outline: Outline, here: Address) -> Iterator[OnwardLink]:
    for node in page.tree.css(_CONTROLS):
        attributes = node.attributes
        href = href_of(node) or ""
        label = short_text(node, 12) or attributes.get("aria-label") or attributes.get("title")
        label = (label or "").lower()[:200]
        if words.names_role(label) or "hreflang" in attributes:  # a job, or a translation
            continue
        if not _mentions_jobs(f"{label} {href[:300].lower()}"):
            continue
        if not (url := page.resolve(href)) or (there := Address.of(url)).is_page_of(here):
            continue
        elsewhere = f"{there.host}{there.path}" if there.host != here.host else there.path
        if _NOT_A_LIST.search(f"{label} {elsewhere}"):
            continue
        in_content = node.mem_id not in outline.chrome
        yield OnwardLink(url, label, there, in_content, _says_list(label), _is_list(there, here))


def _mentions_jobs(text: str) -> bool:
    return bool(words.JOB.search(text) or words.CAREER.search(text) or _JOB_HOST.search(text))


def _says_list(label: str) -> bool:
    if len(label) > _MAX_LABEL:
        return False
    searches = words.JOB.search(label) and _SEARCH.search(label) and label.count(" ") < 6
    named = words.ALL_JOBS.fullmatch(label) and words.JOB.search(label)
    return bool(named or searches or (words.JOBS.search(label) and label.count(" ") < 8))


def _is_list(there: Address, here: Address) -> bool:
    """Whether an address ends as `/jobs` and `/open-positions` do, or is a job portal's root."""
    last = words.WORD.findall(there.path.rpartition("/")[2].partition(".")[0])
    if there.host != here.host and _JOB_HOST.match(there.host) and there.path.count("/") < 2:
        return True
    named = words.JOB.search(" ".join(last)) and not words.names_role(" ".join(last))
    searches = last[-1:] in (["search"], ["listing"], ["list"]) and there.is_about_jobs
    return len(last) <= 3 and bool(named or searches) and not there.has_long_id


def _points(link: OnwardLink, here: Address) -> float:
    there = link.address
    plain = bool(_PLAINLY_JOBS.search(f"{link.label} {there.host}{there.path}"))
    points = 2.0 * link.says_list + 2.0 * link.goes_to_list
    if not here.is_about_jobs:
        last = there.path.rpartition("/")[2]
        points = points / 2 if plain else points / 4
        points += len(link.label) < 30 and bool(words.CAREER.search(link.label))
        points += len(last) < 30 and bool(words.CAREER.search(last))
        points += plain and points > 0
    if points < _MIN_POINTS:
        return 0.0
    added = set(words.WORD.findall(there.path)) - set(words.WORD.findall(here.path))
    return (
        points
        + 1.0 * bool(_EVERY.search(link.label))
        + 0.5 * bool(_SEARCH.search(link.label))
        + 0.5 * link.in_content
        + 1.0 * (here.site_name in f"{there.host}{there.path}")
        - 1.0 * bool(there.query)
        - 1.0 * (not added.isdisjoint(words.TAXONOMY))
        - 3.0 * (not added.isdisjoint(words.EDITORIAL) and not link.goes_to_list)
        + 1.0 * there.is_about_jobs
    )


def framed_page(page: Document) -> str | None:
    """The address of the first frame that is no video, map or tracker."""
    for node in page.tree.css(":is(iframe, frame)"):
        attributes = node.attributes
        url = page.resolve(attributes.get("src") or attributes.get("data-src"))
        if url and not _MEDIA.search(url.lower()) and not TRACKER.search(url.lower()):
            return url
    return None


def framed_list(page: Document) -> str | None:
    """The address of a frame that is named for jobs."""
    frame = framed_page(page)
    named = frame and (words.JOB.search(frame.lower()) or words.CAREER.search(frame.lower()))
    return frame if named else None
