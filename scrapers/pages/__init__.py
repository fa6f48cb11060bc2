"""Reads the postings out of a career page that follows no known format."""

from scrapers.pages.listing import JobEvidence, JobSign, Listing, MoreSign
from scrapers.pages.reader import read_page

__all__ = ["JobEvidence", "JobSign", "Listing", "MoreSign", "read_page"]
