"""The usual script: a thread pool, with stepclock's own parser and nothing stored."""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import requests

from benchmarks.contenders import LEAN
from scrapers.pages.reader import read_page

_local = threading.local()


def fetch(url):
    _local.session = getattr(_local, "session", None) or requests.Session()
    return read_page(_local.session.get(url, timeout=15).text, url)


def render(url):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=LEAN).new_page()
        page.goto(url)
        return read_page(page.content(), url)


def fetch_or_render(url):
    listing = fetch(url)
    return render(url) if listing.needs_scripts else listing


if __name__ == "__main__":
    how, width, browser, *urls = sys.argv[1:]
    began, postings = time.perf_counter(), 0
    pool = ThreadPoolExecutor(int(width))
    futures = {pool.submit(globals()[how], url): url for url in urls}
    for future in as_completed(future for future, url in futures.items() if "/hung/" not in url):
        postings += len(future.result().postings)
    print(json.dumps({"postings": postings, "seconds": time.perf_counter() - began}), flush=True)
    os._exit(0)  # The hung page's thread is not waited for.
