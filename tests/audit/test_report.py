import csv
import shlex
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.support.page import CHROMIUM, made_up_audit, open_chromium
from hf_lld.audit import report
from hf_lld.io.storage import write_text
from hf_lld.io.table_writing import escape_formula
from hf_lld.labels.review_files import with_reviews
from hf_lld.labels.texts import LabelledTexts

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
expect.set_options(timeout=30_000)

CLASSES = ["account", "billing", "delivery"]
TEXTS = [f"message {row}" for row in range(40)]


@pytest.fixture(scope="module")
def browser():
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def context(browser):
    """A fresh profile. Any script error, or request beyond the page itself, fails the test."""
    problems = []
    with browser.new_context(offline=True) as context:
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        yield context
    assert problems == []


@pytest.fixture
def show(context, tmp_path):
    def open_page(audit):
        write_text(tmp_path / "report.html", report.render_report(**audit))
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return open_page


def change_row(audit, row, **values):
    for column, value in values.items():
        audit["rows"][column][audit["rows"]["row"].index(row)] = value


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def download(page):
    with page.expect_download() as started:
        page.click("#export")
    assert started.value.suggested_filename == "reviewed.csv"
    path = started.value.path()
    page.keyboard.press("Escape")
    return path


def exported(page):
    with download(page).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def exported_labels(page):
    return {int(line[0]): line[1] for line in exported(page)[1:]}


def listed_rows(page):
    return [int(text) for text in page.locator("#suspect-rows td:first-child").all_text_contents()]


def test_a_keyboard_review_survives_a_reload_and_is_exported_with_earlier_reviews(show):
    audit = made_up_audit(TEXTS, CLASSES)
    change_row(audit, 1, suggested=2)
    change_row(audit, 30, reviewed=1)
    page = show(audit)
    press(page, "kas2k")
    page.reload()
    expect(page.locator("#card-text")).to_have_text("message 5")
    press(page, "u")
    page.reload()
    expect(page.locator("#card-text")).to_have_text("message 4")

    assert exported(page) == [
        ["row", "label", "text"],
        ["0", "account", "message 0"],
        ["1", "delivery", "message 1"],
        ["3", "billing", "message 3"],
        ["30", "billing", "message 30"],
    ]
    expect(page.locator("#export-count")).to_have_text("4")
    command = shlex.split(page.text_content("#audit-command"))
    assert command[:7] == ["hf-lld", "audit", "my data.csv", "--reviewed", "reviewed.csv", "--encoder", "none"]


def test_classes_named_by_digits_are_chosen_by_their_own_keys(show):
    page = show(made_up_audit(TEXTS, ["0", "1"]))
    press(page, "10")
    assert exported_labels(page) == {0: "1", 1: "0"}


def test_skipped_rows_can_be_revisited_and_decisions_discarded(show):
    page = show({**made_up_audit(TEXTS, CLASSES), "queue": [7, 8]})
    press(page, "skka")
    expect(page.locator("#progress-text")).to_have_text("1 of 2 reviewed, 1 skipped")
    page.click("#revisit")
    expect(page.locator("#card-text")).to_have_text("message 7")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#discard")
    page.reload()
    expect(page.locator("#progress-text")).to_have_text("0 of 2 reviewed")


