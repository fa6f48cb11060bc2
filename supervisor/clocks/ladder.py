"""Fits and checks a ladder: nested time limits, each shorter than the one around it (G5)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from supervisor.clocks.durations import format_duration
from supervisor.clocks.limits import nested_limits
from supervisor.errors import ConfigError

# A default that does not fit is scaled to this share of the clock around it.
INNER_SHARE = 0.8


@dataclass(frozen=True)
class Clock:
    """A clock before fitting. `given` is what the user set, and is never changed."""

    name: str
    default: float
    given: float | None = None


@dataclass(frozen=True)
class Rung:
    """A clock after fitting. `note` says where its value comes from."""

    name: str
    seconds: float
    note: str = ""


def require_above(name: str, seconds: float, floor: float, arithmetic: str) -> None:
    """Refuse an outer clock that does not exceed `floor`, the worst case of what it wraps."""
    if seconds <= floor:
        smallest = math.floor(floor) + 1 if floor >= 1 else math.floor(floor * 10 + 1) / 10
        raise ConfigError(
            f"the {name} clock is {format_duration(seconds)}, but must be above {arithmetic}; "
            f"the smallest value that would do is {format_duration(smallest)}"
        )


def check_own_limits(*, grace: float, drain: float, db: float, notify: float) -> None:
    """Raise ConfigError unless the supervisor's own limits nest, given these clocks of the user."""
    for ladder in nested_limits(grace=grace, drain=drain, db=db, notify=notify):
        fit_ladder([Clock(name, seconds, seconds) for name, seconds in ladder.items()])


def fit_ladder(clocks: Sequence[Clock]) -> list[Rung]:
    """Give each clock, innermost first, a value below the next one's."""
    given = [(clock.name, clock.given) for clock in clocks if clock.given is not None]
    for (inner, floor), (outer, seconds) in pairwise(given):
        require_above(
            outer, seconds, floor, f"the {inner} clock inside it ({format_duration(floor)})"
        )

    rungs: list[Rung] = []
    ceiling = math.inf
    for index in reversed(range(len(clocks))):
        clock = clocks[index]
        if clock.given is not None:
            rung = Rung(clock.name, clock.given, "set")
        else:
            seconds = _between(clock.default, clocks[:index], ceiling)
            rung = Rung(
                clock.name, seconds, "default" if seconds == clock.default else "scaled to fit"
            )
        rungs.append(rung)
        ceiling = rung.seconds
    return rungs[::-1]


def _between(default: float, inner: Sequence[Clock], ceiling: float) -> float:
    """A value for a clock left out: under `ceiling`, and over the nearest set clock inside it."""
    floor, places = 0.0, 1
    for clock in reversed(inner):
        if clock.given is not None:
            floor = clock.given
            break
        places += 1
    wanted = default if default > floor else floor / INNER_SHARE**places
    if wanted < ceiling:
        return wanted
    # Where the usual share would fall under the floor, the clocks in between divide the gap.
    return max(ceiling * INNER_SHARE, floor + (ceiling - floor) * places / (places + 1))
