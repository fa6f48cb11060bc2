"""A run's items and steps as bars, so that the one that hung stands out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from supervisor.cli.common import coloured
from supervisor.clocks.durations import roughly
from supervisor.text import printable

Item = dict[str, Any]
MOST_ROWS, MOST_TROUBLES, MOST_STACKS, MOST_STEPS = 15, 30, 3, 12
WIDEST_NAME = 28


def draw(items: Sequence[Item], width: int, *, everything: bool) -> Iterator[str]:
    if not items:
        return
    troubles = sorted(filter(_in_trouble, items), key=lambda item: -item["seconds"])
    shown = list(items) if everything else _notable(items, troubles)
    span = max(max(_end(item) for item in items), 0.001)
    names = min(max(cell_len(printable(item["name"])) for item in shown) + 4, WIDEST_NAME + 4)
    names = max(names, 16)
    room = max(width - names - 24, 10)
    yield ""
    yield " " * (names + 1) + "0" + roughly(span).rjust(room + 1)
    for item in sorted(shown, key=lambda item: (item["start"] is None, item["start"])):
        outcome = item["outcome"] or ("waiting" if item["start"] is None else "running")
        whole = _bar(item["start"], _end(item), span, room, "█")
        yield _row(
            item["name"], names, coloured(whole, outcome), item["seconds"], coloured(outcome)
        )
        if everything or _in_trouble(item) or len(items) <= MOST_STACKS:
            for step in sorted(item["steps"], key=lambda s: (s["start"], -s["seconds"]))[
                -MOST_STEPS:
            ]:
                bar = _bar(step["start"], step["start"] + step["seconds"], span, room, "░")
                yield _row(f"  {step['name']}", names, bar, step["seconds"], "")
    if left_out := len(items) - len(shown):
        rest = Counter(i["outcome"] or "open" for i in items) - Counter(
            i["outcome"] or "open" for i in shown
        )
        counts = ", ".join(f"{count} {outcome}" for outcome, count in rest.items())
        yield f"and {left_out} more ({counts}); --all shows them"
    yield from _explain(troubles if everything else troubles[:MOST_TROUBLES], everything=everything)


def _in_trouble(item: Item) -> bool:
    return item["outcome"] != "ok" and (
        item["start"] is not None or item["outcome"] not in (None, "skipped")
    )


def _notable(items: Sequence[Item], troubles: list[Item]) -> list[Item]:
    """What went wrong, and then the slowest of the rest."""
    rest = sorted(
        (item for item in items if not _in_trouble(item)), key=lambda item: -item["seconds"]
    )
    return troubles[:MOST_TROUBLES] + rest[: max(MOST_ROWS - len(troubles), 0)]


def _end(item: Item) -> float:
    ends = (step["start"] + step["seconds"] for step in item["steps"])
    return float(max([(item["start"] or 0) + item["seconds"], *ends]))


def _bar(start: float | None, end: float, span: float, room: int, fill: str) -> str:
    if start is None:
        return " " * room
    first = min(int(start / span * room), room - 1)
    length = max(min(round(end / span * room), room) - first, 1)
    return (" " * first + fill * length).ljust(room)


def _row(name: str, names: int, bar: str, seconds: float, outcome: str) -> str:
    return f"{set_cell_size(printable(name), names)} │{bar}│ {seconds:7.2f}s {outcome}".rstrip()


def _explain(troubles: Sequence[Item], *, everything: bool) -> Iterator[str]:
    for number, item in enumerate(troubles):
        if everything or number <= MOST_STACKS:
            yield ""
        detail = item["detail"] or item["outcome"] or "running"
        step = (
            f' (step "{item["step"]}")'
            if item["step"] and f'"{item["step"]}"' not in detail
            else ""
        )
        yield printable(f"{item['name']}: {detail}{step}")
        if item["stack"] and (everything or number < MOST_STACKS):
            lines = [line for line in item["stack"].splitlines() if line.strip()]
            yield from (f"    {printable(line)}" for line in lines)
