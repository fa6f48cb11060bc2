"""Sends a run's digest. Each channel has a stored cursor, which only a delivery moves on.

So the news of a run that was killed, or whose digest was not delivered, is in the next digest.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from scrapers.keep import Keep
from scrapers.news.summary import NewsSummary
from scrapers.postings.feed import ensure_feed
from scrapers.postings.feed_reading import HIGHEST_CURSOR, feed_id_of, feed_of, read_page
from scrapers.postings.memory import sha256
from scrapers.postings.tables import digests, feeds
from supervisor import JobSettings, Run
from supervisor.shared import Digest, news_channels, send_digest

# After this many runs in a row that never got to their digest, a run sends one before it starts.
MOST_UNREPORTED = 2
LEFT_FOR_THE_RUN = 2.0  # seconds of its clock that a slow channel may not use


class NewsSender:
    """One run's digests. Call `begin` before the run changes a posting, and `send` at its end."""

    def __init__(self, run: Run, settings: JobSettings, keep: Keep) -> None:
        self._run = run
        self._keep = keep
        # Enough of the address to notice that it has changed, and too little to test a guess.
        self._names = {
            f"{channel.name} {sha256(channel.url)[:4]}": channel.name
            for channel in news_channels(run.job, settings)
        }
        self._cursors: dict[str, int] = {}

    async def begin(self) -> None:
        step = partial(open_channels, job=self._run.job, channels=list(self._names))
        self._cursors, unreported = await self._run.write(step, "news")
        if unreported >= MOST_UNREPORTED:
            await self._send_all()

    async def send(self) -> None:
        if self._cursors:
            await self._send_all()
            await self._run.write(partial(mark_reported, job=self._run.job), "news")

    async def _send_all(self) -> None:
        starts = dict.fromkeys(self._cursors.values())
        made = {start: await self._make_digest(start) for start in starts}
        await asyncio.gather(*(self._tell(key, *made[at]) for key, at in self._cursors.items()))

    async def _make_digest(self, start: int) -> tuple[Digest | None, int]:
        """The news after the cursor `start`, and the cursor where it ends."""
        run, summary, after, more = self._run, NewsSummary(), start, True
        while more:
            read = partial(read_page, job=run.job, keep=self._keep, horizon=HIGHEST_CURSOR)
            changes, after, more, pruned = await run.read(partial(read, after=after), "news")
            summary.add(changes)
        footer = f"All of it: stepclock postings changes {run.job} --after {start}"
        if pruned > start:
            footer = f"Some older news has been pruned; see stepclock postings list {run.job}"
        return summary.digest(footer), after

    async def _tell(self, key: str, digest: Digest | None, end: int) -> None:
        run, name = self._run, self._names[key]
        if digest:
            failure: str | None = "the run's clock left too little time"
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(run.time_left() - LEFT_FOR_THE_RUN):
                    failure = await send_digest(run, name, digest)
            if failure:
                run.log.warning("the news for {} waits for the next run: {}", name, failure)
                return
        if end != self._cursors[key]:
            await run.write(partial(move_cursor, job=run.job, channel=key, cursor=end), "news")
            self._cursors[key] = end


def open_channels(
    connection: sa.Connection, job: str, channels: Sequence[str]
) -> tuple[dict[str, int], int]:
    """Store the job's channels. Returns their cursors, and the runs in a row without a digest.

    A new channel begins at the feed's end, unless another has gone: that may be the same one with
    a corrected address, so it takes over the news that the other was owed.
    """
    if channels:
        ensure_feed(connection, job)
    if (feed := feed_of(connection, job)) is None:
        return {}, 0
    of_job = digests.c.feed_id == feed.id
    stored = {row.channel: row.cursor for row in connection.execute(digests.select().where(of_job))}
    owed = [cursor for channel, cursor in stored.items() if channel not in channels]
    cursors = {name: stored.get(name, min(owed, default=feed.last_cursor)) for name in channels}
    if cursors != stored:
        connection.execute(digests.delete().where(of_job))
        for name, cursor in cursors.items():
            connection.execute(
                digests.insert().values(feed_id=feed.id, channel=name, cursor=cursor)
            )
    if channels:
        counted = feeds.update().values(unreported=feed.unreported + 1)
        connection.execute(counted.where(feeds.c.id == feed.id))
    return cursors, feed.unreported


def move_cursor(connection: sa.Connection, job: str, channel: str, cursor: int) -> None:
    row = (digests.c.feed_id == feed_id_of(job)) & (digests.c.channel == channel)
    connection.execute(digests.update().where(row).values(cursor=cursor))


def mark_reported(connection: sa.Connection, job: str) -> None:
    connection.execute(feeds.update().where(feeds.c.job == job).values(unreported=0))
