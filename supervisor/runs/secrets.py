"""The secrets that must reach no log and no row."""

import os
import re
from collections.abc import Iterable, Mapping

from supervisor.text import scrub, storable

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
# Hiding a very short value would garble ordinary words.
SHORTEST = 6


def named_as_secrets(env: Mapping[str, str]) -> list[str]:
    return [value for name, value in env.items() if _SECRET_NAME.search(name)]


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []
        self.add(named_as_secrets(os.environ))

    def add(self, values: Iterable[str | None]) -> None:
        # A child's output comes a line at a time, so each line of a secret is one too.
        lines = {line.strip() for value in values if value for line in value.splitlines()}
        wanted = {*self._values, *(line for line in lines if len(line) >= SHORTEST)}
        self._values = sorted(wanted, key=len, reverse=True)

    def hide(self, text: str) -> str:
        return scrub(text, self._values)

    def for_row(self, text: str | None, longest: int) -> str | None:
        return storable(self.hide(text))[:longest] if text else None
