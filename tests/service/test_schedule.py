from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supervisor import JobSettings
from supervisor.service.daemon.schedule import Now, Schedule
from supervisor.store.queries.job_state import JobState

HOUR, DAY = 3600, 86400
BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


def fired(cron, readings, *, restart=False):
    """The slots run by a supervisor that sees the clock at `readings`, with unique slots."""
    job = JobSettings(kind="command", cron=cron, timezone="Europe/Berlin")
    schedule, state, slots = Schedule(job), JobState(cron_since=readings[0]), []
    for wall in readings:
        schedule = Schedule(job) if restart else schedule
        turn = schedule.next_run(state, Now(wall, 0))
        if turn.wait <= 0:
            schedule.mark_started(turn.start)
            if turn.start.key not in slots:
                slots.append(turn.start.key)
                state = replace(state, last_slot=turn.start.key)
    instants = [datetime.fromtimestamp(int(key[5:]), BERLIN) for key in slots]
    return [instant.strftime("%m-%d %H:%M") for instant in instants]


def ticking(start, seconds, step=300):
    return [at(start) + offset for offset in range(0, seconds, step)]


@pytest.mark.parametrize("restart", [False, True])
def test_summer_time_neither_drops_nor_doubles_a_daily_run(restart):
    spring = fired("30 2 * * *", ticking("2027-03-27", 3 * DAY), restart=restart)
    autumn = fired("30 2 * * *", ticking("2027-10-30", 3 * DAY), restart=restart)
    assert spring == ["03-27 02:30", "03-28 03:00", "03-29 02:30"]
    assert autumn == ["10-30 02:30", "10-31 02:30", "11-01 02:30"]


def test_an_hourly_job_runs_in_both_passes_of_the_repeated_hour():
    assert fired("15 * * * *", ticking("2027-10-31T01:30", 3 * HOUR)) == [
        "10-31 02:15",
        "10-31 02:15",
        "10-31 03:15",
    ]


def test_missed_slots_run_once():
    readings = [at("2027-01-01"), *ticking("2028-01-01T00:00:10", 40, 10)]
    assert fired("* * * * *", readings) == ["01-01 00:00"]


def test_a_clock_put_back_repeats_nothing_and_drops_nothing():
    readings = ticking("2027-01-01T11:00", 2 * HOUR) + ticking("2027-01-01T11:30", DAY + HOUR)
    assert fired("0 12 * * *", readings) == ["01-01 12:00", "01-02 12:00"]


def test_a_clock_that_was_a_year_ahead_does_not_stop_the_schedule():
    readings = [at("2027-01-01"), at("2028-01-01"), *ticking("2027-01-01T01:00", 2 * DAY)]
    assert fired("0 12 * * *", readings) == ["12-31 12:00", "01-01 12:00", "01-02 12:00"]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0 1-3 * * *", "10,50 2 * * *"]),
    st.sampled_from(["2027-03-27T22:00", "2027-10-30T22:00"]),
    st.integers(3 * HOUR, 9 * HOUR),
)
def test_a_host_that_slept_names_the_same_slot_as_one_that_watched(cron, start, elapsed):
    watched = fired(cron, [*ticking(start, elapsed), at(start) + elapsed])
    assert fired(cron, [at(start), at(start) + elapsed]) == watched[-1:]


def test_every_counts_from_the_end_of_the_last_run_whatever_the_wall_clock_does():
    schedule = Schedule(JobSettings(kind="command", every=HOUR))
    assert schedule.next_run(JobState(), Now(10_000, 50)).wait == 0
    ran = JobState(last_full_run=(7, 10_000))
    assert schedule.next_run(ran, Now(10_600, 700)).wait == 3000
    for corrected in (0, 10**9):
        assert schedule.next_run(ran, Now(corrected, 800)).wait == 2900


def test_a_last_run_dated_in_the_future_delays_by_one_interval_at_most():
    schedule = Schedule(JobSettings(kind="command", every=HOUR))
    assert schedule.next_run(JobState(last_full_run=(7, 10**9)), Now(0, 0)).wait == HOUR
