"""Draws a run's items and steps as bars, so that the one that hung stands out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from supervisor.cli.output import coloured
from supervisor.cli.run_reading import Sample, state_of
from supervisor.clocks.durations import roughly
from supervisor.records import ItemWithSteps
from supervisor.runs.diagnosis import group_equal_errors, item_end, own_frames
from supervisor.text import printable

MOST_ROWS, MOST_TROUBLES, MOST_STACKS, MOST_STEPS = 8, 30, 3, 12
MOST_NAMES = 3  # of the items that share an error
NARROWEST_NAME, WIDEST_NAME = 12, 32


class _Scale(NamedTuple):
    names: int  # columns
    bars: int
    span: float  # seconds

    def cells(self, start: float, seconds: float) -> range:
        first = min(int(start / self.span * self.bars), self.bars - 1)
        last = min(round((start + seconds) / self.span * self.bars), self.bars)
        return range(first, max(last, first + 1))

    def row(self, name: str, cells: dict[int, str], seconds: float, outcome: str = "") -> str:
        bar = coloured("".join(cells.get(n, " ") for n in range(self.bars)), outcome)
        label = set_cell_size(printable(name), self.names)
        return f"{label} │{bar}│ {seconds:7.2f}s {coloured(outcome)}".rstrip()


def draw(sample: Sample, width: int, *, everything: bool) -> Iterator[str]:
    items, left_out = sample
    if not items:
        return
    slowest_first = sorted(items, key=lambda item: (not _in_trouble(item), -item.seconds))
    troubles = list(filter(_in_trouble, slowest_first))
    count = len(items) if everything else min(max(len(troubles), MOST_ROWS), MOST_TROUBLES)
    shown, rest = slowest_first[:count], slowest_first[count:]
    labels = [item.name for item in shown] + [f"  {s.name}" for item in shown for s in item.steps]
    longest = max(cell_len(printable(label)) for label in labels)
    names = min(max(longest, NARROWEST_NAME), WIDEST_NAME)
    workers = max(cell_len(f" on {item.worker}") if item.worker else 0 for item in shown)
    bars = max(width - names - workers - 24, 10)
    scale = _Scale(names, bars, max(*map(item_end, items), 0.001))
    yield ""
    yield " " * (names + 1) + "0" + roughly(scale.span).rjust(scale.bars + 1)
    for item in sorted(shown, key=lambda item: (item.start is None, item.start)):
        row = scale.row(item.name, _cells(item, scale), item.seconds, state_of(item))
        yield f"{row} on {printable(item.worker)}" if item.worker else row
        if everything or _in_trouble(item) or len(items) <= MOST_STACKS:
            steps = sorted(item.steps, key=lambda step: (step.start, -step.seconds))
            for step in steps if everything else steps[-MOST_STEPS:]:
                cells = dict.fromkeys(scale.cells(step.start, step.seconds), "░")
                yield scale.row(f"  {step.name}", cells, step.seconds)
    if not_shown := Counter(map(state_of, rest)) + left_out:
        counts = ", ".join(f"{n} {word}" for word, n in not_shown.items())
        yield f"and {not_shown.total()} more ({counts}); --all shows them"
    groups = [[item] for item in troubles] if everything else group_equal_errors(troubles)
    for number, group in enumerate(groups[:count]):
        in_full = everything or number < MOST_STACKS
        if in_full or number == MOST_STACKS:
            yield ""
        yield _explain(group, is_sample=group[0].outcome in left_out)
        if in_full:
            yield from stack_lines(group[0].stack or "", everything=everything)


def _in_trouble(item: ItemWithSteps) -> bool:
    never_started = item.start is None and item.outcome in (None, "skipped")
    return item.outcome != "ok" and not never_started


def _cells(item: ItemWithSteps, scale: _Scale) -> dict[int, str]:
    """An item's bar: solid while it was in a step, and dotted while it waited for a slot."""
    if item.start is None:
        return {}
    whole = scale.cells(item.start, item_end(item) - item.start)
    busy = [n for step in item.steps for n in scale.cells(step.start, step.seconds)]
    return dict.fromkeys(whole, "·" if busy else "█") | dict.fromkeys(busy, "█")


def _explain(group: Sequence[ItemWithSteps], *, is_sample: bool) -> str:
    item, names = group[0], ", ".join(item.name for item in group[:MOST_NAMES])
    if len(group) > MOST_NAMES:
        names += f" and {'at least ' if is_sample else ''}{len(group) - MOST_NAMES:,} more"
    detail, step = item.detail or state_of(item), item.step
    where = f' (step "{step}")' if step and f'"{step}"' not in detail else ""
    return printable(f"{names}: {detail}{where}")


def stack_lines(stack: str, *, everything: bool) -> Iterator[str]:
    if not everything:
        stack = own_frames(stack)
    return (f"    {printable(line)}" for line in stack.splitlines() if line.strip())
