import numpy as np
import pytest

from hf_lld import audit_labels
from hf_lld.audit.error_rate import estimate_error_rate
from hf_lld.audit.review_queue import review_queue
from hf_lld.errors import InputError
from hf_lld.labels.review_files import with_reviews
from hf_lld.labels.texts import LabelledTexts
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


def test_a_reviewed_file_survives_a_spreadsheet(tmp_path):
    (tmp_path / "reviewed.csv").write_text("Row;Label;Text\n2.0;Spam ;'=1+1\n0;;a\n1;'-;b  b\n")
    data = LabelledTexts.of(["a", "b\r\nb", "=1+1"], np.zeros(3), ["-", "spam"])
    found = with_reviews(data, tmp_path / "reviewed.csv").reviewed
    assert found.tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("row,label\n2,x\n", "run from 0 to 1"),
        ("row,label\n-1,x\n", "run from 0 to 1"),
        ("row,label\n0,q\n", "the label 'q'"),
        ("row,label\n0,x\n0,y\n", "both 'x' and 'y'"),
        ("row,label,text\n0,x,b\n", "'b' for row 0, and the data has 'a'"),
        ("text,label\na,x\n", "needs the columns"),
    ],
)
def test_a_reviewed_file_that_does_not_fit_is_refused(tmp_path, content, message):
    (tmp_path / "reviewed.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        audit_labels(["a", "b"], ["x", "y"], reviewed=tmp_path / "reviewed.csv")
