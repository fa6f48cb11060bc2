"""Makes a listing from the job records in a page's data, or checks a shown list against them."""

from scrapers.pages import onward, words
from scrapers.pages.identity import with_steady_keys
from scrapers.pages.job_records import job_records
from scrapers.pages.links import Address
from scrapers.pages.listing import JobEvidence, JobSign, Listing, MoreSign
from scrapers.pages.markup import Document
from scrapers.pages.page_data import embedded_data
from scrapers.pages.paging import continuation
from scrapers.posting import Posting

# A list of such a length is often only the first answer of a paged API.
_USUAL_PAGE_SIZES = frozenset({10, 12, 15, 20, 24, 25, 30, 50, 100})


def embedded_listing(page: Document, links: list[onward.OnwardLink]) -> Listing | None:
    """The postings in the page's data. A site's other pages often carry the same data."""
    if not page.is_about_jobs:
        return None
    found = job_records(page, embedded_data(page))
    if not found or not (postings := with_steady_keys(found.postings, page.url)):
        return None
    is_short = (found.total or 0) > len(postings)
    link = onward.full_list_link(links, Address.of(page.url), len(postings), found.featured)
    if link and found.featured:
        return Listing(more_signs=(MoreSign.FEATURED,), listing_url=link.url)
    signs = {
        JobSign.JOB_RECORDS: True,
        JobSign.ROLE_TITLES: found.names_roles,
        JobSign.JOB_FACTS: found.has_facts,
        JobSign.STATED_TOTAL: found.total == len(postings),
    }
    more = {
        MoreSign.STATED_TOTAL: is_short,
        MoreSign.PAGE_COUNT: found.has_more,
        MoreSign.FEATURED: found.featured,
        MoreSign.FULL_LIST_LINK: bool(link),
    }
    next_url, _ = continuation(page, [])
    return Listing(
        postings,
        "json",
        JobEvidence(tuple(sign for sign in signs if signs[sign]), strong=True),
        only_open_application=all(
            words.OPEN_APPLICATION.search(posting.title.lower()) for posting in postings
        ),
        total=found.total,
        more_signs=(MoreSign.NEXT_LINK,) if next_url else tuple(s for s in more if more[s]),
        next_url=next_url,
        more=not next_url and (is_short or found.has_more),
        may_scroll=found.total is None and len(postings) in _USUAL_PAGE_SIZES,
        listing_url=link.url if link else None,
    )


def data_has_more(page: Document, shown: list[Posting]) -> bool:
    """Whether the data behind a list counts more jobs, or has more than fill a usual page."""
    if Address.of(page.url).query or not page.scripts:
        return False
    found = job_records(page, embedded_data(page))
    if not found or {p.title for p in found.postings}.isdisjoint(p.title for p in shown):
        return False
    if len(shown) not in _USUAL_PAGE_SIZES and len(found.postings) != len(shown):
        return False  # The page shows one team's or town's part of the data.
    return found.has_more or max(found.total or 0, len(found.postings)) > len(shown)
