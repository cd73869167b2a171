from collections import Counter

import numpy as np
from datasets import ClassLabel
from playwright.sync_api import expect

from benchmarks.support.page import made_up_audit
from hf_lld import ConsensusConfig, ConsensusTrainer, audit_labels
from tests.audit.page.browsing import CLASSES, TEXTS, download, listed_rows, press, ranking
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts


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
    pairs = {(int(pair["label"]), int(pair["alternative"])): pair["rows"] for pair in audit.summary["disputed_pairs"]}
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


def test_disputes_fill_the_plot_and_the_filters_where_nothing_is_flagged(show):
    audit = made_up_audit(TEXTS, CLASSES)
    disputed, audit.flagged, audit.suggested = np.flatnonzero(audit.flagged), np.zeros(40, bool), audit.given
    audit.summary["merge_candidates"] = [{"labels": ["account", "billing"], "rows": [4, 3], "share": 0.25}]
    page = show(audit)
    assert plotted(page)[0, 1] == np.sum(disputed % 3 == 0) > 0
    page.select_option("#show", "disputed")
    assert sorted(listed_rows(page)) == disputed.tolist()
    expect(page.locator("#merge-rows td")).to_have_text(["account ⇄ billing", "4 →", "← 3", "25.0%"])
    page.get_by_text("4 →").click()
    assert sorted(listed_rows(page)) == disputed[disputed % 3 == 0].tolist()


def test_a_trainers_page_shows_the_names_of_a_class_label(context, tmp_path):
    rows = noisy_dataset().cast_column("label", ClassLabel(names=["ham", "spam"]))
    settings = ConsensusConfig(str(tmp_path), max_steps=1, encoder=None, use_cpu=True, head_start=False)
    parts = {"args": settings, "train_dataset": rows, "processing_class": tiny_tokenizer()}
    (trainer := ConsensusTrainer(tiny_bert(), **parts)).train()
    assert trainer.audit.classes == ["0", "1"]
    page = context.new_page()
    page.goto((tmp_path / "_audit/report.html").as_uri())
    for names in ("#choices strong", "#class-rows button", "#matrix tbody th"):
        assert sorted(page.locator(names).all_text_contents()) == ["ham", "spam"]
    press(page, ["c", *"spa", "Enter"])
    (trainer := ConsensusTrainer(tiny_bert(), reviewed=download(page, tmp_path), **parts)).train()
    assert trainer.audit.reviewed[trainer.audit.reviewed >= 0].tolist() == [1]


def test_a_pattern_is_shown_with_its_examples_and_its_verdict(show):
    texts, truth = topic_texts(200, classes=3)
    names = np.array(CLASSES)
    labels = np.where((truth == 1) & (np.arange(200) % 2 == 0), 0, truth)
    audit = audit_labels(texts, names[labels], second_opinion=names[truth], encoder=None)
    page = show(audit)
    examples = audit.summary["pattern"]["examples"]
    expect(page.locator("#pattern-status")).to_have_text("Unchecked")
    expect(page.locator("#pattern-examples .text")).to_have_text([example["text"] for example in examples])
    expect(page.locator("#pattern-examples li").first).to_contain_text(f"labelled {examples[0]['label']}; the pattern")
    assert "pattern" not in page.inner_text("#notes")

    page = show(audit.with_reviews({row: names[truth[row]] for row in audit.queue()["row"][:10]}))
    expect(page.locator("#pattern-news")).to_contain_text("confirmed")
