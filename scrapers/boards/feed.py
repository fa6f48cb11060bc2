"""RSS and Atom feeds of jobs. A slug is the feed's address.

Many feeds show only their newest items. A feed counts as whole only if it says so: by a stated
total, by RFC 5005's `complete` element, or by paging to an end.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urljoin, urlsplit

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.mentions import LONGEST_ADDRESS
from scrapers.boards.site import SiteBoard
from scrapers.pay import written_salary
from scrapers.posting import Posting, clean_text, url_key

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAY_BE_CUT_SHORT = "a feed may show only its newest items, so no posting is closed"
MAY_BE_NO_JOBS = (
    "nothing shows that this feed lists jobs; if it is a blog's, use the careers page instead"
)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
_JOB_WORDS = r"(?i)(?<![a-z])(?:jobs?|vacanc(?:y|ies)|vacatures?|openings|stellen\w*)(?![a-z])"
_ORIGIN = r"^(?:https?:)?//[^/]*"
_COMPLETE = "{http://purl.org/syndication/history/1.0}complete"


class Feed(SiteBoard):
    name = "feed"
    markers = ("<rss", "<feed")

    def detect(self, source: markup.LazyPage, page: SplitResult) -> str | None:
        root = re.search(r"<([a-zA-Z][\w:]*)", source.html[:2000])
        return _slug(page) if root and root[1] in ("rss", "feed") else None

    def follows(self, url: str, location: str) -> bool:
        return True  # Feeds are often served from elsewhere, and what is no feed fails to parse.

    def request(self, slug: str) -> Request:
        return Request(urls.slug_url(slug))

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        root = markup.xml(body)
        channel = root.find("channel") if root.tag == "rss" else root
        if channel is None or channel.tag.rpartition("}")[2] not in ("channel", "feed"):
            raise ValueError("it is no RSS or Atom feed")
        items = [*channel.iterfind("item"), *channel.iterfind("{*}entry")]
        postings = [_read(request.url, item) for item in items]
        total = rows.count(channel.findtext("{*}totalResults"))
        is_later = isinstance(request, _LaterPage)
        if not (is_later or _lists_jobs(request.url, _content(channel, "title"), postings)):
            return Page(postings, incomplete=MAY_BE_NO_JOBS)
        if following := markup.atom_link(channel, "next"):
            return Page(postings, total, _LaterPage(urljoin(request.url, following)))
        is_whole = is_later or total is not None or channel.find(_COMPLETE) is not None
        return Page(postings, total, incomplete=None if is_whole else MAY_BE_CUT_SHORT)


@dataclass(frozen=True)
class _LaterPage(Request):
    """A page that the one before it named as its next."""


def advertised_feed(source: markup.LazyPage, page: SplitResult) -> str | None:
    """The slug of a feed of jobs that a page's head names. Most feeds there are a blog's."""
    if not any(kind in source.html for kind in _FEED_TYPES):
        return None
    for link in source.tree.css("link[type][href]"):
        kind, href, title = (
            clean_text(link.attributes.get(name)) for name in ("type", "href", "title")
        )
        if len(href) > LONGEST_ADDRESS:
            continue
        # WordPress calls its feeds "Site » Feed" and "Page » Comments Feed", whatever they hold.
        title = title.partition("»")[2] or title
        is_comments = "omment" in f"{re.sub(_ORIGIN, '', href)} {title}"
        if kind in _FEED_TYPES and _speaks_of_jobs(href, title) and not is_comments:
            with suppress(ValueError):
                feed = urlsplit(urljoin(page.geturl(), href))
                return _slug(feed) if feed.scheme in ("http", "https") else None
    return None


def _lists_jobs(url: str, title: str, postings: list[Posting | None]) -> bool:
    """Whether a feed's address or title speaks of jobs, or most items look like jobs."""
    jobs = [one for one in postings if one and (one.location or _speaks_of_jobs(one.url))]
    return _speaks_of_jobs(url, title) or len(jobs) > len(postings) / 2


def _speaks_of_jobs(url: str, title: str = "") -> bool:
    """The host name does not count, since a career site has a blog too."""
    return bool(re.search(_JOB_WORDS, f"{re.sub(_ORIGIN, '', url)} {title}"))


def _slug(url: SplitResult) -> str:
    return f"{urls.origin_slug(url)}{url.path}?{url.query}".rstrip("?")


def _read(feed_url: str, item: Element) -> Posting | None:
    text = item.findtext
    identity = clean_text(text("guid") or text("{*}id"))
    link = clean_text(text("link") or markup.atom_link(item, "alternate"))
    url = urljoin(feed_url, link) if link else identity
    categories = (node.text or node.get("term") for node in item.iterfind("{*}category"))
    return rows.posting(
        identity or url_key(url),
        _content(item, "title"),
        url,
        location=_content(item, "location") or text("{*}region"),
        department=rows.joined(categories),
        date=text("pubDate") or text("{*}published"),
        description=[_content(item, "encoded", "content", "description", "summary")],
        countries=[text("{*}country")],
        employment=[text("{*}job_type") or text("type")],
        salary=written_salary(text("{*}salary")),
    )


def _content(item: Element, *names: str) -> str:
    """The text of the first of these elements that has any. Atom allows XHTML inside them."""
    nodes = (node for name in names for node in item.iterfind(f"{{*}}{name}"))
    return next(filter(None, ("".join(node.itertext()).strip() for node in nodes)), "")
