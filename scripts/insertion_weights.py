"""Train the shipped models on prose, then test them, and write their weights, results and card.

Nothing is chosen here: seed 0 is shipped whatever the others score.
Run: BENCHMARK_DATA=DIR python -m scripts.insertion_weights
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest

from benchmarks.support.insertion import benchmark_questions, toefl_questions
from benchmarks.support.runner import RESULTS
from hf_lld.insertion.configuration_insertgnn import Result
from hf_lld.insertion.fitting import fit_network, sized_for
from hf_lld.insertion.model_card import weights_digest
from hf_lld.insertion.modeling_insertgnn import SHIPPED_MODELS
from hf_lld.insertion.processing import Features
from hf_lld.insertion.questions import Question
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion, InsertionProcessor
from hf_lld.insertion.schedule import Schedule
from hf_lld.insertion.scoring import plain_scores, slot_logits
from hf_lld.insertion.training import evaluate_network
from hf_lld.io.storage import write_json, write_text

SEEDS = (0, 1, 2)
CARD = Path(__file__).parents[1] / "model_cards" / "insertgnn.md"
NAMES = {"validation": "Validation prose", "test": "Held-out prose", "toefl": "TOEFL"}
DATA = (
    "{count:,} questions made by taking a sentence out of a paragraph: three quarters from English Wikipedia "
    "(CC BY-SA 3.0, Wikipedia contributors) and a quarter from arXiv abstracts (CC0). Training, validation and "
    "held-out questions come from different documents. The TOEFL questions (by ETS, collected by Wu and Bai) were "
    "used only as a test."
)


def main() -> None:
    results = {}
    for preset in ("fast", "accurate"):
        config = InsertGNNConfig.from_preset(preset)
        questions = {**benchmark_questions(preset), "toefl": toefl_questions()}
        processor = InsertionProcessor(config)
        rows = {split: processor(some) for split, some in questions.items()}
        train = rows.pop("train")
        models = [fit_network(sized_for(config, train), train, rows["validation"], Schedule(seed=s))[0] for s in SEEDS]
        measured = {split: measure(models, rows[split], questions[split], NAMES[split]) for split in rows}
        results[preset] = {"train_questions": len(train), **measured}
        ship(
            models[0],
            preset,
            DATA.format(count=len(train)),
            [evaluate_network(models[0], rows[s], NAMES[s]) for s in rows],
        )
    write_json(RESULTS / "insertion_accuracy.json", results)
    write_project_card()


def measure(
    models: list[InsertGNNForSentenceInsertion], rows: list[Features], questions: list[Question], name: str
) -> dict[str, object]:
    logits, alone = slot_logits(models[0], rows), [plain_scores(row["evidence"]) for row in rows]
    return {
        **evaluate_network(models[0], rows, name),
        "accuracy_by_seed": [marks(slot_logits(model, rows), questions).mean() for model in models],
        "against_language_model": paired_test(marks(logits, questions), marks(alone, questions), questions),
        **calibration(logits, questions),
        "language_model_calibration": calibration(alone, questions),
    }


def marks(scores: Sequence[np.ndarray], questions: Sequence[Question]) -> np.ndarray:
    return np.array([row.argmax() == question.answer for row, question in zip(scores, questions, strict=True)])


def paired_test(ours: np.ndarray, theirs: np.ndarray, questions: Sequence[Question]) -> dict[str, object]:
    """McNemar's exact test, and an interval for the lead that resamples whole documents."""
    wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    _, document = np.unique([question.source or question.sentence for question in questions], return_inverse=True)
    leads, sizes = np.bincount(document, ours.astype(int) - theirs), np.bincount(document)
    draws = np.random.default_rng(0).integers(len(sizes), size=(5000, len(sizes)))
    interval = np.quantile(leads[draws].sum(axis=1) / sizes[draws].sum(axis=1), [0.025, 0.975])
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    return {"wins": wins, "losses": losses, "p_value": p_value, "lead_interval": interval.tolist()}


def calibration(logits: Sequence[np.ndarray], questions: Sequence[Question]) -> dict[str, float]:
    """The mean probability of the chosen slot, and the expected calibration error over ten bins."""
    confidence = np.array([softmax(row).max() for row in logits], dtype=np.float64)
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - marks(logits, questions))
    return {"mean_confidence": confidence.mean(), "calibration_error": np.abs(gaps).sum() / len(logits)}


def ship(model: InsertGNNForSentenceInsertion, preset: str, data: str, results: list[Result]) -> None:
    model.config.training_report = {"data": data, "results": results, "weights": weights_digest(model)}
    folder = SHIPPED_MODELS / preset
    model.save_pretrained(folder)
    # Inside the package, the classes need no copy of their source.
    for source in folder.glob("*.py"):
        source.unlink()
    del model.config.auto_map
    model.config.to_json_file(folder / "config.json")


def write_project_card() -> None:
    """The default model's card, with the accurate model's results beside its own."""
    card, accurate = ((SHIPPED_MODELS / name / "README.md").read_text("utf-8") for name in ("fast", "accurate"))
    table = accurate.partition("## Results\n\n")[2].partition("## Settings")[0]
    config = InsertGNNConfig.from_pretrained(SHIPPED_MODELS / "accurate")
    count = config.training_report["data"].split()[0]
    note = (
        f"Those are for `fast`, the default. `accurate` reads with `{config.language_model}`, and was trained on the "
    )
    text = card.replace("## Settings", f"{note}first {count} of the same questions:\n\n{table}## Settings")
    lines = [line for line in text.replace("FOLDER_OR_REPOSITORY", "fast").split("\n\n") if not line.startswith("<!--")]
    write_text(CARD, "\n\n".join(lines))


if __name__ == "__main__":
    main()
