from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supervisor import Clock, ConfigError, fit_ladder, format_duration
from supervisor.clocks.durations import parse_duration, parse_size

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
seconds = st.integers(1, 10**8).map(lambda ms: ms / 1000)


@pytest.mark.parametrize(
    ("text", "value"),
    [("90s", 90), ("1h30m", 5400), ("250ms", 0.25), (" 2 Hours ", 7200), (15, 15), (".5m", 30)],
)
def test_durations_as_people_write_them(text, value):
    assert parse_duration(text) == value


@pytest.mark.parametrize("text", ["", "soon", "-5s", "0", "1,5s", "5 parsecs", True, "1e99", "nan"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


def test_sizes():
    assert [parse_size(text) for text in ("10MB", "2 GiB", "512B")] == [10 << 20, 2 << 30, 512]
    assert parse_size(1 << 30) == 1 << 30


@seeded
@given(seconds)
def test_a_printed_duration_reads_back(value):
    assert parse_duration(format_duration(value)) == pytest.approx(value)


@seeded
@given(st.lists(st.tuples(seconds, st.none() | seconds), min_size=1, max_size=5))
def test_a_ladder_rises_and_keeps_what_was_set_or_else_is_refused(pairs):
    clocks = [Clock(f"c{n}", default, chosen) for n, (default, chosen) in enumerate(pairs)]
    chosen = [clock.given for clock in clocks if clock.given]
    if any(inner >= outer for inner, outer in pairwise(chosen)):
        with pytest.raises(ConfigError, match="the smallest value that would do"):
            fit_ladder(clocks)
        return
    values = [rung.seconds for rung in fit_ladder(clocks)]
    assert all(0 < inner < outer for inner, outer in pairwise(values))
    assert [value for value, clock in zip(values, clocks, strict=True) if clock.given] == chosen
