"""What the audit does, and says, when no review has checked it."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from hf_lld import audit_labels
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.audit.policy import Policy, trusted
from hf_lld.features.encoder import embed_texts
from tests.cli.commands import run
from tests.clusters import clusters, drifted, rule_labelled
from tests.list_mistakes import TEXTS, TRUE_TAGS
from tests.tiny import flipped, topic_texts

TESTS = Path(__file__).parents[1]
SAMPLE = TESTS.parent / "hf_lld" / "data" / "sample" / "train.csv"
KEYWORDS = {
    "account": "account|password|log|sign|email|profile",
    "delivery": "deliver|parcel|package|courier|track|ship",
    "product_fault": r"broke|work|stop|fault|crack|leak|\bthe\b",
}


@pytest.fixture(scope="module")
def by_rule(hub_model):
    """The sample's texts, labelled `billing` unless they have a keyword of their class."""
    rows = pd.read_csv(SAMPLE)
    is_hit = [bool(re.search(KEYWORDS.get(gold, ""), text)) for text, gold in zip(rows.text, rows.gold, strict=True)]
    return rows.assign(label=rows.gold.where(is_hit, "billing")), embed_texts(rows.text, hub_model(DEFAULT_ENCODER))


def right_after(rows, vectors):
    return np.mean(audit_labels(rows, "label", embeddings=vectors, errors="guess").suggested_labels == rows.gold)


@pytest.mark.hub
def test_a_keyword_rule_on_real_texts_is_mended_and_their_right_labels_stay(by_rule):
    rows, vectors = by_rule
    assert right_after(rows, vectors) > np.mean(rows.label == rows.gold) + 0.08
    assert audit_labels(rows, "gold", embeddings=vectors).flagged.mean() < 0.01


@pytest.mark.hub
def test_a_few_rows_more_or_less_do_not_turn_the_finding_round(by_rule):
    rows, vectors = by_rule
    samples = (np.random.default_rng(seed).random(len(rows)) < 0.95 for seed in range(6))
    # This pattern is only partly trusted, which is where samples differ most. A hard limit would give some no gain.
    gains = [right_after(rows[kept], vectors[kept]) - np.mean((rows.label == rows.gold)[kept]) for kept in samples]
    assert min(gains) > 0.1 and np.std(gains) < 0.03


def test_trust_rises_with_the_value_past_the_limit():
    policy = Policy()
    assert [policy.check("noise_gain", value) for value in (2.0, 2.75, 9.0)] == pytest.approx([0, 0.5, 1])
    assert [policy.check("random_part", value) for value in (0.6, 0.45, 0.1)] == pytest.approx([0, 0.5, 1])
    assert [check.passed for check in policy.checks] == [False, True, True] * 2


@given(st.integers(0, 99), st.floats(0, 1))
def test_that_share_of_the_corrections_is_made_and_the_surest_first(seed, trust):
    posterior, labels = np.random.default_rng(seed).dirichlet([0.3, 0.3], 200), np.zeros(200, dtype=int)
    is_changed = trusted(posterior, np.eye(2)[labels], labels, trust).argmax(axis=1) == 1
    assert is_changed.sum() == pytest.approx(trust * np.sum(posterior[:, 1] > 0.5), abs=1.5)
    assert posterior[is_changed, 1].min(initial=1) >= posterior[~is_changed, 1].max()


def test_a_guess_is_scored_and_worded_as_one_until_a_review():
    vectors, labels, truth = rule_labelled()
    audit = audit_labels(vectors, labels, errors="guess")
    pair = audit.summary["confused_pairs"][0]
    assert audit.summary["is_guess"] and 0.8 < audit.scores.max() < 0.9
    assert f"{pair['rows']} texts labelled '0' look like '{pair['suggested_label']}'" in str(audit)
    assert "corrected as a guess" in str(audit) and not audit_labels(vectors, labels).summary["is_guess"]

    checked = audit_labels(vectors, labels, reviewed={row: truth[row] for row in audit.review_queue.item[:200]})
    assert not checked.summary["is_guess"] and np.mean(checked.scores[labels != truth] > 0.9) > 0.7
    assert checked.summary["noise_rate_range"] == checked.summary["noise_rate_interval"]
    low, high = checked.summary["progress"]["labels_right_interval"]
    assert (
        low < 1 - checked.summary["remaining_noise_rate"] < high and low <= np.mean(checked.suggested == truth) <= high
    )


