import codecs
from dataclasses import replace
from datetime import datetime

import numpy as np

from benchmarks.support.page import made_up_audit
from hf_lld.audit.output.page_data import rows
from hf_lld.io.table_writing import escape_formula
from hf_lld.labels.annotations import Picked
from hf_lld.labels.reviews.files import with_reviews
from hf_lld.labels.texts import LabelledTexts
from tests.audit.page.browsing import CLASSES, TEXTS, download, exported, line_of, press, reviewed_before, with_queue
from tests.cli.commands import read_csv


def test_the_export_says_how_each_row_was_picked(show):
    audit = with_queue(made_up_audit(TEXTS, CLASSES), [3, 4, 5, 6])
    audit.data = replace(audit.data, ids=[f"T{row}" for row in range(40)], id_column="ticket")
    page = show(reviewed_before(audit, {0: "delivery", 1: "delivery"}, Picked.DISPUTE))
    press(page, "k")
    for row in (1, 6, 30):
        line_of(page, row).get_by_text("Keep").click()
    lines = exported(page)
    assert list(lines[0]) == ["row", "label", "text", "original_label", "picked", "queue_position", "ticket", "drop"]
    assert [list(line.values())[:-1] for line in lines] == [
        ["0", "delivery", "message 0", "account", "dispute", "1", "T0"],
        ["1", "billing", "message 1", "billing", "dispute", "2", "T1"],
        ["3", "account", "message 3", "account", "random", "4", "T3"],
        ["6", "account", "message 6", "account", "random", "7", "T6"],
        ["30", "account", "message 30", "account", "hand", "", "T30"],
    ]


def test_the_export_escapes_formulas_as_the_package_does_and_reads_back(show, tmp_path):
    texts = ["=SUM(A1)", "+1 call", "-1", "-1\n", "+.5e3", "@you", " \n=1", "\tx", "\rx", "'=1", "'-1", "'a", "\xa0=1"]
    texts += ["-٣", 'a "b", c\r\nd', "日本語 😀\u2028", "", "long " * 5000]
    classes = ["=top", "-1", 'a,"b"']
    page = show(made_up_audit(texts, classes))
    press(page, "k" * len(texts))
    path = download(page, tmp_path)
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    expected = [(escape_formula(classes[row % 3]), escape_formula(text)) for row, text in enumerate(texts)]
    assert [(line["label"], line["text"]) for line in read_csv(path)] == expected
    assert expected[0] == ("'=top", "'=SUM(A1)")

    data = LabelledTexts.of(texts, np.zeros(len(texts)), classes)
    assert with_reviews(data, path).reviewed.tolist() == [row % 3 for row in range(len(texts))]


def test_texts_too_long_for_a_page_are_cut_but_never_exported_cut(show, monkeypatch):
    monkeypatch.setattr(rows, "MAX_TEXT_CHARACTERS", 4000)
    texts = [f"{row} " + "word " * 400 for row in range(8)]
    page = show(with_queue(made_up_audit(texts, CLASSES), [0]))
    press(page, "k")
    line = line_of(page, 1)
    line.get_by_text("Show all").click()
    assert 401 < len(line.locator(".text").text_content()) <= 501
    line.get_by_text("Keep").click()
    assert [(line["row"], line["text"]) for line in exported(page)] == [("0", texts[0]), ("1", "")]


def test_exports_in_one_second_have_their_own_names_even_from_a_new_page(show, context, tmp_path):
    names, commands = [], set()
    for milliseconds in (100, 900):
        context.clock.set_fixed_time(datetime(2026, 3, 4, 5, 6, 7, 1000 * milliseconds))
        page = show(with_queue(made_up_audit(TEXTS, CLASSES), [3, 4]))
        press(page, "k")
        names.append(download(page, tmp_path).name)
        commands |= {page.text_content(f"#{name}-command").split("--output-dir")[1] for name in ("audit", "train")}
    assert names == ["reviewed-20260304-050607-100.csv", "reviewed-20260304-050607-900.csv"]
    assert len(commands) == 4
