"""Decides when a recipe is used, believed and learnt. These are plain functions, with no I/O."""

import heapq
from dataclasses import replace
from zlib import crc32

from scrapers.history import CompanyHistory, RecipeHistory
from scrapers.recipes.recipe import Recipe
from scrapers.result import ScrapeResult
from scrapers.weighing import weigh

# The browser reads the page again after this many reads by a recipe, or this many seconds.
READS_BETWEEN_CHECKS = 7
SECONDS_BETWEEN_CHECKS = 2 * 86400.0
LARGE_DROP = 0.2  # the share of the postings, if that is more than one
SAMPLE_SIZE = 50
LONGEST_WAIT = 32  # in reads by the browser, before the next try to learn
_USUAL_PAGE_SIZES = (10, 12, 15, 25)  # and their multiples


def is_check_due(state: RecipeHistory, now: float) -> bool:
    is_recent = 0 <= now - state.checked_at < SECONDS_BETWEEN_CHECKS
    return state.reads >= READS_BETWEEN_CHECKS or not is_recent


def learnt(state: RecipeHistory, recipe: Recipe, seen: ScrapeResult, now: float) -> RecipeHistory:
    """The state once `recipe` has given the postings that the browser has `seen`."""
    return RecipeHistory(recipe, now, sample=_sample(seen), failures=state.failures)


def after_failure(state: RecipeHistory) -> RecipeHistory:
    """A recipe that has worked is learnt anew at once. One that never did has to wait."""
    return after_refusal(state) if state.failures else RecipeHistory(failures=1)


def after_refusal(state: RecipeHistory) -> RecipeHistory:
    failures = min(state.failures + 1, 10)
    return RecipeHistory(failures=failures, wait=min(2 ** (failures + 1), LONGEST_WAIT))


def asks_for_pause(result: ScrapeResult) -> bool:
    """Whether the site wants fewer requests. A browser would only send it more."""
    failure = result.failure or result.later_failure
    return bool(failure and (failure.status == 429 or (failure.transient and failure.retry_after)))


def fault_of(result: ScrapeResult) -> str | None:
    """Why a recipe's read is not a whole list of jobs."""
    if result.failure:
        return result.failure.detail
    if result.incomplete_reason:
        return result.incomplete_reason
    if not result.is_convincing:
        return "the list is empty"
    if result.total is not None and not result.meets_total:
        return f"the answer states {result.total:,} postings and gave {len(result.postings):,}"
    return "the list may go on" if weigh(result, CompanyHistory()).doubt else None


def reason_to_render(result: ScrapeResult, state: RecipeHistory, open_postings: int) -> str | None:
    """Why a recipe's read is not believed without the browser."""
    recipe, found = state.recipe, len(result.postings)
    assert recipe
    if fault := fault_of(result):
        return fault
    gone = len(set(state.sample).difference(map(_checksum, result.postings)))
    if _is_large(open_postings - found, open_postings) or _is_large(gone, len(state.sample)):
        return "many postings are gone"
    if recipe.is_guess and result.pages_with_postings > 1:
        return "the list has grown a second page"
    if result.meets_total:
        return None
    if recipe.turns and not recipe.is_guess:
        last = next(batch for batch in reversed(result.batches) if batch)
        ends_full = last >= recipe.page_size and found < open_postings
        return "the list has shrunk to end on a full page" if ends_full else None
    # With no total and no known pages, a posting that is gone may have moved to a second page.
    is_round = any(found % size == 0 for size in _USUAL_PAGE_SIZES)
    may_be_cut = gone or (is_round and _sample(result) != state.sample)
    return "the list may fill a page" if may_be_cut and found >= recipe.page_size else None


def difference(replayed: ScrapeResult, seen: ScrapeResult) -> str | None:
    """Why a draft's read is not the browser's. Every field of every posting counts."""
    if fault := fault_of(replayed):
        return f"without the browser, {fault}"
    if replayed.postings != seen.postings:
        return "without the browser, the request gives other postings"
    return None


def proven(draft: Recipe, replayed: ScrapeResult) -> Recipe:
    """A guessed way to the next page is no guess once it has led to the browser's postings."""
    return replace(draft, is_guess=False) if replayed.pages_with_postings > 1 else draft


def _is_large(lost: int, of: int) -> bool:
    return lost > max(1, LARGE_DROP * of)


def _sample(result: ScrapeResult) -> tuple[int, ...]:
    return tuple(heapq.nsmallest(SAMPLE_SIZE, map(_checksum, result.postings)))


def _checksum(key: str) -> int:
    return crc32(key.encode(errors="replace"))
