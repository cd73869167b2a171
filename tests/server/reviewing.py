"""What a reviewer does with the live page, and what the folder then holds."""

import re

from playwright.sync_api import expect

from tests.audit.page.browsing import press
from tests.cli.commands import read_csv


def shown_row(page):
    return int(re.search(r"\d+", page.text_content("#card-row"))[0])


def decide(page, keys):
    """Press the keys that decide one row, wait until the page has confirmed that, and return the row."""
    row = shown_row(page)
    press(page, keys)
    expect(page.locator("#last-action")).to_contain_text(re.compile(rf"^Row {row}\b"))
    return row


def wait_for_refit(page):
    expect(page.locator("#freshness")).to_have_text("Up to date")


def write_cleaned(page):
    page.click("#write-cleaned")
    expect(page.locator("#cleaned-outcome")).to_contain_text("Wrote")


def saved_labels(folder):
    path = folder / "reviewed.csv"
    return {int(line["row"]): line["reviewed_label"] for line in read_csv(path)} if path.exists() else {}
