"""The queue asks for the rows that mend the most, and the error rate stays unbiased all the same."""

import numpy as np
import pandas as pd
import pytest

from hf_lld import audit_labels
from tests.clusters import clusters
from tests.tiny import flipped, made_up_sentences

VECTORS, TRUTH = clusters([400, 400], spread=2)
LABELS = flipped(TRUTH, 0.2)


@pytest.fixture(scope="module")
def audit():
    return audit_labels(VECTORS, LABELS)


def after_round(audit, count, truth=TRUTH):
    queue = pd.DataFrame(audit.queue())[:count]
    return audit.with_reviews(queue.assign(reviewed_label=truth[queue.row]))


def test_after_the_opening_four_uncertain_rows_come_for_each_random_one(audit):
    assert audit.queue()["picked"][:40] == ["dispute"] * 30 + (["uncertain"] * 4 + ["random"]) * 2
    audit = after_round(audit, 30)
    picks = []
    for _ in range(10):
        picks.append(audit.queue()["picked"][0])
        audit = after_round(audit, 1)
    assert picks == (["uncertain"] * 4 + ["random"]) * 2


def test_uncertain_rows_are_far_more_often_wrong_after_cleaning_than_others(audit):
    audit = after_round(audit, 30)
    queue = pd.DataFrame(audit.queue())[:100]
    is_wrong = audit.suggested != TRUTH
    assert is_wrong[queue.row[queue.picked == "uncertain"]].mean() > 3 * is_wrong.mean()
    expected = audit.summary["progress"]["next_gain"] * 800
    assert expected == pytest.approx(is_wrong[queue.row[:50]].sum(), rel=0.5)


def test_a_row_with_many_copies_comes_first():
    texts = made_up_sentences(800)
    first = audit_labels(texts, LABELS, embeddings=VECTORS)
    row = first.review_queue.item[200:][first.review_queue.position[200:] > 200][0]
    rows = np.append(np.arange(800), [row] * 60)
    audit = audit_labels([texts[each] for each in rows], LABELS[rows], embeddings=VECTORS[rows])
    assert row in audit.review_queue.item[:32]


@pytest.mark.parametrize("says_how", [True, False])
def test_uncertain_rows_teach_but_are_not_in_the_sample(audit, says_how):
    rows = audit.review_queue.item[:130]
    reviewed = after_round(audit, 130) if says_how else audit.with_reviews({row: TRUTH[row] for row in rows})
    assert reviewed.sampled_rows + reviewed.uncertain_rows == 130
    assert 50 <= reviewed.sampled_rows < 60 and "own row" not in str(reviewed)


def test_skipping_a_few_of_the_opening_rows_does_not_silence_the_uncertain_ones(audit):
    queue = pd.DataFrame(audit.queue())[:50].drop([3, 9, 14, 20, 25])
    reviewed = audit.with_reviews(queue.assign(reviewed_label=TRUTH[queue.row]))
    assert reviewed.sampled_rows + reviewed.uncertain_rows == 45


@pytest.mark.parametrize("count", [30, 60, 100, 200])
def test_the_labels_right_leave_room_for_what_the_next_reviews_mend(audit, count):
    progress = after_round(audit, count).summary["progress"]
    assert progress["labels_right"] + progress["next_gain"] <= 1.0001


def test_a_list_of_errors_beside_a_sample_teaches_nothing(audit):
    sampled = after_round(audit, 30)
    rows = [row for row in np.flatnonzero(LABELS != TRUTH) if sampled.reviewed[row] < 0][:40]
    listed = sampled.with_reviews({row: TRUTH[row] for row in rows})
    assert listed.uncertain_rows == 0
    np.testing.assert_array_equal(np.delete(listed.suggested, rows), np.delete(sampled.suggested, rows))


def test_the_measured_rates_are_unbiased():
    errors = []
    for seed in range(12):
        vectors, truth = clusters([250, 250], spread=1.5, seed=seed)
        labels = flipped(truth, 0.2, seed)
        audit = after_round(after_round(audit_labels(vectors, labels), 30, truth), 170, truth)
        rate_error = audit.summary["estimated_noise_rate"] - np.mean(labels != truth)
        errors.append([rate_error, audit.summary["progress"]["labels_right"] - np.mean(audit.suggested == truth)])
    assert np.abs(np.mean(errors, axis=0)).max() < 0.02


def test_rows_that_an_earlier_clean_marked_as_reviewed_leave_no_gaps_and_are_known():
    table = pd.DataFrame({"text": made_up_sentences(800), "label": LABELS})
    first = audit_labels(table, embeddings=VECTORS, errors="random", reviewed=dict(enumerate(TRUTH[:400])))
    cleaned = first.apply(table).assign(label=np.append(TRUTH[:400], LABELS[400:]))
    audit = after_round(audit_labels(cleaned, embeddings=VECTORS), 200)
    low, high = audit.summary["noise_rate_interval"]
    assert audit.sampled_rows >= 60 and low < np.mean(cleaned.label != TRUTH) < high < 0.17