def test_keys_decide_nothing_while_typing_switched_off_or_out_of_sight(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    page.uncheck("#shortcuts")
    press(page, "k")
    page.check("#shortcuts")
    press(page, ["Control+a"])
    page.locator("#search").press_sequentially("ask")
    page.click("#clear-filters")
    page.locator("footer").scroll_into_view_if_needed()
    press(page, "k")
    expect(page.locator("#card-text")).to_be_in_viewport()
    expect(page.locator("#progress-text")).to_have_text("0 of 40 reviewed")


def test_decisions_follow_the_data_and_yield_to_a_later_reviewed_file(show):
    press(show(made_up_audit(TEXTS, CLASSES)), "kk")
    expect(show(made_up_audit([*TEXTS[:-1], "another"], CLASSES)).locator("#export")).to_be_disabled()
    relabelled = made_up_audit(TEXTS, CLASSES)
    change_row(relabelled, 39, label="billing", given=1)
    expect(show(relabelled).locator("#export")).to_be_disabled()

    reranked = made_up_audit(TEXTS, CLASSES, seed=1)
    change_row(reranked, 0, reviewed=2)
    assert exported_labels(show(reranked)) == {0: "delivery", 1: "billing"}


def test_two_tabs_share_their_decisions(show):
    first, second = show(made_up_audit(TEXTS, CLASSES)), show(made_up_audit(TEXTS, CLASSES))
    press(first, "k")
    expect(second.locator("#card-text")).to_have_text("message 1")
    press(second, "3")
    assert exported_labels(second) == {0: "account", 1: "delivery"}


@pytest.mark.parametrize(
    "script",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked') }})",
        "Storage.prototype.setItem = () => { throw new Error('full') }",
    ],
)
def test_without_storage_the_page_warns_and_still_exports(context, show, script):
    context.add_init_script(script)
    page = show(made_up_audit(TEXTS, CLASSES))
    expect(page.locator("#storage-warning")).to_be_visible()
    press(page, "k")
    assert exported_labels(page) == {0: "account"}


def test_a_listed_row_can_be_reviewed_and_an_earlier_review_overruled(show):
    audit = made_up_audit(TEXTS, CLASSES)
    rows = audit["rows"]
    rows["reviewed"][0] = rows["given"][0]
    page = show(audit)
    page.get_by_label(f"Accept, row {rows['row'][0]}", exact=True).click()
    page.get_by_label(f"Other…, row {rows['row'][1]}", exact=True).click()
    page.get_by_role("listbox").get_by_text("billing").click()
    expect(page.locator(".verdict").nth(1)).to_have_text("✓ billing")
    page.reload()
    assert exported_labels(page) == {rows["row"][0]: CLASSES[rows["suggested"][0]], rows["row"][1]: "billing"}


def test_markup_anywhere_shows_as_text(show):
    markup = "</script><!--<script><img src=x onerror=\"document.title='ran'\"><b>$data &amp;"
    audit = made_up_audit([markup, *TEXTS[:3]], [markup, "plain"])
    duplicates = [{"text": markup, "rows": [0, 1], "labels": {markup: 1, "plain": 1}}]
    audit["summary"].update(
        source=f"</title>{markup}", encoder=markup, notes=[markup], conflicting_duplicates=duplicates
    )
    page = show(audit)
    page.fill("#search", "<b>$data")
    page.select_option("#show", "all")
    page.click("#choose")
    for selector in (
        "#card-text",
        "#card-given",
        "#notes",
        "#matrix tbody th",
        "#suspect-rows .row-text",
        ".groups div",
    ):
        assert page.locator(selector).first.text_content() == markup
    assert page.locator("img, b").count() == 0
    assert page.title() == f"Label audit of </title>{markup}"


def test_the_export_escapes_formulas_as_the_package_does_and_reads_back(show, tmp_path):
    texts = ["=SUM(A1)", "+1 call", "-1", "-1\n", "+.5e3", "@you", " \n=1", "\tx", "\rx", "'=1", "'-1", "'a", "\xa0=1"]
    texts += ["-٣", 'a "b", c\r\nd', "日本語 😀\u2028", "", "long " * 5000]
    classes = ["=top", "-1", 'a,"b"']
    page = show(made_up_audit(texts, classes))
    press(page, "k" * len(texts))
    expected = [[str(row), escape_formula(classes[row % 3]), escape_formula(text)] for row, text in enumerate(texts)]
    assert exported(page)[1:] == expected
    assert expected[0] == ["0", "'=top", "'=SUM(A1)"]

    path = download(page).rename(tmp_path / "reviewed.csv")
    data = LabelledTexts.of(texts, np.zeros(len(texts)), classes)
    assert with_reviews(data, path).reviewed.tolist() == [row % 3 for row in range(len(texts))]


