"""Chooses the items of a run, a page at a time: all, or those of --only, --failed or `resume`."""

from collections.abc import Mapping
from typing import Any

from supervisor.functions.protocol import ListedItem
from supervisor.outcomes import Outcome, RunStatus
from supervisor.runs.params import params_of
from supervisor.runs.state import UnknownItem
from supervisor.store.queries.results import EarlierRun, ItemHistory
from supervisor.text import suggest

_GOT_TO_ITS_END = (RunStatus.SUCCEEDED, RunStatus.PARTIAL)
_CUT_SHORT = (RunStatus.INTERRUPTED, RunStatus.CANCELLED, RunStatus.TIMED_OUT)


class Selection:
    """Is shown a whole list in pages, and counts the items that it passes over as done.

    An item is done if its last attempt was `ok`, in the run `since` or a later one. So the proof
    is its stored value, whatever became of the run that stored it (G8).
    """

    def __init__(self, options: Mapping[str, Any], since: int | None) -> None:
        self.since = since
        self.done = 0
        self._only = {name.casefold(): name for name in options.get("only") or ()}
        self._unmatched = dict(self._only)
        self._failed = bool(options.get("failed"))
        self.is_redo = self._failed or bool(self._only)
        self._some_names: list[str] = []

    @property
    def takes_all(self) -> bool:
        return not self.is_redo and self.since is None

    def choose(self, page: list[ListedItem], known: Mapping[str, ItemHistory]) -> list[ListedItem]:
        self._some_names = self._some_names or [item.name for item in page]
        chosen = []
        for item in page:
            history = known.get(item.name)
            failed = history is not None and history.outcome != Outcome.OK
            is_done = bool(history and not failed and (history.run or 0) >= (self.since or 0))
            if self._is_wanted(item.name, is_done=is_done, failed=failed):
                chosen.append(item._replace(failed_before=failed))
            else:
                self.done += is_done
        return chosen

    def require_all_found(self) -> None:
        for name in self._unmatched.values():
            hint = suggest(name, self._some_names)
            raise UnknownItem(f'--only: no item is named "{name}"; {hint}')

    def _is_wanted(self, name: str, *, is_done: bool, failed: bool) -> bool:
        if self._only:
            if name.casefold() not in self._only:
                return False
            self._unmatched.pop(name.casefold(), None)
            if not self._failed:
                return True
        # With no full run to make good, --failed takes only what has been seen to fail.
        return failed if self._failed and self.since is None else not is_done


def start_selection(
    earlier: list[EarlierRun], options: Mapping[str, Any], *, resume: bool
) -> Selection:
    """The selection for a run with these stored flags, given the job's runs, newest first."""
    if not (options.get("only") or options.get("failed")):
        return Selection(options, _unfinished_since(earlier, options) if resume else None)
    for index, run in enumerate(earlier):
        if run.has_items and not run.redo:
            resumed = _unfinished_since(earlier[index + 1 :], run.options) if resume else None
            return Selection(options, resumed or run.id)
    return Selection(options, None)


def _unfinished_since(earlier: list[EarlierRun], options: Mapping[str, Any]) -> int | None:
    """The first of the latest full runs that were all cut short, and had the same params."""
    since = None
    for run in earlier:
        if run.options.get("only"):
            continue
        if run.status in _GOT_TO_ITS_END:
            break
        if run.redo or not run.has_items:
            continue
        if run.status not in _CUT_SHORT or params_of(run.options) != params_of(options):
            break
        since = run.id
    return since
