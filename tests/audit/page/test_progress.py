"""The page counts the reviews that follow the queue, as the next audit will."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from hf_lld import audit_labels
from tests.audit.page.browsing import CLASSES, TEXTS, download, exported, line_of, listed_rows, press
from tests.tiny import flipped, topic_texts


def counted(page):
    return int(page.text_content("#progress-text").split()[0])


def test_rows_decided_in_the_list_are_no_progress_and_the_page_says_so_before_the_export(show, tmp_path):
    page = show(made_up_audit(TEXTS, CLASSES))
    expect(page.locator("#review-advice")).to_be_hidden()
    for row in (20, 31):
        line_of(page, row).get_by_text("Change to").click()
    expect(page.locator("#progress-text")).to_have_text("0 of 30 reviewed")
    download(page, tmp_path)
    expect(page.locator("#export-advice")).to_contain_text("Once you have decided 10 rows of the queue in order")

    page.evaluate("scrollTo(0, 0)")
    press(page, "ka" * 5)
    expect(page.locator("#review-advice")).to_contain_text("2 reviews from outside the queue's order")


@pytest.mark.parametrize(
    ("keys", "warns"), [("s" + "k" * 10, False), ("ss" + "k" * 12, True), ("jjjj" + "a" * 10, False)]
)
def test_the_page_warns_of_skips_before_they_can_matter_and_junk_is_none(show, keys, warns):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, keys)
    assert counted(page) == keys.count("k") + keys.count("a")
    assert ("skipped rows" in page.text_content("#review-advice")) == warns


def test_the_count_is_the_next_audits_and_the_next_round_goes_on_from_it(show, tmp_path):
    texts, truth = topic_texts(150, classes=3)
    audit = audit_labels(texts, flipped(truth, 0.25), encoder=None)
    page = show(audit)
    press(page, "ka" * 16 + "js" + "ka" * 8)
    before = counted(page)
    again = audit.with_reviews(download(page, tmp_path))
    assert again.uncertain_rows > 0
    assert again.sampled_rows + again.uncertain_rows == before

    page.evaluate("localStorage.clear()")
    page = show(again)
    assert page.text_content("#progress-text") == f"{before} of 100 reviewed"
    assert sum(line["drop"] == "yes" for line in exported(page)) == again.data.dropped.sum() > 0


def test_round_two_does_not_ask_for_ten_reviews_from_someone_who_has_made_thirty(show):
    texts, truth = topic_texts(150, classes=3)
    audit = audit_labels(texts, flipped(truth, 0.25), encoder=None)
    queue = pd.DataFrame(audit.queue()).iloc[[*range(30), -1]]
    queue["reviewed_label"] = truth[queue["row"]]
    queue.loc[queue.index[-1], "picked"] = "hand"
    page = show(audit.with_reviews(queue))
    expect(page.locator("#progress-text")).to_have_text("30 of 100 reviewed")
    expect(page.locator("#stop-notes")).to_contain_text("Once cleaned")
    assert "10 rows" not in page.inner_text("#overview") + page.inner_text("#review")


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
