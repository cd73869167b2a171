"""The whole of `hf-lld train-insertion`: from questions to a saved, calibrated model."""

import logging
from collections.abc import Sequence

from hf_lld.distributed import is_main_process, wait_for_all
from hf_lld.features.language import language_of
from hf_lld.insertion.belonging import calibrate_fit, with_foreign_sentences
from hf_lld.insertion.configuration_insertgnn import Result
from hf_lld.insertion.fitting import fit_network, sized_for
from hf_lld.insertion.model_card import weights_digest
from hf_lld.insertion.processing import Features, InsertionProcessor
from hf_lld.insertion.questions import Question
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion
from hf_lld.insertion.schedule import Schedule
from hf_lld.insertion.scoring import measure_accuracy, plain_scores, slot_logits
from hf_lld.io.storage import PathLike, atomic_files, write_json

logger = logging.getLogger(__name__)

METRICS_FORMAT_VERSION = 1


def train_and_save(
    train: Sequence[Question],
    validation: Sequence[Question],
    output_dir: PathLike,
    config: InsertGNNConfig,
    schedule: Schedule,
    corpus_name: str,
) -> Result:
    """Train a model, and write it with its card and `metrics.json`. Returns its result on `validation`.

    Features are cached as they are computed, so a run that was interrupted goes on from where it stopped.
    """
    logger.info(f"Training on {len(train):,} questions, and calibrating on {len(validation):,} others.")
    processor = InsertionProcessor(config)
    rows = processor([*train, *validation])
    train_rows, validation_rows = rows[: len(train)], rows[len(train) :]
    model, losses = fit_network(sized_for(config, train_rows), train_rows, validation_rows, schedule)
    model.config.language = language_of(" ".join(question.sentence for question in train))
    if config.format_version > 1 and config.language_model is not None:
        calibrate_fit(model, validation_rows, processor(with_foreign_sentences(validation, train)))

    result = evaluate_network(model, validation_rows, "Validation")
    data = f"{len(train):,} questions from `{corpus_name}`, whose licence is not recorded here."
    model.config.training_report = {"data": data, "results": [result], "weights": weights_digest(model)}
    metrics = {
        "format_version": METRICS_FORMAT_VERSION,
        "train_questions": len(train),
        "seed": schedule.seed,
        "epoch_losses": losses,
        "validation": result,
    }
    if is_main_process():
        with atomic_files(output_dir, last="config.json") as folder:
            model.save_pretrained(folder)
            write_json(folder / "metrics.json", metrics)
    wait_for_all()
    return result


def evaluate_network(model: InsertGNNForSentenceInsertion, rows: Sequence[Features], name: str) -> Result:
    """A line of a model card's results."""
    answers = [row["labels"] for row in rows]
    result = measure_accuracy(slot_logits(model, rows), answers, name)
    if model.config.language_model is not None:
        alone = measure_accuracy([plain_scores(row["evidence"]) for row in rows], answers)
        result["language_model_alone"] = alone["accuracy"]
    return result
