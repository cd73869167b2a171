import json

from playwright.sync_api import expect

from hf_lld import audit_labels
from tests.audit.page.browsing import download, exported_labels, line_of, listed_rows, press, with_queue
from tests.list_mistakes import MISSING, NOISY_ENTITIES, NOISY_TAGS, SENTENCES, STRAY, TEXTS, TRUE_ENTITIES, TRUE_TAGS


def lists_of(page):
    return {row: json.loads(label) for row, label in exported_labels(page).items()}


def test_tags_are_accepted_and_changed_from_the_keyboard(show, tmp_path):
    missing, stray, other = MISSING[0], STRAY[0], 1
    page = show(with_queue(audit_labels(TEXTS, NOISY_TAGS, encoder=None), [missing, stray, other]))
    expect(page.locator("#accept strong")).to_have_text(f"+ {TRUE_TAGS[missing][0]}")
    press(page, "a")
    expect(page.locator("#accept strong")).to_have_text("− sweet")
    press(page, ["c", *"swe", "Enter", *"salty", "ArrowDown", "Enter", "Enter", "k"])
    expected = {missing: TRUE_TAGS[missing], stray: sorted([*TRUE_TAGS[stray], "salty"]), other: TRUE_TAGS[other]}
    assert lists_of(page) == expected

    again = audit_labels(TEXTS, NOISY_TAGS, encoder=None, reviewed=download(page, tmp_path))
    assert {row: sorted(again.suggested_labels[row]) for row in expected} == expected
    page = show(again)
    expect(line_of(page, stray).locator(".verdict")).to_have_text("✓ − sweet, + salty (earlier review)")


def test_missing_and_wrong_tags_have_filters_of_their_own(show):
    page = show(audit_labels(TEXTS, NOISY_TAGS, encoder=None))
    page.click("#pair-rows >> text=sweet → (none)")
    assert sorted(listed_rows(page)) == STRAY
    page.click("#pair-rows >> text=(none) → sweet")
    assert sorted(listed_rows(page)) == [row for row in MISSING if TRUE_TAGS[row][0] == "sweet"]


def test_the_doubted_span_is_shown_and_changed_from_the_keyboard(show, tmp_path):
    row = next(row for row, tags in enumerate(TRUE_ENTITIES) if tags == ["O", "B-PER", "I-PER", "O", "O"] and row % 9)
    sentences, labels = [*SENTENCES], [*NOISY_ENTITIES]
    sentences[row], labels[row] = [*sentences[row][:-1], "<b>&"], ["O"] * 5
    page = show(with_queue(audit_labels(sentences, labels, encoder=None), [row]))
    assert page.locator("#card-text .doubted").all_inner_texts() == sentences[row][1:3]
    expect(page.locator("#card-text")).to_have_text(" ".join(sentences[row]))
    expect(page.locator("#accept strong")).to_have_text(f"+ {' '.join(sentences[row][1:3])} (PER)")

    press(page, ["c", "1", "Enter"])
    assert lists_of(page) == {row: ["O", "B-LOC", "I-LOC", "O", "O"]}
    press(
        page, ["u", "c", "Shift+ArrowRight", "2", "Home", "ArrowRight", "o", "End", "t", *"ORG", "ArrowDown", "Enter"]
    )
    press(page, ["Enter"])
    expected = ["O", "O", "B-PER", "I-PER", "B-ORG"]
    assert lists_of(page) == {row: expected}
    assert (
        audit_labels(sentences, labels, encoder=None, reviewed=download(page, tmp_path)).suggested_labels[row]
        == expected
    )
