"""The page counts reviews as the next audit will."""

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from hf_lld import audit_labels
from hf_lld.audit.output import report
from tests.audit.page.browsing import CLASSES, TEXTS, download, exported, line_of, listed_rows, press
from tests.tiny import flipped, topic_texts


def counted(page):
    return int(page.text_content("#progress-text").split()[0])


def test_rows_decided_in_the_list_are_no_progress_and_the_page_says_so_before_the_export(show, tmp_path):
    page = show(made_up_audit(TEXTS, CLASSES))
    expect(page.locator("#no-sample")).to_be_hidden()
    for row in (20, 31):
        line_of(page, row).get_by_text("Change to").click()
    expect(page.locator("#progress-text")).to_have_text("0 of 30 reviewed")
    page.click("#no-sample")
    expect(page.locator("#sample-advice")).to_be_in_viewport()
    expect(page.locator("#sample-advice")).to_contain_text("Go on in the queue")
    download(page, tmp_path)
    expect(page.locator("#export-advice")).to_contain_text("No fair sample yet")

    page.evaluate("scrollTo(0, 0)")
    press(page, "ka" * 5)
    expect(page.locator("#no-sample")).to_be_hidden()
    expect(page.locator("#sample-advice")).to_contain_text("correcting no other row: 2 reviews")


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ("s" + "k" * 10, 10),
        ("ssss" + "k" * 12, 0),
        ("ssss" + "k" * 36, 36),
        ("ssss" + "ka" * 5, 0),
        ("ssss" + "ka" * 6, 12),
        ("jjjjjj" + "a" * 10, 10),
        ("ka" * 5 + "sssssk", 10),
    ],
)
def test_gaps_are_allowed_by_the_outcomes_and_junk_is_none(show, monkeypatch, keys, count):
    monkeypatch.setattr(report, "SAMPLE_RULE", {"least": 10, "gapShare": 0.25, "oneSidedGapShare": 0.1})
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, keys)
    assert counted(page) == count
    assert page.locator("#no-sample").is_visible() == (count == 0)
    assert ("skipped rows" in page.text_content("#sample-advice")) == (count < keys.count("k") + keys.count("a"))


@pytest.mark.parametrize("seed", range(2))
def test_the_count_is_the_next_audits(show, tmp_path, seed):
    texts, truth = topic_texts(150, classes=3)
    labels = flipped(truth, 0.25)
    page = show(audit_labels(texts, labels, encoder=None))
    press(page, np.random.default_rng(seed).choice(list("kasj"), 40, p=[0.35, 0.3, 0.15, 0.2]))
    again = audit_labels(texts, labels, encoder=None, reviewed=download(page, tmp_path))
    assert again.sampled_rows == (counted(page) if counted(page) >= 10 else 0)
    before, dropped = counted(page), again.data.dropped.sum()
    page.evaluate("localStorage.clear()")
    page = show(again)
    assert counted(page) == before
    assert sum(line["drop"] == "yes" for line in exported(page)) == dropped > 0


def test_junk_has_a_key_a_button_a_filter_and_a_column(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, "jjuk")
    line_of(page, 30).get_by_text("Junk").click()
    page.reload()
    page.click("#clear-filters")
    page.select_option("#show", "junk")
    assert sorted(listed_rows(page)) == [0, 30]
    expect(page.locator(".verdict")).to_have_text(["✓ junk"] * 2)
    lines = [(line["row"], line["label"], line["drop"]) for line in exported(page)]
    assert lines == [("0", "", "yes"), ("1", "billing", ""), ("30", "", "yes")]
    # The page of an earlier release must find nothing that it would export as a class.
    assert '"label":null' in page.evaluate("localStorage[Object.keys(localStorage).find(key => key.endsWith(':30'))]")
