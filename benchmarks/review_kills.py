"""Whether killing `hf-lld review` at random moments loses a decision that its page had confirmed."""

import csv
import random
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page

from benchmarks.support.live import running_review
from benchmarks.support.page import open_chromium, write_made_up_rows
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.reproduce.runs import Run

PLANS = grid(kills=[50], rows=[5_000])
LONGEST_RUN_SECONDS = 1.0

# This presses a key as soon as the last was answered, so a kill nearly always falls within a save. It notes each row
# and label for which the page then says that the decision was made.
KEEP_DECIDING = """() => {
  const text = (selector) => document.querySelector(selector).textContent;
  let pending;
  function press() {
    const button = Math.random() < 0.5 ? "#keep" : "#accept";
    pending = [Number(text("#card-row").split(" ")[1]), text(`${button} strong`)];
    document.querySelector(button).click();
  }
  window.confirmed = [];
  new MutationObserver(() => {
    if (!text("#last-action").startsWith(`Row ${pending[0]}`)) return;
    window.confirmed.push(pending);
    press();
  }).observe(document.querySelector("#last-action"), { childList: true });
  press();
}"""


def saved_labels(folder: Path) -> dict[int, str]:
    with (folder / "reviewed.csv").open(newline="", encoding="utf-8-sig") as file:
        return {int(line["row"]): line["reviewed_label"] for line in csv.DictReader(file)}


def still_running(processes: list[psutil.Process]) -> int:
    """Count those that have not ended within ten seconds. One that only waits to be collected has ended."""

    def is_running(process: psutil.Process) -> bool:
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return sum(map(is_running, processes))


def start_deciding(page: Page, address: str) -> int:
    """Open the page and set it deciding. Returns how many reviews it had at its start."""
    page.goto(address)
    count = page.locator("#saved-count").filter(has_text="saved").text_content()
    page.evaluate(KEEP_DECIDING)
    page.locator("#last-action").filter(has_text="Row").wait_for()
    return int(count.split()[0].replace(",", ""))


def kills_in_review(browser: Browser, data: Path, folder: Path, kills: int, seed: int) -> Run:
    """Resume and kill one review again and again. Each time, `reviewed.csv` must have every confirmed decision."""
    generator = random.Random(seed)
    confirmed: dict[int, str] = {}
    lost: set[int] = set()
    left_running = 0
    for _ in range(kills):
        with running_review([data, "--output-dir", folder, "--encoder", "none"]) as command, browser.new_page() as page:
            children = psutil.Process(command.process.pid).children()
            assert start_deciding(page, command.address) >= len(confirmed) - len(lost)
            time.sleep(generator.uniform(0, LONGEST_RUN_SECONDS))
            command.kill()
            page.locator("#server-problem").wait_for()
            confirmed |= dict(page.evaluate("window.confirmed"))
        saved = saved_labels(folder)
        lost |= {row for row, label in confirmed.items() if saved.get(row) != label}
        left_running += still_running(children)
    unconfirmed = len(saved.keys() - confirmed.keys())
    return {"confirmed": len(confirmed), "lost": len(lost), "unconfirmed": unconfirmed, "left_running": left_running}


def run(kills: int, rows: int) -> Run:
    with open_chromium() as browser, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_made_up_rows(folder / "data.csv", rows, classes=4)
        return kills_in_review(browser, folder / "data.csv", folder / "review", kills, seed=0)


def kills_table(runs: list[Run]) -> str:
    templates = {
        "Decisions confirmed": "{confirmed:,}",
        "Of those, lost": "{lost}",
        "Saved, but not yet confirmed": "{unconfirmed}",
        "Processes left running": "{left_running}",
    }
    return table(runs, {"Kills": "{kills}"}, {heading: single(template) for heading, template in templates.items()})
