"""The checks' lists, and the page of a comparison."""

import re

import pandas as pd
from playwright.sync_api import expect

from hf_lld import audit_labels, compare_models
from tests.audit.page.browsing import download, listed_rows, press
from tests.tiny import made_up_sentences, topic_texts

MARKUP = "<img src=x onerror=alert(1)></script>"


def test_each_check_lists_its_rows(show):
    texts, labels = topic_texts(100)
    audit = audit_labels([*texts, MARKUP, texts[3]], [*labels, 0, 0], test=([MARKUP + "!"], [0]), encoder=None)
    page = show(audit)
    for name, rows in {"strays": [100], "copies": [101]}.items():
        page.click(f"#{name}-count button")
        assert listed_rows(page) == rows
    page.get_by_role("button", name="like row 3").click()
    assert sorted(listed_rows(page)) == [3, 101]
    expect(page.locator("#test-copies .text")).to_have_text([MARKUP + "!", MARKUP])


def test_a_comparison_is_reviewed_blind_and_in_rounds(context, tmp_path):
    texts = [MARKUP + text for text in made_up_sentences(40)]
    table = pd.DataFrame({"text": texts, "label": list("bc" * 20), "old": list("ab" * 20), "new": list("ba" * 20)})
    page, reviewed = context.new_page(), None
    for done in (12, 24):
        comparison = compare_models(table, ["old", "new"], reviewed=reviewed)
        comparison.save(tmp_path / str(done))
        page.goto((tmp_path / str(done) / "report.html").as_uri())
        expect(page.locator("#card-text")).to_have_text(comparison.queue()["text"][0])
        expect(page.locator("#headline")).to_have_text(comparison.summary["headline"])
        expect(page.locator("#notes li")).to_have_text(comparison.summary["notes"])
        expect(page.locator("#card-question")).to_contain_text("Which class is right?")
        for key in "kkkkkkaaaaaa":
            assert page.locator("#choices strong").all_text_contents() == ["a", "b"]
            press(page, key)
            assert re.fullmatch(r"Row \d+ labelled [ab]\.", page.text_content("#last-action"))
        expect(page.locator("#progress-text")).to_have_text(f"{done} of 30 reviewed")
        reviewed = download(page, tmp_path)
    assert "compare_models" in page.text_content("#compare-command") and not page.is_visible("#suspects")
    assert compare_models(table, ["old", "new"], reviewed=reviewed).summary["sampled_rows"] == 24


def test_the_reviews_of_other_models_are_no_progress_in_a_comparison(context, tmp_path):
    table = pd.DataFrame({"text": made_up_sentences(80), "label": "a", "old": "a", "new": list("bc" * 40)})
    table.loc[:9, "label"] = "b"
    table["third"] = ["b"] * 50 + ["a"] * 30
    page = context.new_page()

    def open_comparison(name, columns, reviewed=None):
        compare_models(table, columns, reviewed=reviewed, label_column="label").save(tmp_path / name)
        page.goto((tmp_path / name / "report.html").as_uri())

    open_comparison("first", ["old", "new"])
    press(page, "ka" * 6)
    reviewed = download(page, tmp_path)
    open_comparison("second", ["old", "third"])
    expect(page.locator("#progress-text")).to_have_text("0 of 30 reviewed")
    expect(page.locator("#export-count")).to_have_text("0")

    # Both queues have the same order, so reviews count only as far as they are this queue's first rows.
    scattered = pd.read_csv(reviewed).query("queue_position > 6")
    open_comparison("third", ["old", "third"], scattered)
    expect(page.locator("#progress-text")).to_have_text("0 of 30 reviewed")
