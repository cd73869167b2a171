"""Training and calibrating a network, and saving it with its card."""

import logging
import math
import tempfile
from collections.abc import Sequence

import torch
from transformers import PrinterCallback, TrainerCallback, TrainingArguments, set_seed

from hf_lld.distributed import is_main_process, launch_arguments, wait_for_all
from hf_lld.errors import InputError
from hf_lld.features.language import language_of
from hf_lld.insertion.jobs.scoring import (
    calibrate_fit,
    fit_temperature,
    measure_accuracy,
    plain_scores,
    slot_logits,
    with_foreign_sentences,
)
from hf_lld.insertion.jobs.settings import Schedule
from hf_lld.insertion.network.configuration_insertgnn import Result
from hf_lld.insertion.network.model_card import weights_digest
from hf_lld.insertion.readers.processing import Features, InsertionProcessor
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion
from hf_lld.insertion.text.questions import Question
from hf_lld.io.storage import PathLike, atomic_files, write_json
from hf_lld.patched_trainer import Batch, PatchedTrainer

logger = logging.getLogger(__name__)

METRICS_FORMAT_VERSION = 1

# Against the summed loss of all questions, so that more data earns a freer reading of the hidden states.
STATE_PENALTY = 16.0
DEFAULT_STEPS = 400
MIN_EPOCHS = 30
STANDARDISING_QUESTIONS = 1000
# The direct path is linear and has far to go, while the graph networks would overfit at such a rate.
DIRECT_PATH_LEARNING_RATE = 0.04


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
    """Return a line of a model card's results."""
    answers = [row["labels"] for row in rows]
    result = measure_accuracy(slot_logits(model, rows), answers, name)
    if model.config.language_model is not None:
        alone = measure_accuracy([plain_scores(row["evidence"]) for row in rows], answers)
        result["language_model_alone"] = alone["accuracy"]
    return result


def fit_network(
    config: InsertGNNConfig,
    train: Sequence[Features],
    validation: Sequence[Features],
    schedule: Schedule,
    callbacks: Sequence[TrainerCallback] = (),
) -> tuple[InsertGNNForSentenceInsertion, list[float]]:
    """Train a new network on `train`, and fit its temperature on `validation` if that has any questions.

    Returns:
        The model, and the mean loss of each epoch.

    Raises:
        InputError: If training diverges.
    """
    set_seed(schedule.seed)
    model = InsertGNNForSentenceInsertion(config)
    if config.language_model is not None:
        sample = InsertionProcessor.collate(train[:STANDARDISING_QUESTIONS])
        model.direct_path.standardise(sample.get("states"), sample.get("order_states"), sample["slot_mask"])
    with tempfile.TemporaryDirectory() as unused_folder:
        trainer = _InsertionTrainer(
            model=model,
            args=_training_arguments(schedule, len(train), unused_folder),
            train_dataset=list(train),
            data_collator=InsertionProcessor.collate,
            callbacks=list(callbacks),
            optimizers=(_optimizer(model, schedule), None),
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise InputError("Training diverged. Lower the learning rate.")
    if validation:
        model.config.temperature = 1.0
        answers = [row["labels"] for row in validation]
        model.config.temperature = fit_temperature(slot_logits(model, validation), answers)
    return model.eval(), losses


def sized_for(config: InsertGNNConfig, train: Sequence[Features]) -> InsertGNNConfig:
    """Return a copy of `config` with its frozen models' real widths, and a penalty to suit the data's size."""
    changes = {"embedding_size": len(train[0]["sentence_embedding"]), "state_penalty": STATE_PENALTY / len(train)}
    if config.state_size:
        changes["state_size"] = train[0]["states"].shape[1] // config.state_depths
    return InsertGNNConfig.from_dict({**config.to_dict(), **changes})


def _optimizer(model: InsertGNNForSentenceInsertion, schedule: Schedule) -> torch.optim.Optimizer:
    direct = [value for name, value in model.named_parameters() if name.startswith("direct_path.")]
    graph = [value for name, value in model.named_parameters() if not name.startswith("direct_path.")]
    graph_group = {"params": graph, "lr": schedule.learning_rate, "weight_decay": schedule.weight_decay}
    # The direct path's penalty is in the loss.
    return torch.optim.Adam([graph_group, {"params": direct, "lr": DIRECT_PATH_LEARNING_RATE}])


def _training_arguments(schedule: Schedule, question_count: int, folder: str) -> TrainingArguments:
    arguments = TrainingArguments(
        folder,
        per_device_train_batch_size=schedule.batch_size,
        lr_scheduler_type="linear" if schedule.decays else "constant",
        max_grad_norm=0.0,
        seed=schedule.seed,
        logging_strategy="epoch",
        save_strategy="no",
        disable_tqdm=True,
        ddp_find_unused_parameters=False,
        **launch_arguments(),
    )
    steps_per_epoch = math.ceil(question_count / (arguments.train_batch_size * arguments.world_size))
    arguments.num_train_epochs = schedule.epochs or max(MIN_EPOCHS, math.ceil(DEFAULT_STEPS / steps_per_epoch))
    return arguments


class _InsertionTrainer(PatchedTrainer):
    def compute_loss(self, model: torch.nn.Module, inputs: Batch, **options: object) -> torch.Tensor:
        return super().compute_loss(model, inputs, **options) * self._share_of_joint_batch(inputs["labels"])
