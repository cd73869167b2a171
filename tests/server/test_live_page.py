"""The page follows the server, and claims nothing that the server has not saved."""

import errno

from playwright.sync_api import expect

from hf_lld.audit.output import report
from hf_lld.audit.output.page_data.rows import TextCuts
from tests.audit.page.browsing import press
from tests.cli.commands import write_csv
from tests.plain_mistakes import LABELS, NOISY, TEXTS
from tests.server.reviewing import decide, saved_labels, shown_row, wait_for_refit, write_cleaned


def test_two_tabs_agree_and_the_figures_follow_without_moving_a_button(client, visit, folder):
    first, second = visit(client), visit(client)
    place = first.locator("#keep").bounding_box()
    expect(first.locator("#stop-answer")).to_contain_text("Not yet")
    client.review(11, lambda row: LABELS[row])
    expect(first.locator("#saved-count")).to_have_text("11 saved")
    row = decide(first, "k")
    expect(second.locator("#progress-text")).to_have_text("12 of 30 reviewed")
    assert shown_row(second) == shown_row(first)
    for page in (first, second):
        expect(page.locator("#headline")).to_have_text(client.findings()["summary"]["headline"])
        expect(page.locator("#stop-plot .course")).to_be_attached()
    assert first.locator("#keep").bounding_box() == place

    write_cleaned(first)
    press(second, "u")
    expect(first.locator("#card-row")).to_have_text(f"Row {row}")
    expect(first.locator("#cleaned-outdated")).to_be_visible()
    assert row not in saved_labels(folder)


def test_the_page_waits_for_the_server_and_a_key_meanwhile_decides_nothing(client, visit, folder):
    page = visit(client)
    held = []
    page.route("**/decide?*", lambda route: held.append(route))
    row = shown_row(page)
    press(page, "ka")
    expect(page.locator("#last-action")).to_have_text("Saving…")
    assert (shown_row(page), page.text_content("#saved-count")) == (row, "0 saved")
    [route] = held
    route.continue_()
    expect(page.locator("#saved-count")).to_have_text("1 saved")
    assert saved_labels(folder) == {row: NOISY[row]}


def test_a_full_disk_and_a_lost_server_are_said_and_the_row_stays(serving, visit, folder, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with serving() as client:
        page = visit(client)
        row = shown_row(page)
        monkeypatch.setattr("os.fsync", fail)
        press(page, "k")
        expect(page.locator("#server-problem")).to_contain_text("Not saved. The disk is full.")
        assert (shown_row(page), page.text_content("#saved-count")) == (row, "0 saved")
        monkeypatch.undo()
        decide(page, "k")
        expect(page.locator("#server-problem")).to_be_hidden()
    expect(page.locator("#server-problem")).to_contain_text("The server does not answer")
    row = shown_row(page)
    press(page, "k")
    expect(page.locator("#server-problem")).to_contain_text("may not have been saved")
    assert (shown_row(page), page.text_content("#saved-count")) == (row, "1 saved")
    with serving(port=client.port):
        expect(page.locator("#server-problem")).to_contain_text("out of date")


def test_markup_stays_text_and_a_new_class_moves_no_other(serving, visit, data, folder):
    markup = "</script><img src=x onerror=alert(1)>"
    write_csv(data, ["text", "label"], zip([markup + text for text in TEXTS], NOISY, strict=True))
    with serving() as client:
        page = visit(client)
        decide(page, "k")
        added = decide(page, ["c", *"<b>aa", "ArrowDown", "Enter"])
        wait_for_refit(page)
        expect(page.locator("#given-filter option")).to_have_text(["Any class", "bad", "good", "<b>aa"])
        row = decide(page, "a")
        assert page.text_content("#card-text") == markup + TEXTS[shown_row(page)]
        assert page.locator("img, b").count() == 0
    labels = saved_labels(folder)
    assert labels[added] == "<b>aa" and labels[row] != NOISY[row]


def test_a_list_that_is_in_use_keeps_its_order_until_asked(client, visit):
    page = visit(client)
    line = page.locator("#suspect-rows li").first
    row = line.get_attribute("data-row")
    line.get_by_text("Change to").click()
    expect(page.locator("#sort-again")).to_be_visible()
    assert line.get_attribute("data-row") == row
    page.click("#sort-again")
    assert line.get_attribute("data-row") != row


def test_the_row_on_show_is_whole_even_if_the_page_had_to_cut_it(serving, visit, monkeypatch):
    monkeypatch.setattr(report, "text_cuts", lambda data, kept_whole: TextCuts(set(range(len(data))), 5))
    with serving() as client:
        page = visit(client)
        assert page.text_content("#card-text") == TEXTS[shown_row(page)]
