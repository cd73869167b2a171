"""One run of one method, ours or a rival, on one corpus with noisy labels."""

import dataclasses
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import DatasetDict
from scipy.special import softmax
from sklearn.model_selection import KFold
from transformers import PrinterCallback, Trainer

from hf_lld.audit.api import LabelAudit, run_audit
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.classification.fine_tuning import batch_size_for, build_trainer
from hf_lld.classification.held_out import Split
from hf_lld.classification.models import load_trained_classifier
from hf_lld.classification.recipe import Recipe
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import Batch
from hf_lld.reproduce.runs import Run
from hf_lld.trainers.base import NoisyLabelTrainer, Step
from hf_lld.trainers.kinds.inference import classify
from hf_lld.trainers.kinds.tokenizing import model_texts, tokenized
from hf_lld.trainers.own_code import Loss

# Its input embeddings stand in for the paper's word2vec, which is not on the Hub in a form that we read.
STAND_IN_WORD_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
RDROP_WEIGHT = 1.0
GCE_EXPONENT = 0.7
CLEANLAB_FOLDS = 3


class RDropTrainer(NoisyLabelTrainer):
    """R-Drop (Liang et al., 2021): each row passes twice, and dropout should not change its prediction."""

    def compute_loss(self, model: torch.nn.Module, inputs: Batch, *args: Any, **kwargs: Any) -> Loss:
        if model.training:
            inputs = {name: torch.cat([value, value]) for name, value in inputs.items()}
        return super().compute_loss(model, inputs, *args, **kwargs)

    def _pair_term(self, step: Step, logits: torch.Tensor) -> torch.Tensor:
        return RDROP_WEIGHT * symmetric_divergence(*logits.chunk(2))


class GCETrainer(NoisyLabelTrainer):
    """Generalised cross-entropy (Zhang and Sabuncu, 2018), which heeds a label less the less likely it seems."""

    def _label_loss(self, step: Step, logits: torch.Tensor, stock_loss: torch.Tensor) -> torch.Tensor:
        return generalised_cross_entropy(logits, step.labels)


