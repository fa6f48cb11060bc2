"""Adds the countries to the postings that a child has read."""

from dataclasses import replace

from scrapers.places.locating import located
from scrapers.protocol import FetchSettings, PageResult


def with_countries(result: PageResult, settings: FetchSettings) -> PageResult:
    postings = [located(posting, settings.gazetteer) for posting in result.listing.postings]
    return replace(result, listing=replace(result.listing, postings=postings))
