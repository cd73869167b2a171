"""How quickly the audit's page is built, opens and answers, in headless Chromium on made-up audits."""

import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.support.page import made_up_audit, open_chromium, write_page
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.reproduce.runs import Run

CLASSES = [f"class_{index}" for index in range(150)]
WORDS_PER_TEXT = 20
PLANS = grid(rows=[100_000, 1_000_000])

# The clock stops after layout, so it covers the page's work and not the test driver's.
TIME_EVENT = """async ([selector, type]) => {
  const start = performance.now();
  document.querySelector(selector).dispatchEvent(new Event(type, {bubbles: true}));
  await new Promise((resolve) => setTimeout(resolve));
  document.body.offsetHeight;
  return performance.now() - start;
}"""


def milliseconds(page: Page, selector: str, event: str = "click", repeats: int = 1) -> int:
    return round(statistics.median(page.evaluate(TIME_EVENT, [selector, event]) for _ in range(repeats)))


def measure(browser: Browser, count: int, path: Path) -> dict[str, float]:
    generator = random.Random(0)
    words = [f"w{index}" for index in range(20_000)]
    audit = made_up_audit([" ".join(generator.choices(words, k=WORDS_PER_TEXT)) for _ in range(count)], CLASSES)
    start = time.perf_counter()
    write_page(path, audit)
    result = {"build_s": round(time.perf_counter() - start, 1), "file_mb": path.stat().st_size // 10**6}

    with browser.new_page() as page:
        start = time.perf_counter()
        page.goto(path.as_uri(), timeout=300_000)
        page.locator("#card-text").wait_for()
        result["open_s"] = round(time.perf_counter() - start, 1)
        result["decision_ms"] = milliseconds(page, "#keep", repeats=21)
        result["filter_ms"] = milliseconds(page, "#clear-filters", repeats=5)
        # Typing waits briefly for more keys. A change of filter runs the same search at once.
        page.evaluate("document.querySelector('#search').value = 'w123 '")
        result["first_search_ms"] = milliseconds(page, "#show", "change")
        result["search_ms"] = milliseconds(page, "#show", "change", repeats=5)
        result["full_plot_ms"] = milliseconds(page, "#matrix-size")
    return result


def run(rows: int) -> Run:
    with open_chromium() as browser, tempfile.TemporaryDirectory() as folder:
        results = measure(browser, rows, Path(folder) / "report.html")
        return {**results, "chromium": browser.version, "load_average": round(os.getloadavg()[0], 1)}


def speed_table(runs: list[Run]) -> str:
    templates = {
        "File": "{file_mb} MB",
        "Build": "{build_s} s",
        "Open": "{open_s} s",
        "A decision": "{decision_ms} ms",
        "Filter": "{filter_ms} ms",
        "Search (the first)": "{search_ms:,} ms ({first_search_ms:,} ms)",
        "Plot of all classes": "{full_plot_ms:,} ms",
    }
    return table(runs, {"Rows": "{rows:,}"}, {heading: single(template) for heading, template in templates.items()})
