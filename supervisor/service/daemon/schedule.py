"""When each job is due. The database's unique slots see to it that each turn is taken once."""

import functools
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice
from typing import NamedTuple

from supervisor.clocks.durations import format_duration
from supervisor.config.sections import JobSettings
from supervisor.store.ownership.run_writes import Slot
from supervisor.store.queries.job_state import Standing

CRON = "cron:"


class Now(NamedTuple):
    wall: float  # may be corrected in either direction
    uptime: float  # never is, and goes on through a suspend


class Turn(NamedTuple):
    wait: float  # negative once it is due
    slot: Slot


@dataclass
class Timetable:
    """One job's schedule, with the little that must be remembered to ride out a clock change."""

    settings: JobSettings
    _counted_from: tuple[int, float] | None = None  # the last run, and its end on `uptime`
    _dealt_with: float | None = None  # no cron slot up to here is owed

    def describe(self) -> str | None:
        if self.settings.cron:
            return f"cron {self.settings.cron} {self.settings.zone()}"
        return f"every {format_duration(self.settings.every)}" if self.settings.every else None

    def next_turn(self, standing: Standing, now: Now) -> Turn | None:
        if self.settings.every:
            return self._next_interval(self.settings.every, standing, now)
        if self.settings.cron and standing.cron_since is not None:
            return self._next_cron(self.settings.cron, standing, now.wall)
        return None

    def taken(self, slot: Slot) -> None:
        self._dealt_with = _instant(slot.key)

    def _next_interval(self, every: float, standing: Standing, now: Now) -> Turn:
        last, ended = standing.last_whole
        if self._counted_from is None or self._counted_from[0] != last:
            ago = max(now.wall - ended, 0) if last else every
            self._counted_from = last, now.uptime - ago
        return Turn(self._counted_from[1] + every - now.uptime, Slot(f"after:{last}", last))

    def _next_cron(self, cron: str, standing: Standing, now: float) -> Turn | None:
        marks = (standing.cron_since, _instant(standing.last_slot), self._dealt_with)
        known = [mark for mark in marks if mark is not None]
        if max(known) > now and (self._dealt_with is None or self._dealt_with > now):
            # The clock has been put back. What lies behind it has been dealt with.
            self._dealt_with = now
            known.append(now)
        since, zone = max(mark for mark in known if mark <= now), self.settings.zone()
        first = slot_after(cron, zone, since)
        if first is None:
            return None
        # Missed slots run once, under the name of the latest.
        latest = first if first > now else _latest_slot(cron, zone, first, now)
        return Turn(first - now, Slot(f"{CRON}{latest:.0f}"))


def _instant(key: str | None) -> float | None:
    return float(key.removeprefix(CRON)) if key and key.startswith(CRON) else None


@functools.lru_cache(maxsize=1024)
def slot_after(cron: str, zone: tzinfo, instant: float) -> float | None:
    from cronsim import CronSim

    slots = (slot.timestamp() for slot in CronSim(cron, datetime.fromtimestamp(instant, zone)))
    # From inside a repeated hour, the first answer may lie in that hour's first pass.
    return next((slot for slot in slots if slot > instant), None)


def _latest_slot(cron: str, zone: tzinfo, first: float, now: float) -> float:
    """Walking back only finds a place to start: forwards is what defines slots around DST."""
    from cronsim import CronSim

    back = list(islice(CronSim(cron, datetime.fromtimestamp(now, zone), reverse=True), 3))
    instant = max(first, min((slot.timestamp() for slot in back), default=first))
    latest = first
    while (following := slot_after(cron, zone, instant)) is not None and following <= now:
        latest = instant = following
    return latest
