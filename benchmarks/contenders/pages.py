"""Hand-written Playwright loops with a context for each page, and the functions that they call."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor


def read(item, page):
    page.goto(item["url"])
    return page.inner_text("h1")


async def read_async(item, page):
    await page.goto(item["url"])
    return await page.inner_text("h1")


def threads(launch, width, items):
    """The sync API needs a driver, and so a browser, for each thread."""
    from playwright.sync_api import sync_playwright

    def work(_):
        found = []
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(**launch)
            for item in items:
                with browser.new_context() as context:
                    found.append(read(item, context.new_page()))
        return found

    with ThreadPoolExecutor(width) as pool:
        return [value for found in pool.map(work, range(width)) for value in found]


async def tasks(launch, width, items):
    """The async API's tasks share one browser."""
    from playwright.async_api import async_playwright

    async def work(browser):
        for item in items:
            async with await browser.new_context() as context:
                found.append(await read_async(item, await context.new_page()))

    found = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**launch)
        await asyncio.gather(*(work(browser) for _ in range(width)))
    return found


if __name__ == "__main__":
    flavour, width, options, *urls = sys.argv[1:]
    given = json.loads(options), int(width), iter([{"url": url} for url in urls])
    values = threads(*given) if flavour == "sync" else asyncio.run(tasks(*given))
    print(json.dumps({"values": values}))
