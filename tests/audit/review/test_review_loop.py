import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_lld import audit_labels
from hf_lld.audit.review.error_rate import StratifiedSample
from hf_lld.audit.review.queue import fixed_stream
from hf_lld.audit.review.sample import fair_sample
from hf_lld.labels.annotations import Picked, Reviews
from tests.clusters import clusters, rule_labelled
from tests.tiny import flipped, topic_texts


def test_reviewed_rows_correct_an_error_that_follows_the_topic():
    texts, topics = topic_texts(1200, classes=4)
    truth, labels = topics // 2, np.where(topics == 1, 1, topics // 2)
    first = audit_labels(texts, labels, encoder=None)
    assert first.summary["estimated_noise_rate"] < 0.05

    reviewed = {row: truth[row] for row in first.review_queue.item[:150]}
    second = audit_labels(texts, labels, encoder=None, reviewed=reviewed)
    assert np.mean(second.suggested == truth) > 0.9
    assert all(second.probabilities[row, label] == 1 for row, label in reviewed.items())
    low, high = second.summary["noise_rate_interval"]
    assert low < 0.25 < high < low + 0.3
    assert not set(second.review_queue.item) & set(reviewed)
    assert (second.alternatives != second.given).all()
    assert (second.alternatives == second.suggested)[second.flagged].all()


def test_reviewed_rows_correct_classes_that_no_line_separates():
    generator = np.random.default_rng(0)
    truth, side = generator.integers(2, size=1000), generator.choice([-1, 1], size=1000)
    embeddings = generator.normal(size=(1000, 32))
    embeddings[np.arange(1000), truth] += 5 * side
    labels = (side > 0).astype(int)
    reviewed = {row: truth[row] for row in audit_labels(embeddings, labels).review_queue.item[:100]}
    audit = audit_labels(embeddings, labels, reviewed=reviewed)
    assert np.mean(audit.suggested == truth) > 0.95


@pytest.mark.parametrize("count", [30, 100, 300])
def test_the_interval_covers_the_rate_though_the_queue_favours_disputes(count):
    rows, covered, errors = np.arange(5000), [], []
    for seed in range(40):
        generator = np.random.default_rng(seed)
        disputed = generator.random(5000) < 0.2
        wrong = generator.random(5000) < np.where(disputed, 0.7, 0.05)
        sampled = np.isin(rows, fixed_stream(rows, disputed, rows).item[:count])
        rate = StratifiedSample(disputed, sampled, np.where(sampled, wrong, np.where(disputed, 0.5, 0.03))).error_rate()
        assert rate.representative == (count > 30)
        covered.append(rate.low <= wrong.mean() <= rate.high)
        errors.append(rate.estimate - wrong.mean())
    assert np.mean(covered) >= 0.85
    assert abs(np.mean(errors)) < 0.025


def test_a_full_review_leaves_no_doubt():
    rows = np.arange(200)
    rate = StratifiedSample(rows < 50, rows >= 0, rows % 10 == 0).error_rate()
    assert (rate.low, rate.estimate, rate.high) == (0.1, 0.1, 0.1)


