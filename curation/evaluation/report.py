"""The result of `eval`, as text and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import click

from curation.evaluation.asking import Replies
from curation.evaluation.known import KnownRow
from curation.evaluation.scoring import FieldScore, score
from curation.prompt.spec import PromptSpec
from supervisor import print_table, printable

CONFUSIONS_SHOWN = 5  # for each field
ROWS_SHOWN = 20


class Report:
    """The agreement of each field, the confusions, the rows that differ or lack an answer."""

    def __init__(
        self,
        job: str,
        model: str,
        spec: PromptSpec,
        rows: Sequence[KnownRow],
        replies: Replies,
        skipped: int,
    ) -> None:
        self._heading = {"job": job, "model": model, "prompt_version": spec.version}
        self._rows = len(rows)
        self._replies = replies
        self._skipped = skipped
        self._scores, self._differences = score(rows, replies.answers, spec.fields)
        self._unscored = [name for name in spec.fields if name not in self._scores]
        self._unanswered = [
            (row.line, row.name, replies.reasons.get(row.line, "the evaluation stopped first"))
            for row in rows
            if row.line not in replies.answers
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            **self._heading,
            "rows": self._rows,
            "answered": len(self._replies.answers),
            "skipped": self._skipped,
            "stopped": self._replies.stopped,
            "tokens": self._replies.tokens,
            "cost": self._replies.cost,
            "fields": {name: _field_json(tally) for name, tally in self._scores.items()},
            "differences": [difference._asdict() for difference in self._differences],
            "unanswered": [
                {"line": line, "row": row, "reason": reason}
                for line, row, reason in self._unanswered
            ],
        }

    def print(self) -> None:
        model, version = self._heading["model"], self._heading["prompt_version"]
        answered = len(self._replies.answers)
        _say(f"{model} with prompt {version} answered {answered:,} of {self._rows:,} rows.")
        self._print_fields()
        confusions = [
            [name, pair.known or "(not in the list)", pair.answered or "(left out)", f"{count:,}"]
            for name, tally in self._scores.items()
            for pair, count in tally.confusions.most_common(CONFUSIONS_SHOWN)
        ]
        _section("The commonest confusions", ["field", "known", "answered", "rows"], confusions)
        differences = [
            [line, row, name, *(json.dumps(value, ensure_ascii=False) for value in values)]
            for line, row, name, *values in self._differences
        ]
        headers = ["line", "row", "field", "known", "answered"]
        _section("Rows that differ", headers, differences, ROWS_SHOWN)
        _section("Rows with no answer", ["line", "row", "reason"], self._unanswered, ROWS_SHOWN)
        click.echo()
        if self._skipped:
            _say(f"Rows or cells of the file that could not be used: {self._skipped:,}.")
        if self._replies.stopped:
            _say(f"Stopped early: {self._replies.stopped}")
        cost = self._replies.cost
        price = (
            "set input_price and output_price for the cost" if cost is None else f"cost {cost:,.4f}"
        )
        _say(f"{self._replies.tokens:,} tokens; {price}.")

    def _print_fields(self) -> None:
        click.echo()
        print_table(
            ["field", "agreement", "known", "agree", "differ", "unanswered", "baseline"],
            [
                [
                    name,
                    _percent(tally.agreement),
                    *(f"{n:,}" for n in (tally.rows, tally.agree, tally.differ, tally.unanswered)),
                    _percent(tally.baseline),
                ]
                for name, tally in self._scores.items()
            ],
        )
        _say("The baseline is the agreement of always giving the commonest known value.")
        for name, tally in self._scores.items():
            if tally.entries or tally.entries_extra:
                _say(
                    f"{name}: {tally.entries_found:,} of {tally.entries:,} known entries were "
                    f"found, and {tally.entries_extra:,} others given."
                )
        if self._unscored:
            _say(f"Not scored, as no row has a known value: {', '.join(self._unscored)}.")


def _field_json(tally: FieldScore) -> dict[str, Any]:
    names = ("agreement", "rows", "agree", "differ", "unanswered", "baseline")
    entries = ("entries", "entries_found", "entries_extra")
    confusions = [
        {"known": json.loads(known or "null"), "answered": json.loads(given or "null"), "rows": n}
        for (known, given), n in tally.confusions.most_common()
    ]
    return {name: getattr(tally, name) for name in (*names, *entries)} | {"confusions": confusions}


def _percent(share: float) -> str:
    """Never rounded up to 100%."""
    return f"{min(share, 0.999) if share < 1 else 1:.1%}"


def _section(
    title: str, headers: list[str], rows: Sequence[Sequence[object]], most: int | None = None
) -> None:
    if rows:
        shown = rows[:most]
        more = f", {len(shown)} of {len(rows):,} (--json has all)" if len(shown) < len(rows) else ""
        click.echo(f"\n{title}{more}:")
        print_table(headers, shown)


def _say(line: str) -> None:
    click.echo(printable(line))
