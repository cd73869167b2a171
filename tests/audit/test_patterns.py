"""A pattern of errors changes no label until outside evidence confirms it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lld import audit_labels
from hf_lld.audit.pattern import count_votes
from hf_lld.labels.kinds.tags import TagTask
from tests.cli.commands import read_csv, run, write_csv
from tests.clusters import clusters, rule_labelled
from tests.tiny import flipped, made_up_sentences

VECTORS, LABELS, TRUTH = rule_labelled(rows=600)


@pytest.fixture(scope="module")
def audit():
    return audit_labels(made_up_sentences(600), LABELS, embeddings=VECTORS)


def standing(audit):
    return audit.summary["pattern"]["status"], audit.summary["pattern"]["settled_by"]


def test_a_pattern_is_ranked_named_and_queued_but_changes_nothing(audit):
    pattern = audit.summary["pattern"]
    assert (audit.summary["finding"], standing(audit)) == ("drift", ("unchecked", None))
    np.testing.assert_array_equal(audit.suggested, LABELS)
    assert audit.probabilities[np.arange(600), LABELS].min() > 0.99
    assert pattern["rows"] == pytest.approx(np.sum(LABELS != TRUTH), rel=0.15)
    assert np.mean((LABELS != TRUTH)[np.argsort(-audit.scores)[:100]]) > 0.95
    for example in pattern["examples"]:
        row = example["row"]
        assert (example["label"], example["suggested_label"]) == (str(LABELS[row]), str(TRUTH[row]))
        assert example["text"] == audit.texts[row] and example["text"] not in str(audit)
    opening = pd.DataFrame(audit.queue())[:10]
    assert audit.pattern.rows[opening.row].all()
    assert np.mean(opening.suggested_label.astype(int) == TRUTH[opening.row]) >= 0.8


def test_ten_reviews_confirm_it_and_nine_do_not(audit):
    rows = audit.review_queue.item[:10]
    nine = audit.with_reviews({row: TRUTH[row] for row in rows[:9]})
    assert standing(nine) == ("unchecked", None) and nine.flagged.sum() <= 9
    ten = audit.with_reviews({row: TRUTH[row] for row in rows})
    assert standing(ten) == ("confirmed", "reviews")
    assert np.mean(ten.suggested == TRUTH) > 0.95


@settings(max_examples=8)
@given(st.integers(0, 10))
def test_it_takes_a_lead_of_two_reviews(audit, siding):
    rows = audit.review_queue.item[:10]
    answers = np.where(np.arange(10) < siding, audit.pattern.proposed[rows], LABELS[rows])
    reviewed = audit.with_reviews(dict(zip(rows, answers, strict=True)))
    pattern = reviewed.summary["pattern"]
    assert (pattern["rows_for"], pattern["rows_against"]) == (siding, 10 - siding)
    assert pattern["status"] == ("confirmed" if siding >= 6 else "rejected")
    assert siding >= 6 or reviewed.flagged.sum() == siding


def test_errors_that_were_picked_by_eye_confirm_nothing(audit):
    rows = np.flatnonzero(LABELS != TRUTH)[:40]
    reviewed = audit.with_reviews(pd.DataFrame({"row": rows, "reviewed_label": TRUTH[rows], "picked": "hand"}))
    assert standing(reviewed) == ("unchecked", None) and reviewed.flagged.sum() == 40


def test_class_shares_confirm_it_or_reject_it():
    confirmed = audit_labels(VECTORS, LABELS, class_shares="equal")
    assert standing(confirmed) == ("confirmed", "class shares") and np.mean(confirmed.suggested == TRUTH) > 0.95
    rejected = audit_labels(VECTORS, LABELS, class_shares=np.bincount(LABELS), errors="guess")
    assert standing(rejected) == ("rejected", "class shares") and not rejected.flagged.any()


def test_reviews_overrule_wrong_class_shares():
    audit = audit_labels(VECTORS, LABELS, class_shares="equal")
    reviewed = audit.with_reviews({row: LABELS[row] for row in audit.review_queue.item[:10]})
    assert standing(reviewed) == ("rejected", "reviews") and not reviewed.flagged.any()


def test_shares_that_differ_only_by_chance_correct_nothing():
    vectors, truth = clusters(np.random.default_rng(0).multinomial(500, np.full(20, 0.05)), spread=3)
    assert audit_labels(vectors, truth, class_shares="equal").flagged.mean() < 0.01


def test_errors_random_proposes_nothing_and_random_errors_need_no_evidence():
    assert standing(audit_labels(VECTORS, LABELS, errors="random")) == ("none", None)
    audit = audit_labels(VECTORS, flipped(TRUTH, 0.2))
    assert standing(audit) == ("none", None) and np.mean(audit.suggested == TRUTH) > 0.93


def test_a_second_opinion_is_a_proposal_too():
    vectors, truth = clusters([300, 300], spread=2)
    labels = flipped(truth, 0.2)
    alone = audit_labels(vectors, labels)
    audit = audit_labels(vectors, labels, second_opinion=truth)
    np.testing.assert_array_equal(audit.probabilities, alone.probabilities)
    assert (audit.summary["pattern"]["kind"], standing(audit)) == ("second opinion", ("unchecked", None))
    reviewed = audit.with_reviews({row: truth[row] for row in audit.review_queue.item[:10]})
    assert np.mean(reviewed.suggested == truth) > 0.97


def test_a_row_votes_for_the_side_that_gets_more_of_its_items_right():
    truth = np.ones(9, dtype=int)
    proposed = np.array([1, 1, 0, 0, 0, 1, 1, 0, 0])
    without = np.array([1, 0, 0, 1, 1, 1, 0, 0, 1])
    assert count_votes(TagTask(3, 3), truth, proposed, without) == (1, 1)


@pytest.mark.hub
def test_carefully_labelled_posts_keep_their_labels(shared_data, hub_model, tmp_path):
    hub_model("intfloat/e5-small-v2")
    rows = pd.read_csv(shared_data / "clean" / "senti4sd.csv")[:1500]
    write_csv(tmp_path / "posts.csv", ["text", "label"], zip(rows.text, rows.label, strict=True))
    assert run("clean", tmp_path / "posts.csv", "--output", tmp_path / "cleaned.csv") == 0
    assert [line["label"] for line in read_csv(tmp_path / "cleaned.csv")] == list(rows.label)
