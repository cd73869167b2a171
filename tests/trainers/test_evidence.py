"""What `ConsensusTrainer` takes for evidence of a pattern, and that it keeps a model's own loss."""

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from torch.nn import functional
from transformers import BertForSequenceClassification, Trainer

from hf_lld import ConsensusTrainer
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts, weights_of

TEXTS, TRUTH = topic_texts(400)
# A rule has missed every text of class 1 that has this word. The second opinion knows better.
LABELS = np.where([("w10" in text.split()) for text in TEXTS], 0, TRUTH)
HELD_TEXTS, HELD_TRUTH = topic_texts(300, seed=1)
HELD_LABELS = np.where([("w10" in text.split()) for text in HELD_TEXTS], 0, HELD_TRUTH)


def rows(texts, labels):
    return Dataset.from_dict({"text": texts, **tiny_tokenizer()(texts), "label": labels})


@pytest.fixture
def trained(build):
    def trained(eval_dataset, **settings):
        parts = {"train_dataset": rows(TEXTS, LABELS), "eval_dataset": eval_dataset, "second_opinion": list(TRUTH)}
        trainer = build(ConsensusTrainer, {"max_steps": 1, **settings}, **parts)
        trainer.train()
        return trainer

    return trained


@pytest.mark.parametrize("form", ["dataset", "list", "dict"])
def test_right_validation_labels_confirm_a_pattern_for_training_alone(trained, caplog, tmp_path, form):
    validation = rows(HELD_TEXTS, HELD_TRUTH)
    forms = {"dataset": validation, "list": list(validation), "dict": {"train": rows(TEXTS, LABELS), "dev": validation}}
    trainer = trained(forms[form])
    pattern = trainer.audit.summary["pattern"]
    assert (pattern["status"], pattern["settled_by"]) == ("confirmed", "validation")
    assert np.mean(trainer.audit.probabilities.argmax(axis=1) == TRUTH) > 0.97
    trainer.save_model(tmp_path / "model")
    for said in (caplog.text, (tmp_path / "model" / "README.md").read_text()):
        assert "The validation rows confirmed the pattern" in said
    cleaned = trainer.audit.apply(pd.DataFrame({"text": TEXTS, "label": LABELS}))
    assert list(cleaned.label) == list(LABELS)


@pytest.mark.parametrize(
    ("validation", "status"),
    [
        (None, "unchecked"),
        ({"test": rows(HELD_TEXTS, HELD_TRUTH)}, "unchecked"),
        (rows(HELD_TEXTS, HELD_TRUTH).remove_columns("label"), "unchecked"),
        (rows(HELD_TEXTS, HELD_LABELS), "rejected"),
    ],
    ids=["none", "test", "unlabelled", "same errors"],
)
def test_otherwise_the_targets_are_the_given_labels(trained, validation, status):
    audit = trained(validation).audit
    assert audit.summary["pattern"]["status"] == status
    assert audit.probabilities[np.arange(400), LABELS].min() > 0.99


class WeightedWithSecondHead(BertForSequenceClassification):
    def __init__(self, config):
        super().__init__(config)
        self.second = torch.nn.Linear(2, 1)
        self.seen = []

    def forward(self, input_ids, attention_mask, labels):
        self.seen += zip(input_ids.tolist(), labels.tolist(), strict=True)
        logits = super().forward(input_ids, attention_mask).logits
        loss = functional.cross_entropy(logits, labels, weight=torch.tensor([1.0, 9.0]))
        return {"loss": loss + self.second(logits).square().mean(), "logits": logits}


def with_doubled_loss():
    model = tiny_bert()
    model.register_forward_hook(lambda _model, _inputs, outputs: outputs.__setitem__("loss", 2 * outputs.loss))
    return model


@pytest.mark.parametrize("new_model", [lambda: tiny_bert(head=WeightedWithSecondHead), with_doubled_loss])
def test_on_right_labels_a_models_own_loss_gives_the_stock_trainers_weights(build, new_model):
    stock = build(Trainer, model=new_model(), train_dataset=noisy_dataset(rate=0))
    ours = build(ConsensusTrainer, {"head_start": False}, model=new_model(), train_dataset=noisy_dataset(rate=0))
    stock.train()
    ours.train()
    torch.testing.assert_close(weights_of(ours.model), weights_of(stock.model))


def test_a_models_own_loss_gets_the_corrected_labels(build):
    texts, truth = topic_texts(400)
    truth_of = dict(zip(map(tuple, tiny_tokenizer()(texts)["input_ids"]), truth, strict=True))
    model = tiny_bert(head=WeightedWithSecondHead)
    build(
        ConsensusTrainer, {"head_start": False, "max_steps": 20}, model=model, train_dataset=noisy_dataset(400)
    ).train()
    assert np.mean([truth_of[tuple(filter(None, tokens))] == label for tokens, label in model.seen]) > 0.9


@pytest.mark.parametrize(("setting", "private"), [(None, True), (False, False)])
def test_a_new_repository_is_private_unless_the_script_says_otherwise(
    build, trainer_class, monkeypatch, setting, private
):
    created = []

    def create_repo(_api, name, **options):
        created.append(options["private"])
        return type("Repository", (), {"repo_id": name})

    monkeypatch.setattr("huggingface_hub.HfApi.create_repo", create_repo)
    build(trainer_class, {"push_to_hub": True, "hub_private_repo": setting})
    assert created == [private]
