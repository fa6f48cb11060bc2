"""The keys of a `python` job, which docs/own-code.md describes."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from supervisor.browser.settings import check_for_workers
from supervisor.clocks.durations import Duration
from supervisor.config.sections import PortableSettings
from supervisor.config.settings import Count
from supervisor.files.decoding import check_encoding

# People also write the module as its file: "checks/monitor.py:check".
_REFERENCE = re.compile(r"(?:\./)?(\w[\w-]*(?:[./]\w[\w-]*)*?)(?:\.py)?:(\w+(?:\.\w+)*)(?:\(\))?")


def as_reference(text: str) -> str | None:
    """`text` as "module:function", or None if it does not name a function."""
    found = _REFERENCE.fullmatch(text.strip())
    return found and f"{found[1].replace('/', '.')}:{found[2]}"


def _check_pattern(pattern: str) -> None:
    path = Path(pattern)
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in pattern:
        raise ValueError(f'ship has "{pattern}"; it takes paths inside this file\'s folder')
    if any("**" in part and part != "**" for part in path.parts):
        raise ValueError(f'ship has "{pattern}"; write ** alone, as in "data/**/*.json"')


class PythonSettings(PortableSettings, frozen=True, kw_only=True):
    function: str
    items: str | None = None
    setup: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    cwd: Path | None = None
    env: dict[str, str] = msgspec.field(default_factory=dict)
    secrets: list[str] = msgspec.field(default_factory=list)
    ship: list[str] = msgspec.field(default_factory=list)

    browser: bool = False
    context: dict[str, Any] = msgspec.field(default_factory=dict)
    chromium: str | None = None
    sandbox: bool = True

    item_timeout: Duration | None = None
    setup_timeout: Duration | None = None
    list_timeout: Duration | None = None
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 0
    concurrency: Count | None = None
    stop_after_failures: Annotated[int, msgspec.Meta(ge=0)] = 25
    items_per_child: Count = 1000
    resume: bool = False
    keep_files: Duration | None = None

    def __post_init__(self) -> None:
        for key, text in (("function", self.function), ("setup", self.setup)):
            if text is not None and not as_reference(text):
                raise ValueError(
                    f'{key} is "{text}"; write it as "module:function", such as "monitor:check" '
                    "for `def check` in monitor.py beside this file"
                )
        if self.items is not None and (not self.items.strip() or "\0" in self.items):
            raise ValueError('items names a table, such as "urls.csv", or "module:function"')
        if self.encoding is not None:
            check_encoding(self.encoding)
        if (self.encoding or self.sheet) and (not self.items or as_reference(self.items)):
            raise ValueError("encoding and sheet have no meaning unless items is a table")
        if (self.context or self.chromium) and not self.browser:
            raise ValueError("context and chromium have no meaning without browser = true")
        if not all(name.isidentifier() for name in self.secrets):
            raise ValueError("secrets takes the names of environment variables, not their values")
        if both := self.env.keys() & self.secrets:
            raise ValueError(f"{min(both)} is in both env and secrets")
        for pattern in self.ship:
            _check_pattern(pattern)
        if self.cluster:
            check_for_workers(self.chromium)
        if any("\0" in name + value or "=" in name or not name for name, value in self.env.items()):
            raise ValueError('env cannot hold a NUL character, or a name that is empty or has "="')
