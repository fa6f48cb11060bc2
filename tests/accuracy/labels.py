"""The labels of recorded pages. The README beside `labels.json` defines each class."""

from pathlib import Path
from typing import Literal

import msgspec


class LabelledPage(msgspec.Struct, frozen=True):
    id: str
    company: str
    url: str
    file: str
    kind: Literal["list", "board", "onward", "needs_scripts", "none", "single"] = msgspec.field(
        name="class"
    )
    titles: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # titles that count neither way
    next_page: str | None = None  # a part of the address of a page that was not recorded
    more_pages: dict[str, str] = {}  # the file for each further address that was
    ask: tuple[str, ...] = ()
    not_board: tuple[str, ...] = ()


def read_labels(folder: Path) -> list[LabelledPage]:
    return msgspec.json.decode((folder / "labels.json").read_bytes(), type=list[LabelledPage])
