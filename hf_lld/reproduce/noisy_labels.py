"""One run of one method on one corpus with noisy labels."""

import dataclasses
import tempfile
import time
from dataclasses import dataclass, field

import numpy as np
from datasets import DatasetDict
from scipy.special import softmax
from transformers import PrinterCallback, Trainer

from hf_lld.audit.auditing import run_audit
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.audit.result import LabelAudit
from hf_lld.classification.fine_tuning import batch_size_for, build_trainer
from hf_lld.classification.held_out import Split
from hf_lld.classification.models import load_trained_classifier, model_texts, tokenized
from hf_lld.classification.prediction import classify
from hf_lld.classification.recipe import Recipe
from hf_lld.labels.texts import LabelledTexts
from hf_lld.reproduce.rivals import CLEANLAB_FOLDS, GCETrainer, RDropTrainer, kept_by_cleanlab
from hf_lld.reproduce.runs import Run

# Its input embeddings stand in for the paper's word2vec, which is not on the Hub in a form that we read.
STAND_IN_WORD_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"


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
    train, validation, scored = corpus["train"], corpus["validation"], corpus["test"]
    labels, classes = np.array(train["label"][:] + validation["label"][:]), train.features["label"].names
    return (
        LabelledTexts.of(train["text"][:] + validation["text"][:], labels, classes),
        Split(*np.split(np.arange(len(labels)), [len(train)])),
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
    split, audit = _pruned(data, split, recipe) if name == "cleanlab" else split, None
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
