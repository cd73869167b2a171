from dataclasses import replace

import pytest
from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from hf_lld import audit_labels
from hf_lld.labels.annotations import Picked
from tests.audit.page.browsing import CLASSES, TEXTS, exported_labels, press, reviewed_before, with_queue
from tests.tiny import topic_texts

MANY_CLASSES = [f"balance_not_updated_after_cheque_or_cash_deposit_{index}" for index in range(77)]


def test_a_keyboard_review_survives_a_reload(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, "kas2k")
    page.reload()
    expect(page.locator("#card-text")).to_have_text("message 5")
    press(page, "u")
    page.reload()
    expect(page.locator("#card-text")).to_have_text("message 4")
    assert exported_labels(page) == {0: "account", 1: "delivery", 3: "billing"}


@pytest.mark.parametrize(
    "class_of_key",
    [
        {"1": "1", "0": "0"},
        {"5": "five stars", "4": "four stars", "1": "one star", "3": "three stars", "2": "two stars"},
        {"2": "-1", "0": "0", "1": "1"},
        {"1": "10 points", "2": "Level_2", "3": "unknown"},
    ],
)
def test_a_class_that_is_named_by_a_number_has_that_key(show, class_of_key):
    page = show(made_up_audit(TEXTS, sorted(class_of_key.values())))
    press(page, class_of_key)
    assert list(exported_labels(page).values()) == list(class_of_key.values())


def test_an_unflagged_row_offers_another_class_and_a_row_without_a_label_cannot_be_kept(show):
    audit = made_up_audit(TEXTS, CLASSES)
    audit.suggested[0], audit.given[1], audit.suggested[1] = 0, -1, 2
    page = show(audit)
    expect(page.locator("#choices strong")).to_have_text(["account", "billing"])
    press(page, "ak")
    expect(page.locator("#choices strong")).to_have_text(["no label", "delivery"])
    assert exported_labels(page) == {0: "billing"}


def test_skipped_rows_can_be_revisited_and_decisions_discarded(show):
    page = show(with_queue(made_up_audit(TEXTS, CLASSES), [0, 1]))
    press(page, "kska1")
    expect(page.locator("#progress-text")).to_have_text("1 of 2 reviewed")
    page.get_by_text("Go back to 1 skipped row").click()
    expect(page.locator("#card-text")).to_have_text("message 1")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#discard")
    page.reload()
    expect(page.locator("#progress-text")).to_have_text("0 of 2 reviewed")


def test_progress_counts_earlier_rounds_and_runs_to_the_next_stage(show):
    page = show(reviewed_before(made_up_audit(TEXTS, CLASSES), dict.fromkeys(range(29), "billing"), Picked.DISPUTE))
    press(page, "k")
    expect(page.locator("#progress-text")).to_have_text("30 of 30 reviewed")
    expect(page.locator("#stage-done")).to_be_visible()
    press(page, "k")
    expect(page.locator("#progress-text")).to_have_text("31 of 40 reviewed")


def test_a_double_click_or_a_held_enter_decides_one_row(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    page.dblclick("#keep")
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert exported_labels(page) == {0: "account", 1: "billing"}


def test_a_double_click_in_the_picker_does_not_reach_the_button_beneath(show):
    page = show(made_up_audit(TEXTS, MANY_CLASSES))
    press(page, "c")
    accept = page.locator("#accept").bounding_box()
    point = [accept["x"] + 40, accept["y"] + accept["height"] / 2]
    option = page.evaluate("point => document.elementFromPoint(...point).closest('li').firstChild.data", point)
    page.mouse.dblclick(*point)
    assert exported_labels(page) == {0: option}


def test_enter_picks_only_a_class_that_was_asked_for(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, ["c", "Enter", *"biling", "Enter"])
    expect(page.locator("#export-count")).to_have_text("0")
    page.fill("#picker-search", "LIV")
    press(page, ["Enter", "c", "ArrowUp", "ArrowUp", "Enter"])
    assert exported_labels(page) == {0: "delivery", 1: "billing"}


def test_a_class_can_be_added_and_is_offered_again(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, ["c", *"refund", "ArrowDown", "Enter"])
    page.reload()
    press(page, ["c", *"Ref", "Enter"])
    assert exported_labels(page) == {0: "refund", 1: "refund"}


def test_keys_decide_nothing_while_typing_or_switched_off(show):
    page = show(made_up_audit(TEXTS, CLASSES))
    page.uncheck("#shortcuts")
    press(page, "k")
    page.check("#shortcuts")
    press(page, ["Control+a"])
    page.locator("#search").press_sequentially("ask")
    expect(page.locator("#export-count")).to_have_text("0")


@pytest.mark.parametrize("key", ["k", "u", "Space"])
def test_a_key_only_brings_back_a_row_that_is_out_of_view(show, key):
    page = show(made_up_audit(TEXTS, CLASSES))
    page.click("#keep")
    # The text is under the bar, though most of the queue still shows.
    page.evaluate("scrollTo(0, document.querySelector('#card-text').getBoundingClientRect().top - 30)")
    press(page, [key])
    expect(page.locator("#review-title")).to_be_in_viewport()
    expect(page.locator("#export-count")).to_have_text("1")
    press(page, [key])
    expect(page.locator("#export-count")).to_have_text("0" if key == "u" else "2")


@pytest.mark.parametrize("width", [1280, 800])
def test_a_long_text_is_shown_whole_with_its_label_in_view_among_77_classes(show, width):
    page = show(made_up_audit(["first " + "word " * 900 + "last", *TEXTS], MANY_CLASSES))
    page.set_viewport_size({"width": width, "height": 640})
    expect(page.locator("#keep")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#card, #card *").evaluate_all("all => all.every(n => n.scrollHeight <= n.clientHeight)")

    page.evaluate("document.querySelector('#card').scrollIntoView({block: 'end'})")
    expect(page.locator("#keep")).to_be_in_viewport(ratio=1)
    press(page, "k")
    expect(page.locator("#card-text")).to_have_text("message 0")
    expect(page.locator("#card-text")).to_be_in_viewport(ratio=1)


def test_several_texts_of_a_row_are_shown_under_their_names(show):
    audit = made_up_audit(TEXTS, CLASSES)
    audit.data = replace(audit.data, columns={"premise": TEXTS, "claim": TEXTS[::-1]})
    expect(show(audit).locator("#card-text p")).to_have_text(["premise", "message 0", "claim", "message 39"])


@pytest.mark.parametrize(("name", "objection"), [("3", "is a number"), ("N/A", "read as no label"), ("??", "a letter")])
def test_a_name_that_the_audit_would_not_take_is_not_offered(show, name, objection):
    page = show(made_up_audit(TEXTS, CLASSES))
    press(page, ["c", *name, "ArrowDown", "Enter"])
    expect(page.locator("#picker-hint")).to_contain_text(objection)
    expect(page.locator("#export-count")).to_have_text("0")


def test_a_class_that_a_review_added_does_not_move_the_digit_keys(show):
    texts, truth = topic_texts(60, classes=3)
    page = show(audit_labels(texts, [CLASSES[label] for label in truth], encoder=None, reviewed={0: "abuse"}))
    expect(page.locator("#class-keys button")).to_have_text(["1 account", "2 billing", "3 delivery"])
