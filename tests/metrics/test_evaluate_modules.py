import evaluate
import numpy as np
import pytest
from transformers import EvalPrediction

from hf_lld.errors import InputError
from hf_lld.metrics import insertion_accuracy, label_error_detection
from hf_lld.metrics.compute import compute_insertion_metrics, label_error_metrics

FIVE_OF_SEVEN = pytest.approx({"accuracy": 5 / 7, "accuracy_low": 0.3589, "accuracy_high": 0.9178}, abs=1e-4)
# Ranked, the rows are wrong, right, wrong, right, right.
SCORES, WRONG = [0.9, 0.8, 0.6, 0.2, 0.1], [True, False, True, False, False]
RANKING = {"error_rate": 0.4, "average_precision": (1 + 2 / 3) / 2, "roc_auc": 5 / 6}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    return lambda module: evaluate.load(module.__file__, cache_dir=str(tmp_path))


@pytest.mark.parametrize("form", [list, lambda letters: np.array([ord(letter) - 65 for letter in letters])])
def test_insertion_accuracy_takes_letters_or_indices(load, form):
    metric = load(insertion_accuracy)
    metric.add_batch(predictions=form("ABC"), references=form("ABD"))
    assert metric.compute(predictions=form("DABC"), references=form("DABA")) == FIVE_OF_SEVEN


def test_probabilities_are_not_taken_for_slots(load):
    with pytest.raises(ValueError, match="argmax"):
        load(insertion_accuracy).compute(predictions=[0.9], references=[0])


def test_label_error_detection(load):
    metric = load(label_error_detection)
    results = metric.compute(predictions=SCORES, references=WRONG)
    assert results == pytest.approx({**RANKING, "precision": 2 / 3, "recall": 1, "f1": 0.8})
    results = metric.compute(predictions=SCORES, references=WRONG, flagged=[True, False, False, False, False])
    assert results == pytest.approx({**RANKING, "precision": 1, "recall": 0.5, "f1": 2 / 3})
    assert "roc_auc" not in metric.compute(predictions=SCORES, references=[False] * 5)
    with pytest.raises(ValueError, match="true or false"):
        metric.compute(predictions=WRONG, references=SCORES)


def test_insertion_helper_ignores_padding():
    logits = np.array([[-200, -150, -100]] * 8, dtype=np.float32)
    labels = np.array([1, 1, 1, 1, 1, 0, 0, -100])
    assert compute_insertion_metrics(EvalPrediction((logits, None), labels)) == FIVE_OF_SEVEN


def test_label_error_helper():
    logits = np.log([[1 - score, score] for score in SCORES])
    prediction = EvalPrediction(logits, np.zeros(5, dtype=int))
    results = label_error_metrics(np.array(WRONG, dtype=int))(prediction)
    assert results == pytest.approx({**RANKING, "precision": 2 / 3, "recall": 1, "f1": 0.8})
    with pytest.raises(InputError, match="2 clean labels for 5"):
        label_error_metrics([0, 1])(prediction)
