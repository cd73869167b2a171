"""How quickly the audit's page is built, opens and answers, in headless Chromium on made-up audits.

Run: python benchmarks/report_page.py
"""

import argparse
import os
import platform
import random
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page
from report_support import made_up_audit, open_chromium

from hf_lld.audit.report import render_report
from hf_lld.io.storage import write_json, write_text

CLASSES = [f"class_{index}" for index in range(150)]
WORDS_PER_TEXT = 20

# The clock stops after layout, so it covers the page's work and not the test driver's.
TIME_EVENT = """([selector, type]) => {
  const start = performance.now();
  document.querySelector(selector).dispatchEvent(new Event(type, {bubbles: true}));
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
    write_text(path, render_report(**audit))
    result = {"rows": count, "build_s": round(time.perf_counter() - start, 1), "file_mb": path.stat().st_size // 10**6}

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--output", default=Path(__file__).parent / "results" / "report_page.json")
    arguments = parser.parse_args()
    with open_chromium() as browser, tempfile.TemporaryDirectory() as folder:
        result = {
            "machine": f"{platform.machine()}, {os.cpu_count()} cores, Chromium {browser.version}",
            "load_average": round(os.getloadavg()[0], 1),
            "classes": len(CLASSES),
            "words_per_text": WORDS_PER_TEXT,
            "runs": [measure(browser, count, Path(folder) / "report.html") for count in arguments.rows],
        }
    write_json(arguments.output, result)
    print(result)


if __name__ == "__main__":
    main()
