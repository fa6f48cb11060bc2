"""`SiteBoard`: the base of built-in boards that are read from a career site's own pages."""

from typing import ClassVar
from urllib.parse import SplitResult, urlsplit

from scrapers.boards.base import Board
from scrapers.boards.markup import LazyPage
from scrapers.boards.urls import origin_slug


class SiteBoard(Board):
    """A board that a page's markup can reveal, and whose site is treated like any other site.

    Unlike a plain `Board`, it obeys robots.txt and follows redirects within the career site. This
    class is private to the package.
    """

    domains: ClassVar[tuple[str, ...]] = ()
    api_optional = True  # Few of these lists are documented, so the page is the second choice.
    markers: ClassVar[tuple[str, ...]] = ()
    """`detect` is called for the pages that contain one of these strings."""
    obeys_robots: ClassVar[bool] = True
    """False for a feed that the vendor publishes for programs, on a host of its own."""

    def recognise(self, url: SplitResult) -> str | None:
        return None

    def detect(self, source: LazyPage, page: SplitResult) -> str | None:
        """The slug of the board that this page is part of, or embeds. By default, its origin."""
        return origin_slug(page)

    def job_page(self, url: str) -> str:
        """The address at which a job's link shows the job itself, and not a frame around it."""
        return url

    def follows(self, url: str, location: str) -> bool:
        """Whether a redirect stays on the board, as when it adds a locale or changes the host."""
        return urlsplit(url).path.rstrip("/").lower() in urlsplit(location).path.lower()
