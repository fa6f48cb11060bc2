"""The `curate` and `mine` job kinds: a backlog of terms, labelled by a model into an overlay."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curation.api import resolve

__all__ = ["resolve"]


def __getattr__(name: str) -> object:
    # Lazy, because every child imports this package and none of them needs the database.
    if name == "resolve":
        from curation.api import resolve

        return resolve
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
