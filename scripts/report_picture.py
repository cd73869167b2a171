"""Take the README's picture of a live review, in which the sample's column `gold` plays the reviewer.

Run in the clone: python -m scripts.report_picture
"""

import argparse
import csv
import tempfile
from pathlib import Path

from benchmarks.support.live import running_review
from benchmarks.support.page import open_chromium

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "hf_lld" / "data" / "sample" / "train.csv"
WIDTH = 1200
ROWS_REVIEWED = 60


def main() -> None:
    """Review some rows, with a refit after each so that the plot has every point, and photograph the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", default=ROOT / "docs" / "images" / "report.png")
    arguments = parser.parse_args()
    with SAMPLE.open(newline="", encoding="utf-8") as file:
        gold = [line["gold"] for line in csv.DictReader(file)]
    with tempfile.TemporaryDirectory() as folder, running_review([SAMPLE, "--output-dir", folder]) as command:
        for _ in range(ROWS_REVIEWED):
            command.review(1, gold.__getitem__)
            command.findings()
        with open_chromium() as browser:
            page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, device_scale_factor=1.25)
            page.goto(command.address)
            page.locator("#stop-plot .course").wait_for()
            overview = page.locator("#overview").bounding_box()
            height = overview["y"] + overview["height"] + 14
            page.screenshot(path=arguments.output, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


if __name__ == "__main__":
    main()
