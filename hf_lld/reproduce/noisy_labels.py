"""One run of one method on one corpus with flipped labels."""

import tempfile
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from transformers import PrinterCallback

from hf_lld.audit.auditing import audit_class_ids
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.classification.fine_tuning import SplitRows, build_trainer
from hf_lld.classification.models import load_trained_classifier
from hf_lld.classification.prediction import classify
from hf_lld.classification.recipe import Recipe


def _lld(reading: str, reduction: str) -> tuple[str, dict[str, Any]]:
    return "lld", {"guidance_reading": reading, "guidance_reduction": reduction, "guidance_weight": 1.0}


METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "plain": ("plain", {}),
    "lld-masked-sum": _lld("masked", "sum"),
    "lld-masked-mean": _lld("masked", "mean"),
    "lld-zeroed-mean": _lld("zeroed", "mean"),
    "consensus": ("consensus", {}),
}


@dataclass(frozen=True)
class Trial:
    """Noisy rows to train and stop on, and rows with right labels to score on."""

    rows: SplitRows
    scored_texts: list[str]
    scored_labels: np.ndarray


def trial_from(corpus: Any, score_on: str = "test") -> Trial:
    """Take a `DatasetDict` from `load_dataset`. To choose a setting, score on `"validation"`."""
    train, validation, scored = corpus["train"], corpus["validation"], corpus[score_on]
    positions = np.arange(len(train) + len(validation))
    rows = SplitRows(
        texts=train["text"][:] + validation["text"][:],
        labels=np.array(train["label"][:] + validation["label"][:]),
        names=train.features["label"].names,
        train=positions[: len(train)],
        validation=positions[len(train) :],
    )
    return Trial(rows, scored["text"][:], np.array(scored["clean_label"][:]))


def run_method(
    trial: Trial, method: str, settings: dict[str, Any] | None = None, **recipe_fields: Any
) -> dict[str, Any]:
    """Train, and score the checkpoint that each rule picks.

    Returns:
        Percentages. `accuracy` is at the best accuracy on the noisy validation labels, the same rule for every
        method, and `last_accuracy` at the last step. Consensus adds `audit_stopped_accuracy`, by the rule of
        `hf-lld train`.
    """
    started = time.process_time()
    trainer_name, method_settings = METHODS[method]
    recipe = Recipe(method=trainer_name, settings=method_settings | (settings or {}), **recipe_fields)
    rows, audit = trial.rows, None
    rules = {"accuracy": "eval_accuracy", "last_accuracy": "step"}
    if trainer_name == "consensus":
        encoder = recipe.settings.get("encoder", DEFAULT_ENCODER)
        audit = audit_class_ids(rows.texts, rows.labels, rows.names, encoder=encoder)
        rules["audit_stopped_accuracy"] = "eval_expected_accuracy"

    with tempfile.TemporaryDirectory() as folder:
        keep_all = {"save_total_limit": None, "save_only_model": True, "load_best_model_at_end": False}
        trainer = build_trainer(recipe, rows, folder, audit, disable_tqdm=True, **keep_all)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
        checks = [entry for entry in trainer.state.log_history if "eval_accuracy" in entry]
        steps = {name: max(checks, key=lambda check: check[metric])["step"] for name, metric in rules.items()}
        accuracies = {}
        for step in set(steps.values()):
            model, tokenizer = load_trained_classifier(f"{folder}/checkpoint-{step}")
            predicted, _ = classify(model.to(trainer.args.device), tokenizer, trial.scored_texts)
            accuracies[step] = round(100 * float(np.mean(predicted == trial.scored_labels)), 2)
    return {
        **{name: accuracies[step] for name, step in steps.items()},
        "stopped_step": steps["accuracy"],
        "steps": steps["last_accuracy"],
        "cpu_seconds": round(time.process_time() - started),
    }
