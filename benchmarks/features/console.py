"""How long the console's pages take to fill, in a browser that has nothing in its cache."""

import shutil
import time
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from tests.console.conftest import FLAGS

# With what is there once each has its records.
PAGES = {
    "/rolls": "main tbody tr",
    "/rolls/1": ".pieces dl",
    "/defects": "main a[href*='/defects/']",
    "/statistics": ".statistics:not([aria-busy]) *",
}


def pages(url: str) -> Iterator[tuple[str, float]]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for path, filled in PAGES.items():
            page = browser.new_page(viewport={"width": 1920, "height": 1080})
            began_s = time.perf_counter()
            page.goto(f"{url}/#{path}")
            page.wait_for_function("(filled) => document.querySelector(filled)", arg=filled)
            yield f"console #{path}, by the wall clock", 1000 * (time.perf_counter() - began_s)
            page.close()
