import numpy as np
import pytest

from hf_lld import audit_labels
from hf_lld.audit.error_rate import estimate_error_rate
from hf_lld.audit.review_queue import review_queue
from tests.tiny import topic_texts


def test_reviewed_rows_correct_an_error_that_follows_the_topic():
    texts, topics = topic_texts(1200, classes=4)
    truth, labels = topics // 2, np.where(topics == 1, 1, topics // 2)
    first = audit_labels(texts, labels, encoder=None)
    assert first.summary["estimated_noise_rate"] < 0.05

    reviewed = {row: truth[row] for row in first._queue.item[:150]}
    second = audit_labels(texts, labels, encoder=None, reviewed=reviewed)
    assert np.mean(second.suggested == truth) > 0.9
    assert all(second.probabilities[row, label] == 1 for row, label in reviewed.items())
    low, high = second.summary["noise_rate_interval"]
    assert low < 0.25 < high < low + 0.2
    assert not set(second._queue.item) & set(reviewed)
    assert (second._alternatives != second.given).all()
    assert (second._alternatives == second.suggested)[second.flagged].all()


def test_reviewed_rows_correct_classes_that_no_line_separates():
    generator = np.random.default_rng(0)
    truth, side = generator.integers(2, size=1000), generator.choice([-1, 1], size=1000)
    embeddings = generator.normal(size=(1000, 32))
    embeddings[np.arange(1000), truth] += 5 * side
    reviewed = {row: truth[row] for row in range(100)}
    audit = audit_labels(embeddings=embeddings, labels=(side > 0).astype(int), reviewed=reviewed)
    assert np.mean(audit.suggested == truth) > 0.95


@pytest.mark.parametrize("suspect_share", [0, 0.25, 0.75, 1])
def test_the_interval_covers_the_rate_however_many_suspects_are_reviewed(suspect_share):
    rows, covered, errors = np.arange(5000), [], []
    for seed in range(40):
        wrong = np.random.default_rng(seed).random(5000) < 0.05 + 0.9 * np.exp(-rows / 500)
        reviewed = np.isin(rows, review_queue(rows, rows, rows[:0], suspect_share, seed + 100).item[:200])
        rate = estimate_error_rate(reviewed, reviewed & wrong, expected=0.14)
        assert rate.representative == (suspect_share < 1)
        covered.append(rate.low <= wrong.mean() <= rate.high)
        errors.append(rate.estimate - wrong.mean())
    assert np.mean(covered) >= 0.85
    assert abs(np.mean(errors)) < 0.03


def test_a_full_review_leaves_no_doubt():
    rate = estimate_error_rate(np.ones(200, dtype=bool), np.arange(200) % 10 == 0, expected=0.5)
    assert (rate.low, rate.estimate, rate.high) == (0.1, 0.1, 0.1)


def test_the_queue_takes_every_tenth_row_from_the_top_and_each_text_once():
    rows = np.arange(4000)
    queue = review_queue(rows, rows // 2, done=rows[:1]).item
    assert queue[9:40:10].tolist() == [2, 4, 6, 8]
    assert len(set(queue // 2)) == len(queue) == 1000
