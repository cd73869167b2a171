from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from hf_lld.audit.api import run_audit
from hf_lld.classification.fine_tuning import _fixed_by_deepspeed, build_trainer
from hf_lld.classification.held_out import Split
from hf_lld.classification.recipe import Recipe
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.kinds.inference import classify
from tests.tiny import flipped, tiny_bert, tiny_tokenizer, topic_texts


def test_the_kept_checkpoint_agrees_best_with_the_audit_row_for_row(tmp_path):
    texts, truth = topic_texts(400)
    rows, split = LabelledTexts.of(texts, flipped(truth, 0.25), ["a", "b"]), Split(np.arange(300), np.arange(300, 400))
    audit = run_audit(rows, encoder=None)
    trainer = build_trainer(Recipe("textcnn", epochs=2), rows, split, tmp_path, audit)
    trainer.train()
    predicted, _ = classify(trainer.model, trainer.processing_class, texts[300:])
    scores = [log["eval_expected_accuracy"] for log in trainer.state.log_history if "eval_loss" in log]
    assert max(scores) == pytest.approx(audit.probabilities[split.validation, predicted].mean())
    assert max(scores) > 0.9


def test_validation_labels_do_not_shape_the_training_targets(tmp_path):
    texts, truth = topic_texts(200)
    targets = []
    for validation_labels in (truth[150:], 1 - truth[150:]):
        labels = np.concatenate([flipped(truth, 0.25)[:150], validation_labels])
        rows, split = LabelledTexts.of(texts, labels, ["a", "b"]), Split(np.arange(150), np.arange(150, 200))
        audit = run_audit(rows, encoder=None)
        targets.append(build_trainer(Recipe("textcnn"), rows, split, tmp_path, audit).audit.probabilities)
    np.testing.assert_array_equal(*targets)


def test_the_order_of_rows_depends_on_the_epoch_and_not_on_dropout(tmp_path):
    texts, truth = topic_texts(200)
    rows, split = LabelledTexts.of(texts, truth, ["a", "b"]), Split(np.arange(200), np.arange(0))
    tiny_bert().save_pretrained(tmp_path / "bert")
    tiny_tokenizer().save_pretrained(tmp_path / "bert")
    trainer = build_trainer(Recipe(str(tmp_path / "bert"), "plain"), rows, split, tmp_path)
    orders = []
    for trainer.state.epoch in (0, 1.0, 1.5):
        torch.rand(3)
        orders.append(list(trainer._get_train_sampler()))
    assert orders[0] != orders[1] == orders[2]
    assert sorted(orders[1]) == list(range(200))


def test_textcnn_batches_mix_the_classes_when_length_tells_them_apart(tmp_path):
    labels = np.arange(1000) % 2
    rows, split = (
        LabelledTexts.of(["w " * (2 + 9 * label) for label in labels], labels, ["a", "b"]),
        Split(np.arange(1000), np.arange(0)),
    )
    batches = build_trainer(Recipe("textcnn", "plain"), rows, split, tmp_path).get_train_dataloader()
    assert all(0.2 < batch["labels"].float().mean() < 0.8 for batch in batches)


def test_sparse_gradients_leave_textcnn_with_the_same_weights(tmp_path):
    texts, truth = topic_texts(200)
    rows, split = LabelledTexts.of(texts, truth, ["a", "b"]), Split(np.arange(200), np.arange(0))
    models = []
    for sparse in (True, False):
        trainer = build_trainer(Recipe("textcnn", "plain", epochs=2), rows, split, tmp_path, save_strategy="no")
        assert trainer.model.embeddings.sparse
        trainer.model.embeddings.sparse = sparse
        trainer.train()
        models.append(trainer.model.state_dict())
    torch.testing.assert_close(*models)


def test_values_in_the_launchers_deepspeed_settings_are_followed(tmp_path, monkeypatch):
    """The Trainer would refuse to start otherwise, and `train` has no flags for them."""
    plugin = SimpleNamespace(
        get_value={"gradient_accumulation_steps": 2, "gradient_clipping": "auto", "bf16.enabled": True}.get
    )
    assert _fixed_by_deepspeed(SimpleNamespace(deepspeed_plugin=plugin)) == {
        "gradient_accumulation_steps": 2,
        "bf16": True,
    }
    monkeypatch.setattr(
        "hf_lld.classification.fine_tuning._fixed_by_deepspeed", lambda _: {"gradient_accumulation_steps": 2}
    )
    texts, truth = topic_texts(256)
    rows, split = LabelledTexts.of(texts, truth, ["a", "b"]), Split(np.arange(256), np.arange(0))
    tiny_bert().save_pretrained(tmp_path / "bert")
    tiny_tokenizer().save_pretrained(tmp_path / "bert")
    args = build_trainer(Recipe(str(tmp_path / "bert"), "plain"), rows, split, tmp_path).args
    assert (args.gradient_accumulation_steps, args.train_batch_size, args.save_steps) == (2, 16, 4)


def test_macro_f1_can_pick_the_checkpoint(tmp_path):
    texts, truth = topic_texts(400, classes=4)
    labels = (truth == 0).astype(int)
    rows, split = LabelledTexts.of(texts, labels, ["a", "b"]), Split(np.arange(300), np.arange(300, 400))
    trainer = build_trainer(Recipe("textcnn", "plain", epochs=1, metric="macro_f1"), rows, split, tmp_path)
    trainer.train()
    predicted, _ = classify(trainer.model, trainer.processing_class, texts[300:])
    assert trainer.state.best_metric == pytest.approx(f1_score(labels[300:], predicted, average="macro"))
    assert trainer.state.best_metric != pytest.approx(np.mean(labels[300:] == predicted))
