"""Works out when one job is next due, from its settings, its state and the time."""

import functools
from datetime import datetime, tzinfo
from itertools import islice
from typing import NamedTuple

from supervisor.clocks.durations import format_duration
from supervisor.config.sections import JobSettings
from supervisor.store.ownership.run_writes import ScheduledStart
from supervisor.store.queries.job_state import JobState

# A start's key is stored in `runs.slot`: "cron:" and its epoch second, or "after:" and a run's id.
CRON = "cron:"


class Now(NamedTuple):
    wall: float  # may be corrected in either direction
    uptime: float  # never is, and goes on through a suspend


class NextRun(NamedTuple):
    wait: float  # negative once it is due
    start: ScheduledStart


class Schedule:
    """One job's `every`, `cron` and `after`. It remembers enough to ride out a clock change."""

    def __init__(self, settings: JobSettings) -> None:
        self.settings = settings
        self._counted_from: tuple[int, float] | None = None  # the last run, and its end on `uptime`
        self._handled_until: float | None = None  # no cron slot up to here is owed
        self._slot_after = functools.lru_cache(maxsize=4)(_slot_after)

    def describe(self) -> str | None:
        settings, parts = self.settings, []
        if settings.cron:
            parts.append(f"cron {settings.cron} {settings.zone()}")
        if settings.every:
            parts.append(f"every {format_duration(settings.every)}")
        if upstreams := settings._runs_after():
            parts.append(f"after {' or '.join(upstreams)}")
        return ", and ".join(parts) or None

    def next_run(self, state: JobState, now: Now) -> NextRun | None:
        by_time = self._next_by_time(state, now)
        # A turn that is due goes first, or triggers that keep coming would starve it.
        if state.trigger and not (by_time and by_time.wait <= 0):
            return NextRun(0, ScheduledStart(None, trigger=state.trigger))
        return by_time

    def _next_by_time(self, state: JobState, now: Now) -> NextRun | None:
        if self.settings.every:
            return self._next_by_interval(self.settings.every, state, now)
        if self.settings.cron and state.cron_since is not None:
            return self._next_by_cron(self.settings.cron, state, now.wall)
        return None

    def mark_started(self, start: ScheduledStart) -> None:
        if start.key:
            self._handled_until = _cron_instant(start.key)

    def _next_by_interval(self, every: float, state: JobState, now: Now) -> NextRun:
        last, ended = state.last_full_run or (0, now.wall - every)
        if self._counted_from is None or self._counted_from[0] != last:
            self._counted_from = last, now.uptime - max(now.wall - ended, 0)
        wait = self._counted_from[1] + every - now.uptime
        return NextRun(wait, ScheduledStart(f"after:{last}", last))

    def _next_by_cron(self, cron: str, state: JobState, now: float) -> NextRun | None:
        marks = (state.cron_since, _cron_instant(state.last_slot), self._handled_until)
        known = [mark for mark in marks if mark is not None]
        if max(known) > now and (self._handled_until is None or self._handled_until > now):
            # The clock has been put back. The slots before the new time have been handled.
            self._handled_until = now
            known.append(now)
        since, zone = max(mark for mark in known if mark <= now), self.settings.zone()
        first = self._slot_after(cron, zone, since)
        if first is None:
            return None
        # Missed slots run once, under the key of the latest.
        second = self._slot_after(cron, zone, first) if first <= now else None
        latest = _latest_slot(cron, zone, second, now) if second and second <= now else first
        return NextRun(first - now, ScheduledStart(f"{CRON}{latest:.0f}"))


def _cron_instant(key: str | None) -> float | None:
    return float(key.removeprefix(CRON)) if key and key.startswith(CRON) else None


def _slot_after(cron: str, zone: tzinfo, instant: float) -> float | None:
    from cronsim import CronSim

    slots = (slot.timestamp() for slot in CronSim(cron, datetime.fromtimestamp(instant, zone)))
    # From inside an hour that summer time repeats, the first answer may lie in its first pass.
    return next((slot for slot in slots if slot > instant), None)


def _latest_slot(cron: str, zone: tzinfo, first: float, now: float) -> float:
    """The last slot from `first` up to `now`.

    Walking back only finds a place to start. Around a change of summer time, it is the walk
    forwards that defines the slots.
    """
    from cronsim import CronSim

    back = list(islice(CronSim(cron, datetime.fromtimestamp(now, zone), reverse=True), 3))
    instant = max(first, min((slot.timestamp() for slot in back), default=first))
    latest = first
    while (following := _slot_after(cron, zone, instant)) is not None and following <= now:
        latest = instant = following
    return latest
