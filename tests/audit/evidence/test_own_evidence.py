"""A user's own vectors and probabilities are used everywhere, or the audit says why they are not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import average_precision_score

from hf_lld import InputError, audit_labels
from hf_lld.audit.api import audit_again
from tests.clusters import clusters, rule_labelled
from tests.tiny import flipped, made_up_sentences

VECTORS, TRUTH = clusters([200] * 3)
LABELS = flipped(TRUTH, 0.2)
TEXTS = made_up_sentences(600)


def probabilities_of(classes, sharpness=4):
    return softmax(sharpness * np.eye(3)[classes] + np.random.default_rng(0).normal(size=(len(classes), 3)), axis=1)


@pytest.mark.parametrize("name", ["embeddings", "pred_probs"])
def test_they_reach_a_test_set_and_an_audit_of_some_rows(name, caplog):
    values = VECTORS if name == "embeddings" else probabilities_of(TRUTH)
    options = {name: values[:500], "encoder": None, "test": (TEXTS[500:], LABELS[500:])}
    audit = audit_labels(TEXTS[:500], LABELS[:500], **options, **{f"test_{name}": values[500:]})
    assert average_precision_score((LABELS != TRUTH)[500:], audit.test.scores) > 0.9
    assert np.mean(audit_again(audit, np.arange(100, 500)).suggested == TRUTH[100:500]) > 0.95
    assert "judged without" not in caplog.text
    audit_labels(TEXTS[:500], LABELS[:500], **options)
    assert f"also pass test_{name}" in caplog.text


def test_columns_whose_names_are_no_classes_are_not_taken_by_position():
    names = np.array(["a", "b", "c"])[LABELS]
    with pytest.raises(InputError, match="'x', 'y', 'z'"):
        audit_labels(labels=names, pred_probs=pd.DataFrame(probabilities_of(TRUTH), columns=list("xyz")))
    for columns in (None, ["LABEL_0", "LABEL_1", "LABEL_2"]):
        audit = audit_labels(labels=names, pred_probs=pd.DataFrame(probabilities_of(TRUTH), columns=columns))
        assert np.mean(audit.suggested == TRUTH) > 0.95


@pytest.mark.parametrize(("vectors", "labels", "truth"), [(VECTORS, LABELS, TRUTH), rule_labelled(rows=600)])
def test_a_model_that_was_trained_on_the_rows_hides_no_error(vectors, labels, truth, caplog):
    honest = audit_labels(vectors, labels, pred_probs=probabilities_of(truth))
    assert honest.summary["evidence"] == ["vectors", "pred_probs"] and not caplog.text
    audit = audit_labels(vectors, labels, pred_probs=probabilities_of(labels, sharpness=8))
    assert audit.summary == audit_labels(vectors, labels).summary
    assert "trained on these rows" in caplog.text


@pytest.mark.parametrize("classes", [2, 10, 40])
def test_bare_answers_are_a_proposal_whatever_the_number_of_classes(classes):
    truth = np.arange(1200) % classes
    noisy = flipped(truth, 0.2)
    for labels, answers in ((noisy, truth), (truth, noisy)):
        audit = audit_labels(labels=labels, pred_probs=np.eye(classes)[answers])
        assert not audit.flagged.any()
        np.testing.assert_array_equal(audit.pattern.rows, noisy != truth)
        reviewed = audit.with_reviews({row: truth[row] for row in audit.review_queue.item[:10]})
        assert reviewed.suggested_labels == truth.tolist()
