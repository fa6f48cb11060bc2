"""The warm browser of a `python` job, which gives each item a page in a new context.

One code drives both of Playwright's APIs: `wait` awaits what the async one returns.
"""

from typing import Any
from urllib.request import getproxies_environment

from playwright.async_api import async_playwright
from playwright.sync_api import sync_playwright

from supervisor.browser.launch import QUIET_SWITCHES, start_browser
from supervisor.browser.proxy import FilteringProxy
from supervisor.functions.child.loading import wait
from supervisor.functions.child.session import call_item
from supervisor.functions.protocol import Failure, ListedItem, Program, WithFiles


class WarmBrowser:
    """Unlike a scrape's browser, it loads images and fonts, and may reach any address."""

    def __init__(self, program: Program, is_async: bool) -> None:
        assert program.browser
        self._options = dict(program.context)
        self._setup_context: Any = None
        launch: dict[str, Any] = {"args": QUIET_SWITCHES}
        if getproxies_environment().keys() & {"http", "https", "all"}:
            proxy = FilteringProxy()  # It reads those variables as every other request does.
            proxy.open(None)
            launch["proxy"] = {"server": proxy.url, "bypass": "<-loopback>"}
        driver = async_playwright if is_async else sync_playwright
        self._browser, _ = start_browser(program.browser, launch, driver, wait)
        # Options that Playwright refuses are the job's fault, and must not be every page's.
        if self._options:
            wait(wait(self._browser.new_context(**self._options)).close())

    def open_page(self) -> Any:
        return wait(wait(self._browser.new_context(**self._options)).new_page())

    def close_pages(self) -> bool:
        """Close the item's context, and any that it made. Returns whether the browser lives."""
        try:
            for context in self._browser.contexts:
                if context is not self._setup_context:
                    wait(context.close())
        except Exception:  # A driver that has died raises a bare Exception.
            return False
        return bool(self._browser.is_connected())

    def keep_login(self, page: Any, *, keep_open: bool) -> None:
        """Start every later context with the cookies and storage of `page`'s."""
        self._options["storage_state"] = wait(page.context.storage_state(indexed_db=True))
        if keep_open:
            self._setup_context = page.context
        else:
            wait(page.context.close())


def call_item_with_page(
    program: Program, run_folder: str, item: ListedItem
) -> str | Failure | WithFiles:
    return call_item(program, run_folder, item, WarmBrowser)
