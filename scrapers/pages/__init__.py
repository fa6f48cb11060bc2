"""Reading the postings out of a career page that follows no known format."""

from dataclasses import dataclass, field
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from scrapers.posting import Posting, clean_text, url_key


@dataclass(frozen=True, slots=True)
class Listing:
    postings: list[Posting] = field(default_factory=list)
    how: str = "none"
    next_url: str | None = None
    more: bool = False
    needs_scripts: bool = False
    says_empty: bool = False
    challenge: bool = False
    listing_url: str | None = None


def read_page(html: str, url: str, selector: str | None = None) -> Listing:
    tree = LexborHTMLParser(html)
    found: dict[str, Posting] = {}
    for link in tree.css(selector or 'a[href*="job"]:not(nav a, [rel=next])'):
        target = urljoin(url, link.attributes.get("href") or "")
        key = url_key(target)
        found.setdefault(key, Posting(key, clean_text(link.text()), target))
    following = tree.css_first("[rel=next][href]")
    return Listing(
        list(found.values()),
        "links" if found else "none",
        urljoin(url, following.attributes["href"]) if following else None,
        needs_scripts=not found and bool(tree.css_first("script")),
        challenge=bool(tree.css_first("#challenge-form")),
    )
