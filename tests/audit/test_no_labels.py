"""A start from texts and the names of the classes alone."""

import json

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from hf_lld import InputError, audit_labels
from hf_lld.audit.review.coverage import greedy_cover
from tests.cli.commands import read_csv, run, write_csv
from tests.clusters import clusters
from tests.tiny import made_up_sentences, topic_texts

TEXTS, TRUTH = topic_texts(300, classes=3)
NAMES = np.array(["red", "green", "blue"])


@given(st.integers(0, 99))
def test_each_choice_is_the_one_that_raises_the_cover_the_most(seed):
    generator = np.random.default_rng(seed)
    similarities = generator.random((12, 12))
    covered = generator.random(12) / 3
    weights = generator.random(12)
    chosen = greedy_cover(similarities, covered, weights, 3)
    for step in range(3):
        totals = [np.max([covered, *similarities[[*chosen[:step], text]]], axis=0) @ weights for text in range(12)]
        assert totals[chosen[step]] == pytest.approx(max(totals))


def test_the_queue_begins_with_a_text_of_every_topic():
    vectors, truth = clusters([100, 100, 60, 30, 20, 20], spread=9)
    audit = audit_labels(made_up_sentences(330), embeddings=vectors, classes=range(6))
    assert set(truth[audit.queue()["row"][:8]]) == set(range(6))


@pytest.mark.parametrize("header", [["text"], ["text", "label"], ["text", "shop"]])
def test_a_file_without_labels_goes_from_its_queue_to_a_filled_table(tmp_path, header):
    cells = {"text": TEXTS, "label": [""] * 300, "shop": ["north", "south"] * 150}
    write_csv(tmp_path / "new.csv", header, zip(*map(cells.get, header), strict=True))
    flags = [tmp_path / "new.csv", "--classes", *NAMES, "--encoder", "none"]
    assert run("audit", *flags, "--output-dir", tmp_path / "audit") == 0
    assert json.loads((tmp_path / "audit" / "summary.json").read_text())["finding"] == "unlabelled"
    assert run("clean", *flags, "--fill", "--output", tmp_path / "blank.csv") == 0
    assert not any(line["label"] for line in read_csv(tmp_path / "blank.csv"))

    queue = pd.read_csv(tmp_path / "audit" / "queue.csv")[:30]
    queue.assign(reviewed_label=NAMES[TRUTH[queue.row]]).to_csv(tmp_path / "reviewed.csv", index=False)
    assert (
        run("clean", *flags, "--fill", "--reviewed", tmp_path / "reviewed.csv", "--output", tmp_path / "out.csv") == 0
    )
    filled = pd.read_csv(tmp_path / "out.csv")
    assert np.mean(filled.label == NAMES[TRUTH]) > 0.9
    assert filled.label_source.value_counts().to_dict() == {"filled": 270, "reviewed": 30}


@pytest.mark.parametrize("table", [pd.DataFrame({"text": TEXTS}), Dataset.from_dict({"text": TEXTS})])
def test_a_table_in_python_gets_a_label_column(table):
    audit = audit_labels(table, classes=NAMES, encoder=None)
    audit = audit.with_reviews({row: NAMES[TRUTH[row]] for row in audit.queue()["row"][:30]})
    assert np.mean(np.array(audit.apply(table, fill=True)["label"][:]) == NAMES[TRUTH]) > 0.9
    assert "Reviews have labelled 30 of 300 rows" in str(audit) and "<table>" in audit._repr_html_()


def test_a_second_opinion_labels_the_rows_at_once():
    table = pd.DataFrame({"text": TEXTS, "llm": NAMES[TRUTH]})
    audit = audit_labels(table, classes=NAMES, second_opinion="llm", encoder=None)
    assert audit.summary["finding"] == "unlabelled" and np.mean(audit.suggested_labels == table.llm) > 0.98


def test_labels_are_not_overlooked():
    assert (
        audit_labels(pd.DataFrame({"text": TEXTS, "hue": NAMES[TRUTH]}), classes=NAMES, encoder=None).given.min() == 0
    )
    with pytest.raises(InputError, match="No label is one of --classes"):
        audit_labels(pd.DataFrame({"text": TEXTS, "label": NAMES[TRUTH]}), classes=["x", "y"], encoder=None)
    with pytest.raises(InputError, match="no labels yet"):
        audit_labels(TEXTS, classes=NAMES, class_shares="equal", encoder=None)
