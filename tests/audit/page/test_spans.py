"""Entities that are spans of a text are shown, and mended, as they were written."""

import json
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from hf_lld import audit_labels
from tests.audit.page.browsing import download, exported_labels, line_of, press, with_queue

INPUTS = Path(__file__).parents[2] / "labels" / "inputs"


@cache
def rows_of(name):
    return [json.loads(line) for line in (INPUTS / name).read_text(encoding="utf-8").splitlines()]


def audit_with_first(name, text, spans):
    """A file's rows after one more, which is the only one in the queue."""
    table = pd.DataFrame([{"text": text, "label": spans}, *rows_of(name)])[["text", "label"]]
    return table, with_queue(audit_labels(table, encoder=None), [0])


def test_a_text_keeps_its_own_spaces(show):
    text = "Hello,  Mira Stone (of Oslo)!\nIt's 東京."
    page = show(audit_with_first("clipped_spans.jsonl", text, [[8, 18, "PER"], [23, 27, "LOC"]])[1])
    assert page.text_content("#card-text .sentence") == text
    assert page.locator("#card-text .entity").all_text_contents() == ["Mira Stone", "Oslo"]


@pytest.mark.parametrize(
    ("name", "start", "shift"),
    [("clipped_spans.jsonl", "", 0), ("spans_cp.jsonl", "😀 ", 2), ("spans_u16.jsonl", "😀 ", 3)],
)
def test_a_span_that_cuts_a_word_is_shown_so_and_mended_in_the_files_unit(show, tmp_path, name, start, shift):
    def spans(first_end, second_end):
        return [[shift, shift + first_end, "PER"], [shift + 20, shift + second_end, "LOC"]]

    table, audit = audit_with_first(name, f"{start}Mira Stone moved to Lima today .", spans(9, 23))
    page = show(audit)
    assert page.locator("#card-text .entity").all_text_contents() == ["Mira Ston", "Lim"]
    press(page, "k")
    assert audit.with_reviews(download(page, tmp_path)).apply(table)["label"][0] == spans(9, 23)

    press(page, ["u", "c", "w", "Enter"])
    again = audit.with_reviews(download(page, tmp_path))
    assert again.apply(table)["label"][0] == spans(10, 24)
    page = show(again)
    expect(page.locator("#overruled-decisions")).to_be_hidden()
    expect(line_of(page, 0).locator(".verdict")).to_contain_text("+ Mira Stone (PER), + Lima (LOC) (earlier review)")


def test_adding_a_word_grows_an_entity_and_chosen_words_are_not_silently_dropped(show):
    page = show(audit_with_first("clipped_spans.jsonl", "Mira Stone moved to Lima", [[0, 4, "PER"]])[1])
    press(page, ["c", "Home"])
    page.click("#editor-later")
    page.click("#editor-save")
    assert json.loads(exported_labels(page)[0]) == ["B-PER", "I-PER", "O", "O", "O"]

    press(page, ["u", "c", "End", "ArrowLeft"])
    page.click("#editor-later")
    page.click("#editor-save")
    expect(page.locator("#editor-status")).to_contain_text("no type yet")
    expect(page.locator("#export-count")).to_have_text("0")
    press(page, ["1", "Enter"])
    assert json.loads(exported_labels(page)[0]) == ["B-PER", "O", "O", "B-LOC", "I-LOC"]


def test_on_a_phone_the_doubted_words_are_in_view(show, context):
    _, audit = audit_with_first("clipped_spans.jsonl", "today moved to " * 80 + "Oslo today .", [])
    page = show(audit)
    page.set_viewport_size({"width": 390, "height": 740})
    page.reload()
    page.locator("#card").scroll_into_view_if_needed()
    expect(page.locator("#card-text .doubted").first).to_have_text("Oslo")
    expect(page.locator("#card-text .doubted").first).to_be_in_viewport(ratio=1)
