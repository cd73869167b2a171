from collections import Counter

from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from tests.audit.page.browsing import CLASSES, TEXTS, listed_rows, press, ranking


def plotted(page):
    cells = page.locator("#matrix button").evaluate_all(
        "cells => cells.map(cell => [+cell.dataset.given, +cell.dataset.suggested, +cell.textContent])"
    )
    return {(given, suggested): count for given, suggested, count in cells}


def test_the_page_makes_no_claim_of_its_own_about_the_rate(show):
    audit = made_up_audit(TEXTS, CLASSES)
    audit.flagged[:] = False
    audit.summary.update(flagged_rows=0, estimated_noise_rate=0.0, headline="The rate cannot be told without review.")
    page = show(audit)
    expect(page.locator("#headline")).to_have_text("The rate cannot be told without review.")
    expect(page.locator("#notes")).to_have_text("This audit is made up.")
    expect(page.locator("#nothing-flagged")).to_be_visible()
    assert "%" not in page.inner_text("#summary")


def test_each_class_shows_the_rate_that_the_summary_gives(show):
    audit = made_up_audit(TEXTS, CLASSES)
    for entry, rate in zip(audit.summary["classes"], [None, 0.169, 0.0002], strict=True):
        entry["estimated_noise_rate"] = rate
    expect(show(audit).locator("#class-rows td:last-child")).to_have_text(["16.9%", "<0.1%", "–"])


def test_the_plot_counts_labelled_rows_and_a_cell_filters_the_list(show):
    audit = made_up_audit(TEXTS, CLASSES)
    audit.given[0] = -1
    pairs = list(zip(audit.given.tolist(), audit.suggested.tolist(), strict=True))
    page = show(audit)
    assert plotted(page) == Counter(pairs[1:])
    page.locator("#matrix button").first.focus()
    press(page, ["ArrowRight", "Enter"])
    assert listed_rows(page) == [row for row in ranking(audit) if pairs[row] == (0, 1)] != []


def test_with_77_classes_the_plot_has_every_one_of_the_most_confused_pairs(show):
    audit = made_up_audit([f"message {row}" for row in range(2000)], [str(index) for index in range(77)])
    pairs = {
        (int(pair["label"]), int(pair["suggested_label"])): pair["rows"] for pair in audit.summary["confused_pairs"]
    }
    assert len(pairs) == 20
    assert plotted(show(audit)).items() >= pairs.items()


def test_a_group_of_duplicates_lists_its_rows(show):
    audit = made_up_audit(TEXTS, CLASSES)
    groups = [{"text": "same", "rows": [row, row + 20], "labels": {"account": 1, "billing": 1}} for row in range(12)]
    audit.summary["conflicting_duplicates"] = groups
    page = show(audit)
    page.click("#more-duplicates")
    page.get_by_text("List 2 rows").last.click()
    assert sorted(listed_rows(page)) == [11, 31]


def test_markup_anywhere_shows_as_text(show):
    markup = "</script><!--<script><img src=x onerror=\"document.title='ran'\"><b>$data &amp;"
    audit = made_up_audit([markup] * 4, [markup, "plain"])
    duplicates = [{"text": markup, "rows": [0, 1], "labels": {markup: 1, "plain": 1}}]
    audit.summary.update(encoder=markup, headline=markup, notes=[markup], conflicting_duplicates=duplicates)
    page = show(audit, source=f"</title>{markup}")
    page.fill("#search", "<b>$data")
    expect(page.locator("mark")).to_have_count(4)
    page.click("#choose")
    for selector in (
        "#card-text",
        "#keep strong",
        "#headline",
        "#notes",
        "#matrix tbody th",
        ".rows .text",
        ".groups p",
    ):
        assert page.locator(selector).first.text_content() == markup
    assert page.locator("img, b").count() == 0
    assert page.title() == f"Label audit of </title>{markup}"
