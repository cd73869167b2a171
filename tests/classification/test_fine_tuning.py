import numpy as np
import pytest

from hf_lld.audit.auditing import audit_class_ids
from hf_lld.classification.fine_tuning import SplitRows, build_trainer
from hf_lld.classification.prediction import classify
from hf_lld.classification.recipe import Recipe
from tests.tiny import flipped, topic_texts


def test_the_kept_checkpoint_agrees_best_with_the_audit_row_for_row(tmp_path):
    texts, truth = topic_texts(400)
    rows = SplitRows(texts, flipped(truth, 0.25), ["a", "b"], np.arange(300), np.arange(300, 400))
    audit = audit_class_ids(texts, rows.labels, rows.names, encoder=None)
    trainer = build_trainer(Recipe("textcnn", epochs=2), rows, tmp_path, audit)
    trainer.train()
    predicted, _ = classify(trainer.model, trainer.processing_class, texts[300:])
    scores = [log["eval_expected_accuracy"] for log in trainer.state.log_history if "eval_loss" in log]
    assert max(scores) == pytest.approx(audit.probabilities[rows.validation, predicted].mean())
    assert max(scores) > 0.9
