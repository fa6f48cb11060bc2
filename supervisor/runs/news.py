"""A digest: what a job has to tell its own `notify` channels."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple


class DigestLine(NamedTuple):
    """Both fields may come from a web page. They are made harmless when they are sent."""

    text: str
    link: str | None = None


class Digest(NamedTuple):
    """Lines are left out from the end where a service takes no more."""

    headline: str  # the job's own words
    lines: tuple[DigestLine, ...]
    left_out: int  # lines that the job has already dropped
    footer: str  # the job's own words, on how to see everything


# Takes the job, the run, the channel's name and the digest. Returns why it failed, or None.
SendNews = Callable[[str, int, str, Digest], Awaitable[str | None]]
