"""What the model is shown of a row, and the rule for a row that is too long."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

CUT_MARK = " […]"


class FittedInput(NamedTuple):
    input: dict[str, Any]
    cut: bool = False
    refusal: str | None = None  # why the row is not sent

    @property
    def hash(self) -> str:
        return short_hash(json.dumps(self.input, sort_keys=True))


@dataclass(frozen=True)
class InputRule:
    """The job's `input` columns, and the most characters that they may have together."""

    columns: tuple[str, ...]
    limit: int
    cuts: bool  # or else an overlong row is parked

    def fit(self, values: Mapping[str, Any]) -> FittedInput:
        shown = {name: values.get(name) for name in self.columns}
        texts = {name: _as_text(value) for name, value in shown.items()}
        if not any(text.strip() for text in texts.values()):
            return FittedInput(shown, refusal="its input is empty")
        lengths = [len(text) for text in texts.values()]
        if sum(lengths) <= self.limit:
            return FittedInput(shown)
        if not self.cuts:
            refusal = (
                f"its input has {sum(lengths):,} characters, and max_input is {self.limit:,}; "
                'raise that, or set overlong = "cut"'
            )
            return FittedInput(shown, refusal=refusal)
        share = _longest_share(lengths, self.limit)
        for name, text in texts.items():
            if len(text) > share:
                shown[name] = text[: max(share - len(CUT_MARK), 0)] + CUT_MARK
        return FittedInput(shown, cut=True)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _longest_share(lengths: list[int], limit: int) -> int:
    """The length to which the longest values must be cut, so that all of them fit in `limit`."""
    left = sorted(lengths, reverse=True)
    while left[-1] <= limit // len(left):
        limit -= left.pop()
    return limit // len(left)
