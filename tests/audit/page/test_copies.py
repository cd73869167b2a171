"""A decision says how many rows it covers, and a group of copies is decided at once."""

import pytest
from playwright.sync_api import expect

from hf_lld import audit_labels
from tests.audit.page.browsing import download, exported_labels, line_of, press, with_queue
from tests.plain_mistakes import NOISY, ROWS, TEXTS

COPIES = list(range(ROWS, ROWS + 5))


@pytest.fixture
def audit():
    labels = [*NOISY, "good", "good", "good", "bad", "bad"]
    return with_queue(audit_labels([*TEXTS, *["thank you"] * 4, "Thank  you"], labels, encoder=None), [ROWS, 0])


def test_a_label_covers_as_many_rows_as_the_card_says(show, audit, tmp_path):
    page = show(audit)
    expect(page.locator("#card-copies")).to_contain_text("This text is in 5 rows. A label decides them all")
    press(page, "a")
    expect(page.locator("#last-action")).to_have_text(f"Row {ROWS}, with 4 copies, changed to bad.")
    expect(page.locator("#card-copies")).to_be_hidden()
    expect(line_of(page, COPIES[1]).locator(".verdict")).to_have_text(f"✓ bad (as its copy, row {ROWS})")
    assert audit.with_reviews(download(page, tmp_path)).suggested_labels[ROWS:] == ["bad"] * 5


def test_all_copies_are_dropped_and_brought_back_at_once(show, audit):
    page = show(audit)
    press(page, "d")
    assert exported_labels(page) == dict.fromkeys(COPIES, "")
    press(page, "uj")
    assert exported_labels(page) == {ROWS: ""}


def test_a_group_with_different_labels_gets_one_that_overrules_an_earlier_review(show, audit, tmp_path):
    page = show(audit)
    line_of(page, COPIES[-1]).get_by_text("Keep").click()
    page.get_by_role("button", name="All: good").click()
    expect(page.locator("#duplicate-groups .verdict")).to_have_text("✓ good")
    assert audit.with_reviews(download(page, tmp_path)).suggested_labels[ROWS:] == ["good"] * 5
