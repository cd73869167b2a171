"""What a trainer shows of its work: logs, the opening line, scores against audited labels, and the card."""

import logging
import re

import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import Trainer, TrainerCallback

from hf_lld import ConsensusTrainer, LLDTrainer, audit_labels
from tests import list_mistakes
from tests.list_mistakes import NOISY_ENTITIES, NOISY_TAGS, TRUE_ENTITIES, TRUE_TAGS, entity_dataset, tag_dataset
from tests.tiny import flipped, noisy_dataset, tiny_bert, tiny_tokenizer, topic_texts, weights_of
from tests.trainers.test_evidence import HELD_TEXTS, HELD_TRUTH, LABELS, TEXTS, TRUTH, rows

HELD_NOISY = flipped(HELD_TRUTH, 0.25, seed=3)
LEARNS = {"max_steps": 60, "per_device_train_batch_size": 32, "optim": "adamw_torch", "learning_rate": 0.02}
EVALUATES = {"eval_strategy": "steps", "eval_steps": 2, "per_device_eval_batch_size": 64}


def accuracy(evaluation):
    return {"accuracy": np.mean(evaluation.predictions.argmax(axis=1) == evaluation.label_ids)}


def noisy_parts(**parts):
    return {"train_dataset": noisy_dataset(400), "eval_dataset": rows(HELD_TEXTS, HELD_NOISY), **parts}


class Tracker(TrainerCallback):
    def __init__(self):
        self.logs = []

    def on_log(self, *_, logs, **__):
        self.logs.append(dict(logs))


def test_the_opening_line_does_not_continue_the_progress_bar(build, capsys, monkeypatch):
    logger = logging.getLogger("hf_lld.trainers.consensus_trainer")
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler()])
    build(ConsensusTrainer, {"disable_tqdm": False}).train()
    assert any(line.startswith("hf_lld: ") for line in capsys.readouterr().err.splitlines())


@pytest.mark.parametrize("logging_steps", [1, 500], ids=["first step", "summary"])
def test_the_audits_figures_reach_the_trackers_once_as_numbers(build, logging_steps):
    tracker = Tracker()
    trainer = build(
        ConsensusTrainer, {"logging_steps": logging_steps}, train_dataset=noisy_dataset(400), callbacks=[tracker]
    )
    trainer.train()
    figures = [{name: value for name, value in log.items() if name.startswith("audit_")} for log in tracker.logs]
    assert figures[0] == {
        "audit_flagged_rows": trainer.audit.flagged.sum(),
        "audit_corrected_rows": np.sum(trainer.audit.probabilities.argmax(axis=1) != trainer.audit.given),
        "audit_error_rate": pytest.approx(0.25, abs=0.05),
        "audit_pattern_rows": 0,
        **{f"audit_pattern_{status}": 0 for status in ("unchecked", "confirmed", "rejected")},
    }
    assert {type(value) for value in figures[0].values()} == {int, float}
    assert not any(figures[1:])


def test_validation_labels_that_confirm_a_pattern_are_logged_as_doing_so_and_are_trusted(build):
    parts = {"train_dataset": rows(TEXTS, LABELS), "eval_dataset": rows(HELD_TEXTS, flipped(HELD_TRUTH, 0.05))}
    trainer = build(ConsensusTrainer, **parts, second_opinion=list(TRUTH), compute_metrics=accuracy)
    trainer.train()
    first = trainer.state.log_history[0]
    assert (first["audit_pattern_confirmed"], first["audit_pattern_unchecked"]) == (1, 0)
    assert first["audit_pattern_rows"] > 20
    metrics = trainer.evaluate()
    assert metrics["eval_audited_accuracy"] == metrics["eval_accuracy"]


@pytest.mark.parametrize(
    ("head_start", "name", "is_named"), [(True, "tiny", True), (False, "tiny", False), (True, "", False)]
)
def test_the_opening_line_and_the_card_name_a_head_start_only_if_there_was_one(
    build, caplog, tmp_path, head_start, name, is_named
):
    trainer = build(ConsensusTrainer, {"head_start": head_start}, model=tiny_bert(name_or_path=name))
    trainer.train()
    [line] = [record.message for record in caplog.records if record.name.startswith("hf_lld")]
    assert ("head start" in line) == ("head_start" in card_settings(trainer, tmp_path)) == is_named


def test_the_audited_accuracy_is_near_the_true_one_and_is_explained_once(build, caplog):
    settings = LEARNS | EVALUATES | {"eval_steps": 30}
    trainer = build(ConsensusTrainer, settings, **noisy_parts(compute_metrics=accuracy))
    trainer.train()
    metrics = trainer.evaluate()
    predicted = trainer.predict(trainer.eval_dataset)
    classes = predicted.predictions.argmax(axis=1)
    assert metrics["eval_accuracy"] == np.mean(classes == HELD_NOISY) < 0.8
    assert metrics["eval_audited_accuracy"] == pytest.approx(np.mean(classes == HELD_TRUTH), abs=0.03)
    assert caplog.text.count("metric_for_best_model='audited_accuracy'") == 1
    assert not any("audited" in name for name in [*predicted.metrics, *trainer.evaluate(noisy_dataset(16))])


