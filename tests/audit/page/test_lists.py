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
    page.select_option("#show", "flagged")
    assert sorted(listed_rows(page)) == STRAY
    page.click("#pair-rows >> text=(none) → sweet")
    page.select_option("#show", "flagged")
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


def test_the_tag_dialog_saves_what_was_typed_keeps_its_place_and_has_no_tag(show):
    tags = [[f"tag {number:02}" for number in range(40)], *NOISY_TAGS[1:]]
    page = show(with_queue(audit_labels(TEXTS, tags, encoder=None), [1, 2, 3, 4]))
    press(page, ["c", *"salty"])
    page.click("#picker-save")

    press(page, ["c", *"tag 1"])
    page.click("#picker-save")
    expect(page.locator("#picker-hint")).to_contain_text("Pick a line for “tag 1”")
    page.fill("#picker-search", "")
    option = page.locator("#picker-options li", has_text="tag 35")
    option.scroll_into_view_if_needed()
    place = option.bounding_box()
    option.click()
    assert option.bounding_box() == place
    press(page, ["ArrowDown", "Enter", "Enter", "c"])
    page.click("#picker-none")
    press(page, "n")
    added = {1: ["salty"], 2: ["tag 35", "tag 36"]}
    assert lists_of(page) == {**{row: sorted([*tags[row], *added[row]]) for row in added}, 3: [], 4: []}


def test_tags_that_are_typed_as_a_list_are_several(show):
    page = show(with_queue(audit_labels(TEXTS, [[], [], *NOISY_TAGS[2:]], encoder=None), [0, 1]))
    press(page, ["c", *"Hot, sweet", "Enter", "Enter", "c", *"sour, refund", "Enter"])
    expect(page.locator("#picker-options")).to_contain_text("Tick “sour”, “refund” (new)")
    page.click("#picker-save")
    assert lists_of(page) == {0: ["hot", "sweet"], 1: ["refund", "sour"]}


def test_words_are_chosen_by_a_drag_a_badge_or_a_touch(show, context):
    row = next(row for row, tags in enumerate(NOISY_ENTITIES) if tags == ["O", "B-PER", "I-PER", "O", "O"])
    audit = audit_labels(SENTENCES, NOISY_ENTITIES, encoder=None, reviewed={0: ["B-ART"] * len(SENTENCES[0])})
    page = show(with_queue(audit, [row]))
    press(page, "c")
    expect(page.locator("#editor-types button")).to_have_text(["1 LOC", "2 PER", "O No entity", "T Other type…"])

    def middle(word):
        box = page.locator(f"#editor [data-at='{word}']").bounding_box()
        return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}

    def chosen():
        return page.locator(".chosen").evaluate_all("words => words.map(word => +word.dataset.at)")

    page.mouse.move(**middle(4))
    page.mouse.down()
    page.mouse.move(**middle(2))
    page.mouse.up()
    page.mouse.move(**middle(0))
    assert chosen() == [2, 3, 4]
    entity = page.locator("#editor-words .entity").bounding_box()
    page.mouse.move(entity["x"] + entity["width"] - 4, middle(2)["y"])
    page.mouse.down()
    page.mouse.move(entity["x"] + entity["width"] - 3, middle(2)["y"])
    page.mouse.up()
    assert chosen() == [1, 2]
    page.click("#editor-earlier")
    assert chosen() == [0, 1, 2]

    touch = context.new_cdp_session(page)
    for kind, points in [("Start", [middle(0)]), ("Move", [middle(2)]), ("Move", [middle(3)]), ("End", [])]:
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.locator(".chosen")).to_have_count(4)
    press(page, ["1", "Enter"])
    assert lists_of(page)[row] == ["B-LOC", "I-LOC", "I-LOC", "I-LOC", "O"]