def test_shuffled_labels_in_many_classes_may_all_be_wrong():
    vectors, truth = clusters([20] * 77, spread=8)
    summary = audit_labels(vectors, np.random.default_rng(1).permutation(truth)).summary
    assert (summary["finding"], summary["noise_rate_range"]) == ("uninformed", [0, 1])


def test_no_suggestion_is_less_likely_than_the_label():
    vectors, truth = clusters([150] * 6, spread=2)
    audit = audit_labels(vectors, flipped(truth, 0.4))
    assert (audit.probabilities[np.arange(900), audit.given][~audit.flagged] < 0.5).any()
    np.testing.assert_array_equal(audit.suggested, audit.probabilities.argmax(axis=1))
    assert audit.scores[~audit.flagged].max() <= 0.5 < audit.scores[audit.flagged].min()


def test_probabilities_that_know_nothing_do_not_lift_the_guard():
    texts, topics = topic_texts(1000)
    is_rare = np.random.default_rng(0).random(1000) < 0.2
    texts = [f"{text} is this {'an opinion' if rare else 'a plot'}?" for text, rare in zip(texts, is_rare, strict=True)]
    audit = audit_labels(texts, topics ^ is_rare, pred_probs=np.full((1000, 2), 0.5), encoder=None)
    assert (audit.summary["finding"], audit.flagged.sum()) == ("blind", 0)


def test_probabilities_have_a_vote_on_the_class_under_systematic_noise():
    vectors, truth = clusters([400] * 3, spread=5)
    twins = np.flatnonzero(truth == 2)
    vectors[twins] += vectors[truth == 1].mean(axis=0) - vectors[twins].mean(axis=0)
    labels, logits = drifted(truth), 2.5 * np.eye(3)[truth] + np.random.default_rng(2).normal(size=(1200, 3))
    audit = audit_labels(vectors, labels, pred_probs=softmax(logits, axis=1), errors="guess")
    assert np.mean((audit.suggested == truth)[labels != truth]) > 0.85


@pytest.mark.parametrize("share", [0.4, 0.75, 0.95])
def test_a_common_tag_that_the_texts_do_not_predict_is_not_spread(share):
    has_it = np.random.default_rng(0).random(len(TEXTS)) < share
    labels = [tags + ["extra"] * int(own) for tags, own in zip(TRUE_TAGS, has_it, strict=True)]
    assert not audit_labels(TEXTS, labels, encoder=None).flagged.any()


def test_a_few_rows_with_right_tags_keep_them():
    rows = list(map(json.loads, (TESTS / "audit" / "inputs" / "tags_all_right.jsonl").read_bytes().splitlines()))
    assert not audit_labels(pd.DataFrame(rows), encoder=None).flagged.any()


def test_reviews_of_a_task_that_the_vectors_hardly_show_do_no_harm():
    vectors, truth = clusters([700, 700], spread=0.6)
    labels = flipped(truth, 0.15)
    rows = audit_labels(vectors, labels).review_queue.item[:200]
    others = np.setdiff1d(np.arange(1400), rows)
    suggested = audit_labels(vectors, labels, reviewed={row: truth[row] for row in rows}).suggested
    assert np.mean((suggested == truth)[others]) >= np.mean((labels == truth)[others]) - 0.005


def test_a_queue_that_the_last_release_wrote_is_still_a_fair_sample(tmp_path):
    flags = ["--encoder", "none", "--second-opinion", "gold", "--reviewed", TESTS / "stored_format_1" / "queue.csv"]
    assert run("audit", SAMPLE, "--output-dir", tmp_path, *flags) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    low, high = summary["noise_rate_interval"]
    assert summary["reviewed_rows"] == 60 and "own row" not in " ".join(summary["notes"])
    assert low <= 0.25 <= high < low + 0.2