def test_the_audited_scores_change_neither_training_nor_the_scripts_metrics(build):
    runs = []
    for audits in (True, False):
        parts = noisy_parts(model=tiny_bert(dropout=0.1), compute_metrics=accuracy)
        trainer = build(ConsensusTrainer, EVALUATES | {"audit_eval_dataset": audits}, **parts)
        trainer.train()
        metrics = {name: value for name, value in trainer.evaluate().items() if not name.endswith(("time", "second"))}
        runs.append((weights_of(trainer.model), metrics))
    (weights, metrics), (plain_weights, plain_metrics) = runs
    assert torch.equal(weights, plain_weights)
    assert metrics.items() > plain_metrics.items()
    assert metrics.keys() - plain_metrics.keys() == {"eval_audited_accuracy", "eval_audited_macro_f1"}


def test_it_picks_the_checkpoint_of_a_named_set_without_compute_metrics(build):
    validation = rows(HELD_TEXTS, HELD_NOISY)
    settings = EVALUATES | {"save_strategy": "steps", "save_steps": 2, "load_best_model_at_end": True}
    settings["metric_for_best_model"] = "dev_audited_accuracy"
    trainer = build(ConsensusTrainer, settings, **noisy_parts(eval_dataset={"test": validation, "dev": validation}))
    trainer.train()
    logs = trainer.state.log_history
    assert trainer.state.best_metric == max(log.get("eval_dev_audited_accuracy", 0) for log in logs) > 0.5
    assert not any("eval_test_audited_accuracy" in log for log in logs)


@pytest.mark.parametrize("change", ["shuffled", "stream", "preprocessed", "predicting callback"])
def test_the_audited_accuracy_does_not_depend_on_how_the_script_evaluates(build, change):
    usual = build(ConsensusTrainer, **noisy_parts())
    other = build(ConsensusTrainer, **noisy_parts())
    usual.train()
    other.train()
    predicted = []
    if change == "shuffled":
        other._get_eval_sampler = torch.utils.data.RandomSampler
    elif change == "stream":
        other.eval_dataset = other.eval_dataset.to_iterable_dataset()
    elif change == "preprocessed":
        other.compute_metrics = lambda _: {}
        other.preprocess_logits_for_metrics = lambda logits, _: logits.sum(dim=1)
    else:
        callback = TrainerCallback()
        callback.on_evaluate = lambda *_, **__: predicted.extend(other.predict(noisy_dataset(8)).metrics)
        other.add_callback(callback)
    assert other.evaluate()["eval_audited_accuracy"] == usual.evaluate()["eval_audited_accuracy"]
    assert not any("audited" in name for name in predicted)


class Oracle(torch.nn.Module):
    """It gives the logits that it is told to for each row's tokens."""

    def __init__(self, config, dataset, logits_of):
        super().__init__()
        self.config = config
        self.scale = torch.nn.Parameter(torch.tensor(1.0))
        self.logits_of = logits_of
        self.labels_of = {tuple(row["input_ids"]): row["labels"] for row in dataset}

    def forward(self, input_ids, attention_mask, labels):
        known = [self.labels_of[tuple(filter(None, row))] for row in input_ids.tolist()]
        logits = self.scale * torch.stack([self.logits_of(row, input_ids.shape[1]) for row in known])
        return {"loss": logits.mean(), "logits": logits}


@pytest.mark.parametrize("own_audit", [False, True])
def test_a_perfect_tagger_scores_better_on_audited_tags_whatever_their_order(build, caplog, own_audit):
    names = list_mistakes.TAGS[::-1]
    noisy, true = (
        tag_dataset(tags).map(lambda row: {"labels": row["labels"][::-1]}) for tags in (NOISY_TAGS, TRUE_TAGS)
    )
    config = list_mistakes.tag_model(id2label=dict(enumerate(names))).config
    model = Oracle(config, true, lambda labels, _: torch.tensor(labels) - 0.5)
    parts = {"train_dataset": noisy.select(range(300)), "eval_dataset": noisy.select(range(300, 400))}
    if own_audit:
        parts["audit"] = audit_labels(list_mistakes.TEXTS[:300], NOISY_TAGS[:300], encoder=None)
    trainer = build(ConsensusTrainer, {"learning_rate": 0.0}, model=model, **parts)
    trainer.train()
    metrics = trainer.evaluate()
    assert min(metrics["eval_audited_accuracy"], metrics["eval_audited_micro_f1"]) > 0.97
    assert "audited_micro_f1" in caplog.text