def test_the_plot_counts_labelled_rows_and_a_cell_filters_the_list(show):
    audit = made_up_audit(TEXTS, CLASSES)
    change_row(audit, 0, label="", given=-1)
    rows = audit["rows"]
    pairs = list(zip(rows["given"], rows["suggested"], strict=True))
    page = show(audit)
    cells = page.locator("#matrix button").evaluate_all(
        "cells => cells.map(cell => [+cell.dataset.given, +cell.dataset.suggested, +cell.textContent])"
    )
    assert {(given, suggested): count for given, suggested, count in cells} == Counter(p for p in pairs if p[0] >= 0)
    expect(page.locator("#keep")).to_be_disabled()
    assert listed_rows(page) == rows["row"][:10]

    page.locator("#matrix button").first.focus()
    press(page, ["ArrowRight", "Enter"])
    assert listed_rows(page) == [
        row for row, pair in zip(rows["row"], pairs, strict=True) if pair == tuple(cells[1][:2])
    ]


def test_a_group_of_duplicates_lists_its_rows(show):
    audit = made_up_audit(TEXTS, CLASSES)
    groups = [{"text": "same", "rows": [row, row + 20], "labels": {"account": 1, "billing": 1}} for row in range(12)]
    audit["summary"]["conflicting_duplicates"] = groups
    page = show(audit)
    page.click("#more-duplicates")
    page.get_by_text("List 2 rows").last.click()
    assert sorted(listed_rows(page)) == [11, 31]


def test_with_nothing_flagged_the_ranking_is_offered_and_the_data_is_not_called_clean(show):
    audit = made_up_audit(TEXTS, CLASSES)
    audit["rows"]["flagged"] = [False] * len(TEXTS)
    audit["summary"].update(flagged_rows=0, estimated_noise_rate=0.0)
    page = show(audit)
    expect(page.locator("#nothing-flagged")).to_be_visible()
    expect(page.locator("#notes")).to_be_in_viewport()
    expect(page.locator("#figures .value").first).to_have_text("unknown")
    assert "clean" not in page.inner_text("body").lower()
    page.click("#next-page")
    assert listed_rows(page) == audit["rows"]["row"][25:]


def test_an_interval_is_shown_once_rows_are_reviewed(show):
    audit = made_up_audit(TEXTS, CLASSES)
    audit["summary"].update(noise_rate_interval=[0.2, 0.315])
    expect(show(audit).locator("#figures")).to_contain_text("about 25.0%likely 20.0% to 31.5%")


def test_100000_rows_in_150_classes_can_be_searched_plotted_and_reviewed(show):
    texts = [f"Message number {row} of many." for row in range(100_000)]
    page = show(made_up_audit(texts, [f"class_{index}" for index in range(150)]))
    press(page, "c")
    page.keyboard.type("class 14")
    press(page, ["ArrowDown", "Enter"])
    assert exported(page)[1:] == [["0", "class_140", texts[0]]]

    page.select_option("#show", "all")
    page.fill("#search", "NUMBER 9999")
    expect(page.locator("#match-count")).to_contain_text("11 of 100,000 rows")
    assert sorted(listed_rows(page)) == [9999, *range(99_990, 100_000)]
    assert page.locator("*").count() < 5000
    assert page.locator("#matrix tbody tr").count() == 12
    page.click("#matrix-size")
    assert page.evaluate("document.querySelector('#matrix tbody').rows.length") == 150


def test_texts_too_long_for_a_page_are_cut_but_never_exported_cut(show, monkeypatch):
    monkeypatch.setattr(report, "MAX_TEXT_CHARACTERS", 4000)
    texts = [f"{row} " + "word " * 400 for row in range(8)]
    audit = {**made_up_audit(texts, CLASSES), "queue": [0]}
    page = show(audit)
    press(page, "k")
    assert exported(page) == [["row", "label", "text"], ["0", "account", texts[0]]]

    page.click("#clear-filters")
    line = page.locator("#suspect-rows tr").nth(audit["rows"]["row"].index(1))
    line.get_by_text("Show all").click()
    assert 400 < len(line.locator(".row-text").text_content()) <= 501
    line.get_by_text("Keep").click()
    assert exported(page) == [["row", "label"], ["0", "account"], ["1", "billing"]]
