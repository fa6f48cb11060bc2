"""Fits the clocks of a `python` job, so that an item's every retry ends inside the run (G5)."""

from supervisor.clocks.durations import format_duration
from supervisor.clocks.ladder import INNER_SHARE, Clock, Rung, fit_ladder, require_above
from supervisor.functions.protocol import Clocks
from supervisor.functions.settings import PythonSettings
from supervisor.http.retries import longest_backoff

ITEM_CLOCK = 60.0
SETUP_CLOCK = 30.0
PAGE_CLOCK = 10.0
LIST_CLOCK = 300.0
LONGEST_BACKOFF = 30.0
# Where the run's clock is short, the clocks left out divide what it leaves in these proportions.
_WEIGHTS = {"setup": 3, "page": 1, "item": 6}
_USABLE_SHARE = 0.95


def fit_clocks(
    settings: PythonSettings, run_clock: Clock, lease: float = 0.0
) -> tuple[Clocks, list[Rung]]:
    """The job's clocks, and the same as the ladder that `check` prints. Raises ConfigError.

    On a cluster, an attempt may take a `lease` longer, until its worker counts as lost. A run
    clock that is left out allows for that.
    """
    attempts = settings.retries + 1
    waits = sum(longest_backoff(n, LONGEST_BACKOFF) for n in range(settings.retries))
    parts = [
        Clock("setup", max(SETUP_CLOCK, settings.item_timeout or 0), settings.setup_timeout),
        *[Clock("page", PAGE_CLOCK)] * (2 if settings.browser else 0),
        Clock("item", ITEM_CLOCK, settings.item_timeout),
    ]
    wanted = attempts * (sum(part.given or part.default for part in parts) + lease) + waits
    default = max(run_clock.default, max(wanted, settings.list_timeout or 0) / INNER_SHARE)
    run = Rung("run", run_clock.given or default, "set" if run_clock.given else "default")
    if settings.items is None:  # As for a command, the one call may take the run's whole time.
        parts[-1] = Clock("item", run.seconds, settings.item_timeout)

    floor = attempts * sum(part.given or 0 for part in parts) + waits
    given = [f"{part.name}_timeout {format_duration(part.given)}" for part in parts if part.given]
    arithmetic = _arithmetic(attempts, " + ".join(given) or "an attempt", waits)
    require_above("run", run.seconds, floor, f"{arithmetic} = {format_duration(floor)}")
    rungs = _share_out(parts, (run.seconds - floor) * _USABLE_SHARE / attempts)

    listing = Clock("list", LIST_CLOCK, settings.list_timeout)
    list_rung, _ = fit_ladder([listing, Clock("run", run.seconds, run.seconds)])
    page = rungs["page"].seconds if settings.browser else 0.0
    clocks = Clocks(rungs["setup"].seconds, page, rungs["item"].seconds, list_rung.seconds)
    names = " + ".join(part.name for part in parts)
    worst = Rung("attempts", attempts * clocks.attempt + waits, _arithmetic(attempts, names, waits))
    inner = [*rungs.values(), worst, *([list_rung] if settings.items else [])]
    return clocks, [*sorted(inner, key=lambda rung: rung.seconds), run]


def _share_out(parts: list[Clock], room: float) -> dict[str, Rung]:
    """Give each clock that is left out its default, or its share of `room` if that is less."""
    rungs = {part.name: Rung(part.name, part.given, "set") for part in parts if part.given}
    left_out = [part for part in parts if not part.given]
    weight = sum(_WEIGHTS[part.name] for part in left_out)
    for part in left_out:
        seconds = min(part.default, room * _WEIGHTS[part.name] / weight)
        room, weight = room - seconds, weight - _WEIGHTS[part.name]
        note = "default" if seconds == part.default else "scaled to fit"
        rungs.setdefault(part.name, Rung(part.name, seconds, note))
    return rungs


def _arithmetic(attempts: int, one: str, waits: float) -> str:
    return f"{attempts} x ({one}) + {format_duration(waits)} of back-off" if attempts > 1 else one
