"""Nothing covers the text, and the buttons stay put, for every kind of label and shape of window."""

from functools import cache

import pytest
from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from hf_lld import audit_labels
from tests.audit.page.browsing import with_queue
from tests.crowds import long_frame
from tests.list_mistakes import NOISY_ENTITIES, NOISY_TAGS, SENTENCES, TEXTS

# Whether the text itself is on top at the corners of its first three lines.
UNCOVERED = """() => {
  const [text, card] = ["#card-text", "#card"].map((id) => document.querySelector(id));
  const { left, right, top, bottom } = text.getBoundingClientRect();
  const heights = [top + 4, Math.min(bottom, card.getBoundingClientRect().bottom, top + 75) - 4];
  return heights.every((y) => [left + 2, right - 2].every((x) => text.contains(document.elementFromPoint(x, y))));
}"""
BUTTONS = "buttons => buttons.map(button => Object.values(button.getBoundingClientRect().toJSON()))"
BROKEN_WORDS = """cells => cells.flatMap((cell) => {
  const [walker, broken] = [document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
})"""


@cache
def audit_of(kind):
    """The second row has a long text, and where it can a long label."""
    if kind == "annotators":
        return audit_labels(long_frame(), annotators="who", encoder=None)
    if kind == "entities":
        words, tags = [*SENTENCES], [*NOISY_ENTITIES]
        words[1], tags[1] = words[1] * 30, tags[1] * 30
        return with_queue(audit_labels(words, tags, encoder=None), range(9))
    texts = [TEXTS[0], "word " * 300, *TEXTS[2:]]
    if kind == "tags":
        tags = [NOISY_TAGS[0], [f"a_rather_long_tag_{number}" for number in range(8)], *NOISY_TAGS[2:]]
        return with_queue(audit_labels(texts, tags, encoder=None), range(9))
    return made_up_audit(texts, ["a", "balance_not_updated_after_cheque_or_cash_deposit" * 2, *"cdefghi"])


@pytest.mark.parametrize("kind", ["classes", "tags", "entities", "annotators"])
def test_a_key_decides_only_a_text_that_shows_and_the_buttons_stay_put(show, kind):
    page = show(audit_of(kind))
    for width, height in [(390, 740), (390, 360), (640, 320), (1280, 320), (1280, 800)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.evaluate("scrollTo(0, 1e6)")
        page.keyboard.press("k")
        expect(page.locator("#export-count")).to_have_text("0")
        places = page.locator(".decision button").evaluate_all(BUTTONS)
        for decided in range(1, 4):
            assert page.evaluate(UNCOVERED)
            expect(page.locator("#accept")).to_be_in_viewport(ratio=1)
            page.keyboard.press("k")
            expect(page.locator("#export-count")).to_have_text(str(decided))
            assert page.locator(".decision button").evaluate_all(BUTTONS) == places
        for _ in range(3):
            page.keyboard.press("u")


def test_a_label_too_long_for_its_button_is_spelt_out(show):
    page = show(audit_of("tags"))
    expect(page.locator("#card-labels")).to_be_hidden()
    page.keyboard.press("k")
    expect(page.locator("#card-labels")).to_contain_text("a_rather_long_tag_7")


def test_no_table_breaks_a_word_on_a_phone(show):
    frame = long_frame().replace({"good": "recommended", "bad": "disappointing", "ann": "Konstantinos"})
    page = show(audit_labels(frame, annotators="who", encoder=None))
    page.set_viewport_size({"width": 390, "height": 740})
    assert page.locator(".list :is(th, td)").evaluate_all(BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
