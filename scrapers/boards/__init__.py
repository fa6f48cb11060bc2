"""Job boards, read through their own APIs. These names are what a board of your own needs."""

from scrapers.boards.base import Board, Page, Request
from scrapers.posting import Posting, Salary

__all__ = ["Board", "Page", "Posting", "Request", "Salary"]
