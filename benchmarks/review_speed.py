"""How soon `hf-lld review` shows the next row after a key, while it refits, in headless Chromium."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.support.live import running_review
from benchmarks.support.page import open_chromium, write_made_up_rows
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.reproduce.runs import Run

PLANS = grid(rows=[5_000, 100_000], classes=[6], keys=[300])
SECONDS_BETWEEN_KEYS = 0.3
LIMIT_MS = 100

# The clock starts when the browser gets the key, even if the page is then busy, and stops once the next row is painted.
TIME_KEYS = """() => {
  let key;
  window.timings = [];
  addEventListener("keydown", (event) => {
    key = { time: event.timeStamp, isRefitting: document.querySelector("#freshness").textContent !== "Up to date" };
  }, { capture: true });
  new MutationObserver(() => {
    const { time, isRefitting } = key;
    const afterPaint = () => window.timings.push([performance.now() - time, isRefitting]);
    requestAnimationFrame(() => setTimeout(afterPaint));
  }).observe(document.querySelector("#card-row"), { childList: true });
}"""


def review_rows(page: Page, truth: np.ndarray, count: int) -> None:
    """Give each row its true class, at a pace that few reviewers could keep up."""
    for done in range(count):
        row = int(page.text_content("#card-row").split()[1])
        page.keyboard.press(str(truth[row]))
        time.sleep(SECONDS_BETWEEN_KEYS)
        while page.evaluate("window.timings.length") <= done:
            time.sleep(SECONDS_BETWEEN_KEYS)


def run(rows: int, classes: int, keys: int) -> Run:
    with open_chromium() as browser, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = write_made_up_rows(folder / "data.csv", rows, classes)
        with running_review([folder / "data.csv", "--output-dir", folder / "review", "--encoder", "none"]) as command:
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(command.address)
            page.locator("#saved-count").filter(has_text="saved").wait_for()
            page.evaluate(TIME_KEYS)
            started = time.perf_counter()
            review_rows(page, truth, keys)
            seconds_a_refit = (time.perf_counter() - started) / (command.state()["refit"] - 1)
            milliseconds, is_refitting = np.array(page.evaluate("window.timings")).T
        return {
            "median_ms": round(float(np.median(milliseconds))),
            "p95_ms": round(float(np.quantile(milliseconds, 0.95))),
            "slowest_ms": round(float(milliseconds.max())),
            "late_keys": int(np.count_nonzero(milliseconds > LIMIT_MS)),
            "keys_during_refit": int(np.count_nonzero(is_refitting)),
            "refit_s": round(seconds_a_refit, 1),
            "chromium": browser.version,
            "load_average": round(os.getloadavg()[0], 1),
        }


def speed_table(runs: list[Run]) -> str:
    templates = {
        "Keys (during a refit)": "{keys} ({keys_during_refit})",
        "Median": "{median_ms} ms",
        "95th percentile": "{p95_ms} ms",
        "Slowest": "{slowest_ms} ms",
        f"Over {LIMIT_MS} ms": "{late_keys}",
        "New figures every": "{refit_s} s",
        "Load average": "{load_average}",
    }
    return table(runs, {"Rows": "{rows:,}"}, {heading: single(template) for heading, template in templates.items()})