def test_a_perfect_entity_model_scores_better_on_audited_tags(build, caplog):
    def logits_of(labels, length):
        return torch.eye(5)[[max(label, 0) for label in labels] + [0] * (length - len(labels))]

    noisy = entity_dataset(NOISY_ENTITIES)
    model = Oracle(list_mistakes.entity_model().config, entity_dataset(TRUE_ENTITIES), logits_of)
    parts = list_mistakes.entity_parts(
        noisy.select(range(300)), model=model, eval_dataset=noisy.select(range(300, 400))
    )
    trainer = build(ConsensusTrainer, {"learning_rate": 0.0}, **parts)
    trainer.train()
    metrics = trainer.evaluate()
    assert min(metrics["eval_audited_accuracy"], metrics["eval_audited_entity_f1"]) > 0.97
    assert "audited_entity_f1" in caplog.text


def test_a_validation_set_without_labels_is_evaluated_as_the_stock_trainer_does(build, caplog):
    parts = noisy_parts(eval_dataset=noisy_dataset(8).remove_columns("label"))
    trainer = build(ConsensusTrainer, **parts)
    trainer.train()
    assert trainer.evaluate().keys() - {"epoch"} <= build(Trainer, **parts).evaluate().keys()
    assert "gets no audited scores" in caplog.text


def card_settings(trainer, folder):
    trainer.save_model(folder)
    section = (folder / "README.md").read_text().partition("## Training on noisy labels")[2]
    return set(re.findall(r"^- (\w+): `", section, re.MULTILINE))


WORD_WEIGHTS = {"guidance_window", "guidance_smoothing", "guidance_zipf_filter", "guidance_negative_weights"}
PAIR_TERM = {"guidance_weight", "guidance_reading", "guidance_reduction", *WORD_WEIGHTS}


@pytest.mark.parametrize(
    ("trainer_class", "settings", "parts", "listed"),
    [
        (ConsensusTrainer, {}, {}, {"encoder", "errors", "final_audit_weight", "head_start"}),
        (ConsensusTrainer, {"head_start": False}, {"second_opinion": "label"}, {"encoder", "errors", "second_opinion"}),
        (
            ConsensusTrainer,
            {"head_start": False},
            {"compute_loss_func": lambda outputs, *_, **__: outputs.logits.mean()},
            {"encoder", "errors"},
        ),
        (LLDTrainer, {}, {}, {"noise_rate", *PAIR_TERM}),
        (LLDTrainer, {"guidance_threshold": 0.5}, {}, {"guidance_threshold", *PAIR_TERM}),
        (LLDTrainer, {"guidance_weight": 0}, {}, set()),
    ],
)
def test_the_card_lists_only_the_settings_in_force(build, tmp_path, trainer_class, settings, parts, listed):
    trainer = build(trainer_class, settings, **parts)
    trainer.train()
    assert card_settings(trainer, tmp_path) == listed


def test_rows_that_clean_marked_as_reviewed_are_kept_and_are_no_sample(build):
    texts, truth = topic_texts(400)
    labels = flipped(truth, 0.25)
    unmarked = build(ConsensusTrainer, train_dataset=rows(texts, labels))
    unmarked.train()
    marked = unmarked.audit.queue()["row"][:40]
    sources = np.where(np.isin(np.arange(400), marked), "reviewed", "given")
    trainer = build(ConsensusTrainer, train_dataset=rows(texts, labels).add_column("label_source", sources))
    trainer.train()
    assert unmarked.audit.flagged[marked].sum() > 10
    assert (trainer.audit.probabilities[marked, labels[marked]] == 1).all()
    assert trainer.audit.sampled_rows == 0
    assert len(trainer.audit.apply(Dataset.from_dict({"text": texts, "label": labels}))) == 400

    # A column of the user's own may have the same name.
    own = np.where(sources == "given", "crowd", sources)
    other = build(ConsensusTrainer, train_dataset=rows(texts, labels).add_column("label_source", own))
    other.train()
    assert not other.audit.data.is_reviewed.any()


@pytest.mark.parametrize("kind", ["tags", "entities"])
def test_marked_lists_are_kept_too(build, kind):
    parts = {"model": list_mistakes.tag_model(), "train_dataset": tag_dataset(), "processing_class": tiny_tokenizer()}
    if kind == "entities":
        parts = list_mistakes.entity_parts()
    parts["train_dataset"] = parts["train_dataset"].add_column("label_source", ["reviewed"] * 100 + ["given"] * 300)
    trainer = build(ConsensusTrainer, **parts)
    trainer.train()
    assert not trainer.audit.flagged[:100].any()
    assert trainer.audit.flagged[100:].any()
