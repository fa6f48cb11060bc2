"""`RecordBoard`: the built-in boards whose API has a record for each job."""

from abc import abstractmethod

from scrapers.boards.base import Board, Request
from scrapers.posting import Posting


class RecordBoard(Board):
    """A board whose list lacks descriptions, which a request for each job gives.

    The jobs of any other board are read from their pages. This class is private to the package.
    """

    @abstractmethod
    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        """The request for the record of `entry`, which is in the list that `listed_by` began."""

    @abstractmethod
    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        """The job in the answer. None, or any exception, means that it has none."""
