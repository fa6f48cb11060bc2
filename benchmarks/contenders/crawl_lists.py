"""Tuned Crawlee on lists that it must page through: its Playwright crawler, or its adaptive one.

It is told the selectors, and pages within one call into the page, which is its quickest way.
"""

import asyncio
import json
import sys
from pathlib import Path

from crawlee import ConcurrencySettings, service_locator
from crawlee.storage_clients import MemoryStorageClient

from benchmarks.contenders import LEAN

READ_ALL = """async () => {
  const app = document.getElementById("app"), found = {};
  const drawn = () => new Promise(ok => new MutationObserver(ok).observe(app, {childList: true}));
  if (!app.querySelector("li.job")) await drawn();
  while (true) {
    for (const link of app.querySelectorAll("li.job a")) found[link.href] = link.textContent;
    const next = app.querySelector("button.next:enabled");
    if (!next) return Object.entries(found).map(([url, title]) => ({url, title}));
    next.click();
    await drawn();
  }
}"""
PREDICTOR_KEY = "predictor"


async def _playwright(shared, browser):
    from crawlee.crawlers import PlaywrightCrawler

    crawler = PlaywrightCrawler(**shared, **browser)

    @crawler.router.default_handler
    async def read(context):
        await context.push_data(await context.page.evaluate(READ_ALL))

    return crawler


async def _adaptive(shared, browser):
    """An empty result of a plain request is not believed, and sends the page to the browser."""
    from crawlee.crawlers import AdaptivePlaywrightCrawler
    from crawlee.crawlers._adaptive_playwright._rendering_type_predictor import (
        DefaultRenderingTypePredictor,
    )

    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        rendering_type_predictor=DefaultRenderingTypePredictor(
            persistence_enabled=True, persist_state_key=PREDICTOR_KEY
        ),
        result_checker=lambda result: any(call["data"] for call in result.push_data_calls),
        playwright_crawler_specific_kwargs=browser,
        **shared,
    )

    @crawler.router.default_handler
    async def read(context):
        try:
            page = context.page
        except RuntimeError:  # A plain request.
            links = context.parsed_content.css("li.job a")
            found = [{"url": a.attrib["href"], "title": a.css("::text").get()} for a in links]
        else:
            found = await page.evaluate(READ_ALL)
        await context.push_data(found)

    return crawler


async def crawl(mode, width, program, kept, urls):
    """`kept` is the file in which the adaptive crawler's predictor outlives the memory storage."""
    shared = {
        "storage_client": MemoryStorageClient(),
        "concurrency_settings": ConcurrencySettings(
            min_concurrency=width, max_concurrency=width, desired_concurrency=width
        ),
    }
    launch = {"executable_path": program, "chromium_sandbox": False, "args": LEAN}
    browser = {
        "browser_launch_options": launch,
        "fingerprint_generator": None,
        "browser_new_context_options": {"no_viewport": True},
        "goto_options": {"wait_until": "domcontentloaded"},
    }
    if mode == "adaptive":
        service_locator.set_storage_client(shared["storage_client"])
    crawler = await {"playwright": _playwright, "adaptive": _adaptive}[mode](shared, browser)
    store = await crawler.get_key_value_store()
    if mode == "adaptive" and kept.exists():
        await store.set_value(PREDICTOR_KEY, json.loads(kept.read_text()))
    await crawler.run(urls)
    report = {"postings": [[i["url"], i["title"]] for i in (await crawler.get_data()).items]}
    if mode == "adaptive":
        state = await store.get_value(PREDICTOR_KEY)
        assert state, "the predictor kept nothing"
        kept.write_text(json.dumps(state))
    return report


if __name__ == "__main__":
    mode, width, program, kept, *urls = sys.argv[1:]
    print(json.dumps(asyncio.run(crawl(mode, int(width), program, Path(kept), urls))))
