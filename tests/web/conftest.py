import pytest
from playwright.sync_api import expect, sync_playwright

from tests.faults import FLAGS, chromium
from tests.web.panel import Tab

WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 360, "height": 740}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=FLAGS)


@pytest.fixture
def new_tab(browser):
    """`new_tab(panel)` is a `Tab` with cookies of its own. With `narrow`, it is a phone's."""

    def new_tab(panel, narrow=False, **options):
        return Tab(browser.new_context(viewport=NARROW if narrow else WIDE, **options), panel)

    yield new_tab
    for context in browser.contexts:
        context.close()
