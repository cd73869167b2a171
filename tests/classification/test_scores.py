from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies
from sklearn.metrics import f1_score, precision_recall_fscore_support

from hf_lld.classification.card import scores_summary
from hf_lld.classification.scores import reported_scores
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.kinds.classes import ClassKind


@given(strategies.lists(strategies.tuples(strategies.integers(0, 5), strategies.integers(0, 4)), min_size=1))
def test_scores_are_scikit_learns(rows):
    truth, predicted = np.array(rows).T
    scores = reported_scores(LabelledTexts.of(None, truth, list("012345")), predicted)
    assert scores["accuracy"] == np.mean(truth == predicted)
    assert scores["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert [int(line["label"]) for line in scores["classes"]] == np.unique(rows).tolist()
    found = [[line[name] for line in scores["classes"]] for name in ("precision", "recall", "f1", "rows")]
    np.testing.assert_allclose(found, precision_recall_fscore_support(truth, predicted, zero_division=0))


def test_expected_scores_count_each_row_in_shares():
    # Class 0: 0.75 right of 1 true and 1 predicted. Class 1: 1.75 right of 2 and 2.
    audit = SimpleNamespace(probabilities=np.array([[0.75, 0.25], [0.25, 0.75], [0, 1]]))
    scores = ClassKind().expected_scores(audit, np.arange(3), np.array([0, 1, 1]))
    assert scores == pytest.approx({"accuracy": 2.5 / 3, "macro_f1": (0.75 + 0.875) / 2})


def test_of_many_classes_the_screen_shows_the_weakest():
    truth = np.arange(30)
    rows = LabelledTexts.of(None, truth, [f"class {number}" for number in truth])
    scores = reported_scores(rows, truth.clip(max=28))
    metrics = {f"validation_{name}": value for name, value in scores.items()}
    lines = scores_summary({"task": "single_label", **metrics}).splitlines()
    assert "20 weakest of 30" in lines[1] and len(lines) == 23
    assert lines[4].split() == ["class", "28", "50.0%", "100.0%", "66.7%", "1"]
