"""Reads a company by its recipe in place of the browser, and tries the drafts of new recipes."""

from dataclasses import replace

from scrapers.crawl import recipe_checks as checks
from scrapers.crawl.sources import SourceReader
from scrapers.history import RecipeHistory
from scrapers.protocol import FetchFailure
from scrapers.recipes.recipe import Recipe
from scrapers.result import RENDERED, ScrapeResult
from scrapers.weighing import weigh
from supervisor import HostError, StepclockError


class Recipes:
    """One company's recipe during one read. It keeps the reader's `history.recipe` up to date.

    Whenever the browser is needed, the recipe is dropped first. So a check is the same as
    learning it again, and no recipe outlives a read that did not vouch for it.
    """

    def __init__(self, reader: SourceReader, enabled: bool) -> None:
        self._reader = reader
        self._enabled = enabled
        self._set_aside: str | None = None  # why the recipe's read was not believed

    @property
    def wants_draft(self) -> bool:
        return self._enabled and not self._state.wait

    @property
    def _state(self) -> RecipeHistory:
        return self._reader.history.recipe or RecipeHistory()

    def _remember(self, state: RecipeHistory) -> None:
        kept = state if self._enabled and state != RecipeHistory() else None
        self._reader.history = replace(self._reader.history, recipe=kept)

    async def read(self, now: float) -> ScrapeResult | None:
        """The list by the company's recipe, or None if the page has to be read."""
        state, before = self._state, self._reader.history
        is_usable = self._enabled and before.source in RENDERED
        if not (state.recipe and is_usable) or checks.is_check_due(state, now):
            self._remember(RecipeHistory(failures=state.failures, wait=state.wait))
            return None
        result = await self._replay(state.recipe, is_trial=False)
        if checks.asks_for_pause(result):
            self._remember(replace(state, reads=state.reads + 1))
            return result
        if reason := checks.reason_to_render(result, state, before.open):
            self._reader.history, self._set_aside = before, reason
            self._remember(checks.after_failure(state))
            return None
        self._remember(replace(state, reads=state.reads + 1, failures=0))
        return result

    async def learn(self, seen: ScrapeResult, now: float) -> None:
        """Keep the draft that came with the browser's read, if it gives the very same postings."""
        state, page = self._state, seen.first
        if self._set_aside:
            seen.notes.append(f"the recipe was set aside ({self._set_aside})")
        if state.wait:
            self._remember(replace(state, wait=state.wait - 1))
        if not page or (page.draft is None and page.draft_refusal is None):
            return
        if seen.redirected_to_home or weigh(seen, self._reader.history).doubt:
            return
        refusal = page.draft_refusal
        if page.draft:
            try:
                replayed = await self._replay(page.draft, is_trial=True)
            except HostError:  # It says nothing of the draft, and the browser's read stands.
                return
            if not (refusal := checks.difference(replayed, seen)):
                self._remember(checks.learnt(state, checks.proven(page.draft, replayed), seen, now))
                seen.notes.append("a recipe was learnt")
                return
        self._remember(checks.after_refusal(state))
        if refusal:
            seen.notes.append(f"no recipe ({refusal})")

    async def _replay(self, recipe: Recipe, *, is_trial: bool) -> ScrapeResult:
        """A timeout or a crash is the recipe's failure. A host's fault is raised."""
        try:
            return await self._reader.read_by_recipe(recipe, is_trial=is_trial)
        except HostError:
            raise
        except StepclockError as error:
            return ScrapeResult(recipe.page_url, failure=FetchFailure(str(error)))