def symmetric_divergence(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """The mean over rows of the Kullback-Leibler divergence between two sets of logits, averaged over both ways."""
    first = first.log_softmax(dim=-1)
    second = second.log_softmax(dim=-1)
    return ((first.exp() - second.exp()) * (first - second)).sum(dim=-1).mean() / 2


def generalised_cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The mean of (1 - p^q) / q, where p is the probability of the label."""
    losses = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
    return (1 - torch.exp(-GCE_EXPONENT * losses)).mean() / GCE_EXPONENT


def kept_by_cleanlab(
    labels: np.ndarray, fit_and_predict: Callable[[np.ndarray, np.ndarray], np.ndarray], seed: int
) -> np.ndarray:
    """Mark the rows that confident learning keeps under C+NR, the rule that the LLD paper reports.

    `fit_and_predict(fitted_rows, held_out_rows)` returns class probabilities for the held-out rows.
    """
    from cleanlab.filter import find_label_issues

    folds = list(KFold(CLEANLAB_FOLDS, shuffle=True, random_state=seed).split(labels))
    order = np.argsort(np.concatenate([held_out for _, held_out in folds]))
    probabilities = np.concatenate([fit_and_predict(*fold) for fold in folds])[order]
    return ~find_label_issues(labels, probabilities, filter_by="both", n_jobs=1)


@dataclass(frozen=True)
class Method:
    """A `Recipe`'s method and settings, any trainer that replaces its own, and the work relative to plain training."""

    base: str = "plain"
    settings: Run = field(default_factory=dict)
    trainer: type | None = None
    cost: float = 1.0


METHODS = {
    "plain": Method(),
    "cleanlab": Method(cost=CLEANLAB_FOLDS),
    "r-drop": Method(trainer=RDropTrainer, cost=2),
    "gce": Method(trainer=GCETrainer),
    "lld-dw": Method("lld", {"guidance_word_vectors": STAND_IN_WORD_VECTORS}),
    "lld-printed": Method("lld", {"guidance_reduction": "sum"}),
    "lld-zeroed": Method("lld", {"guidance_reading": "zeroed"}),
    "lld": Method("lld"),
    "consensus-no-encoder": Method("consensus", {"encoder": None}),
    "consensus": Method("consensus", {"encoder": DEFAULT_ENCODER}),
}


def rows_of(corpus: DatasetDict) -> tuple[LabelledTexts, Split, LabelledTexts]:
    """The noisy rows of a `DatasetDict` from `load_dataset`, their split, and its test rows."""
    train = corpus["train"]
    validation = corpus["validation"]
    scored = corpus["test"]
    labels = np.array(train["label"][:] + validation["label"][:])
    classes = train.features["label"].names
    return (
        LabelledTexts.of(train["text"][:] + validation["text"][:], labels, classes),
        Split(np.arange(len(train)), np.arange(len(train), len(labels))),
        LabelledTexts.of(scored["text"][:], np.array(scored["clean_label"][:]), classes),
    )


def run_method(data: LabelledTexts, split: Split, scored: LabelledTexts, name: str, recipe: Recipe) -> Run:
    """Train, and score the checkpoint that each rule picks.

    Returns:
        Percentages. `accuracy` is at the best accuracy on the noisy validation labels, the same rule for every
        method, and `last_accuracy` at the last step. Consensus adds `audit_stopped_accuracy`, by the rule of
        `hf-lld train`.
    """
    started = time.process_time()
    # Fixed here, or cleanlab's fewer rows could get another.
    recipe = dataclasses.replace(recipe, batch_size=batch_size_for(recipe, len(split.train)))
    if name == "cleanlab":
        split = _pruned(data, split, recipe)
    audit = None
    rules = {"accuracy": "eval_accuracy", "last_accuracy": "step"}
    if "encoder" in recipe.settings:
        audit = run_audit(data, encoder=recipe.settings["encoder"])
        rules["audit_stopped_accuracy"] = "eval_expected_accuracy"

    with tempfile.TemporaryDirectory() as folder:
        keep_all: Run = {"save_total_limit": None, "load_best_model_at_end": False}
        trainer = quiet_trainer(recipe, data, split, folder, audit, METHODS[name].trainer, **keep_all)
        trainer.train()
        checks = [entry for entry in trainer.state.log_history if "eval_accuracy" in entry]
        steps = {rule: max(checks, key=lambda check: check[metric])["step"] for rule, metric in rules.items()}
        accuracies = {}
        for step in set(steps.values()):
            model, tokenizer = load_trained_classifier(f"{folder}/checkpoint-{step}")
            predicted, _ = classify(model.to(trainer.args.device), tokenizer, *model_texts(scored))
            accuracies[step] = round(100 * float(np.mean(predicted == scored.labels)), 2)
    return {
        **{rule: accuracies[step] for rule, step in steps.items()},
        "stopped_step": steps["accuracy"],
        "steps": steps["last_accuracy"],
        "cpu_seconds": round(time.process_time() - started),
    }


def quiet_trainer(
    recipe: Recipe,
    data: LabelledTexts,
    split: Split,
    folder: str,
    audit: LabelAudit | None = None,
    trainer_class: type | None = None,
    **arguments: object,
) -> Trainer:
    """Build a recipe's trainer so that it prints nothing, and its checkpoints hold only the model."""
    arguments |= {"disable_tqdm": True, "save_only_model": True}
    trainer = build_trainer(recipe, data, split, folder, audit, trainer_class, **arguments)
    trainer.remove_callback(PrinterCallback)
    return trainer


def _pruned(data: LabelledTexts, split: Split, recipe: Recipe) -> Split:
    """Without the training rows that cleanlab rejects, as judged by the same model, recipe and early stopping."""

    def fit_and_predict(fitted: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            trainer = quiet_trainer(recipe, data, Split(split.train[fitted], split.validation), folder)
            trainer.train()
        trainer.preprocess_logits_for_metrics = None
        inputs = tokenized(trainer.processing_class, *model_texts(data.select(split.train[held_out])))
        logits = trainer.predict(inputs).predictions
        return softmax((logits[0] if isinstance(logits, tuple) else logits).astype(np.float64), axis=1)

    kept = kept_by_cleanlab(data.labels[split.train], fit_and_predict, recipe.seed)
    return Split(split.train[kept], split.validation)