def test_the_queue_opens_with_thirty_disputes_and_holds_each_text_once():
    rows = np.arange(4000)
    queue = fixed_stream(rows, rows % 10 < 2, rows // 2)
    assert (queue.item[:30] % 10 < 2).all()
    assert queue.picked[:34].tolist() == [Picked.DISPUTE] * 30 + [Picked.RANDOM] * 4
    assert len(set(queue.item // 2)) == len(queue.item) == 1000


@pytest.mark.parametrize(
    ("positions", "changed", "picked", "fair"),
    [
        (range(1, 31), range(1, 31), Picked.DISPUTE, 30),
        ([*range(1, 31), 400], [3], Picked.RANDOM, 30),
        ([place for place in range(1, 60) if place % 10], [3], Picked.RANDOM, 54),
        ([place for place in range(1, 60) if place % 4], range(60), Picked.RANDOM, 0),
        ([place for place in range(1, 31) if place not in (2, 3, 17)], [], Picked.DISPUTE, 27),
        (range(1, 200, 2), [3], Picked.RANDOM, 0),
        (range(1, 6), [3], Picked.DISPUTE, 0),
        ([0] * 40, [], Picked.RANDOM, 40),
        ([0] * 40, [0], Picked.RANDOM, 0),
        ([0] * 40, [], Picked.HAND, 0),
    ],
)
def test_which_reviews_are_a_fair_sample(positions, changed, picked, fair):
    count = len(positions)
    reviews = Reviews(np.arange(count), np.isin(positions, changed) * 1, np.full(count, picked), np.array(positions))
    assert fair_sample(reviews, np.zeros(count, dtype=int)).sum() == fair


@pytest.mark.parametrize("choice", ["changed", "topic", "added class"])
def test_rows_picked_by_hand_speak_for_themselves_alone(choice):
    texts, truth = topic_texts(600, classes=3)
    labels = flipped(truth, 0.2)
    before = audit_labels(texts, labels, encoder=None)
    reviewed = {
        "changed": {row: truth[row] for row in before.review_queue.item[30:230] if truth[row] != labels[row]},
        "topic": {row: truth[row] for row in np.flatnonzero((truth == 0) & (labels != 0))},
        "added class": {0: 3},
    }[choice]
    after = audit_labels(texts, labels, encoder=None, reviewed=reviewed)
    others = np.setdiff1d(np.arange(600), list(reviewed))
    assert after.suggested[list(reviewed)].tolist() == list(reviewed.values())
    assert np.mean(after.suggested[others] != before.suggested[others]) <= 0.01
    assert after.summary["estimated_noise_rate"] == pytest.approx(before.summary["estimated_noise_rate"], abs=0.02)
    low, high = after.summary["noise_rate_interval"]
    assert low < np.mean(labels != truth) < high and high - low > 0.15
    assert re.search("reviews? counts? only for (its|their) own row", str(after))


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.sampled_from(["clean", "flips", "rule"]),
    st.sampled_from(["queue", "suspects", "random", "one class"]),
    st.sampled_from(["all", "changed", "kept", "most"]),
    st.sampled_from([3, 12, 30, 120]),
)
def test_right_reviews_never_leave_fewer_labels_right(seed, noise, order, passed, count):
    vectors, labels, truth = rule_labelled(seed, rows=450)
    if noise != "rule":
        vectors, truth = clusters([200, 200, 50], spread=2.5, seed=seed)
        labels = truth if noise == "clean" else flipped(truth, 0.25)
    before, generator = audit_labels(vectors, labels), np.random.default_rng(seed)
    rows = {
        "queue": before.review_queue.item,
        "suspects": np.argsort(-before.scores),
        "random": generator.permutation(450),
        "one class": np.flatnonzero(truth == 1),
    }[order][:count]
    is_right = labels[rows] == truth[rows]
    kept = {"all": rows >= 0, "changed": ~is_right, "kept": is_right, "most": generator.random(len(rows)) < 0.9}
    after = audit_labels(vectors, labels, reviewed={row: truth[row] for row in rows[kept[passed]]})
    assert np.mean(after.suggested == truth) >= np.mean(before.suggested == truth) - 0.02


@pytest.mark.parametrize("seed", range(4))
def test_reviews_change_no_other_row_where_the_texts_say_nothing(seed):
    truth = np.random.default_rng(seed).integers(2, size=600)
    vectors, labels = clusters([600], seed=seed)[0], flipped(truth, 0.2, seed=seed + 1)
    rows = audit_labels(vectors, labels).review_queue.item[:30]
    after = audit_labels(vectors, labels, reviewed={row: truth[row] for row in rows})
    np.testing.assert_array_equal(after.suggested, np.where(np.isin(np.arange(600), rows), truth, labels))


def test_thirty_confirmed_disputes_call_off_the_corrections():
    vectors, labels, _ = rule_labelled()
    first = audit_labels(vectors, labels, errors="guess")
    second = first.with_reviews({row: labels[row] for row in first.review_queue.item[:30]})
    assert first.flagged.mean() > 0.15
    assert second.flagged.mean() < 0.02


def test_the_classes_rates_add_up_to_the_headline():
    vectors, labels, truth = rule_labelled()
    reviewed = {row: truth[row] for row in audit_labels(vectors, labels).review_queue.item[:25]}
    summary = audit_labels(vectors, labels, reviewed=reviewed).summary
    rates, rows = zip(*((entry["estimated_noise_rate"], entry["rows"]) for entry in summary["classes"]), strict=True)
    assert np.average(rates, weights=rows) == pytest.approx(summary["estimated_noise_rate"], abs=0.001)
    assert f"{summary['estimated_noise_rate']:.1%}" in summary["headline"]
