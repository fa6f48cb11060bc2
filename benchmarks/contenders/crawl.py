"""Crawlee on a list of pages, two at once."""

import asyncio
import json
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient

from benchmarks.contenders import LEAN, QUIET

READ = "links => links.map(link => ({title: link.textContent, url: link.href}))"


async def crawl(mode, browser, urls):
    launch = {"executable_path": browser, "chromium_sandbox": False, "args": QUIET}
    settings = {}
    if mode != "default":
        launch["args"] = LEAN
        settings = {
            "storage_client": MemoryStorageClient(),
            "fingerprint_generator": None,
            "browser_new_context_options": {"no_viewport": True},
            "goto_options": {"wait_until": "domcontentloaded"},
            "use_incognito_pages": mode == "isolated",
        }
    two = ConcurrencySettings(min_concurrency=2, max_concurrency=2, desired_concurrency=2)
    crawler = PlaywrightCrawler(concurrency_settings=two, browser_launch_options=launch, **settings)

    @crawler.router.default_handler
    async def read(context):
        await context.page.wait_for_selector("li.job", state="attached")
        await context.push_data(await context.page.eval_on_selector_all("li.job a", READ))

    await crawler.run(urls)
    return len({item["url"] for item in (await crawler.get_data()).items})


if __name__ == "__main__":
    print(json.dumps({"postings": asyncio.run(crawl(sys.argv[1], sys.argv[2], sys.argv[3:]))}))
