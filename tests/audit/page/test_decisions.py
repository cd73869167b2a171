import pytest
from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from tests.audit.page.browsing import CLASSES, TEXTS, exported_labels, line_of, listed_rows, press, reviewed_before


def next_page(show, labels):
    return show(reviewed_before(made_up_audit(TEXTS, CLASSES, seed=1), labels))


def test_undo_after_a_reload_restores_the_decision_before(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, "3k")
    line_of(page, 0).get_by_text("Change to").click()
    page.reload()
    page.click("#undo")
    assert exported_labels(page) == {0: "delivery", 1: "billing"}
    page.click("#undo")
    assert exported_labels(page) == {0: "delivery"}


def test_a_decision_changed_after_an_export_stands_on_the_next_page(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, "kk")
    file = exported_labels(page)
    press(page, "u3")
    page = next_page(show, file)
    expect(page.locator("#newer-decisions")).to_contain_text("1 row")
    assert exported_labels(page) == {0: "account", 1: "delivery"}

    page = next_page(show, exported_labels(page))
    expect(page.locator(".notice:visible")).to_have_count(0)
    expect(page.locator("#undo")).to_be_disabled()


def test_a_file_overrules_with_a_notice_a_decision_that_it_did_not_come_from_or_that_was_undone(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, "kkk")
    file = {**exported_labels(page), 0: "delivery"}
    press(page, "u")
    page = next_page(show, file)
    assert exported_labels(page) == file
    page.locator("#overruled-decisions").get_by_text("List them").click()
    assert sorted(listed_rows(page)) == [0, 2]

    line_of(page, 0).get_by_text("Keep").click()
    expect(page.locator("#overruled-decisions")).to_contain_text("1 row")
    page.reload()
    assert exported_labels(page)[0] == "account"


def test_decisions_belong_to_one_set_of_texts_and_labels(show):
    press(show(made_up_audit(TEXTS, CLASSES)), "kk")
    expect(show(made_up_audit([*TEXTS[:-1], "another"], CLASSES)).locator("#export")).to_be_disabled()
    relabelled = made_up_audit(TEXTS, CLASSES)
    relabelled.labels[39] = "billing"
    expect(show(relabelled).locator("#export")).to_be_disabled()


def test_decisions_that_the_first_release_stored_are_read(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    key, value = (
        "hf_lld:review:1:c21e378ffa4e00811d8dbdb6e484ed08:5",
        '{"label": "billing", "earlier": null, "time": 1}',
    )
    page.evaluate("([key, value]) => localStorage.setItem(key, value)", [key, value])
    page.reload()
    assert exported_labels(page) == {5: "billing"}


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
