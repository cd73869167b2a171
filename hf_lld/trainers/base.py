"""What every trainer for noisy labels shares: checks, unlabelled rows, the terms of the loss, logs and the card."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import datasets
import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments
from transformers.modelcard import TrainingSummary
from transformers.trainer_utils import TrainOutput
from transformers.utils import ModelOutput

from hf_lld.distributed import sharing_work
from hf_lld.errors import InputError
from hf_lld.io.storage import write_text
from hf_lld.mended_trainer import IGNORED, Batch, MendedTrainer
from hf_lld.trainers.batches import TokenRows, class_labels, select_rows, token_rows
from hf_lld.trainers.consensus_config import method_settings
from hf_lld.trainers.model_card import method_section, with_section
from hf_lld.trainers.pair_term import PairTerm
from hf_lld.trainers.training_rows import (
    check_labels,
    collated_batches,
    random_state_restored,
    read_batches,
    read_columns,
)

ROWS_PER_READ = 256
MIN_STREAM_ROWS = 10_000
MAX_STREAM_ROWS = 1_000_000

Loss = torch.Tensor | tuple[torch.Tensor, ModelOutput]


@dataclasses.dataclass
class Step:
    """The labelled rows of one training batch on this process. There may be none."""

    token_ids: TokenRows
    labels: torch.Tensor
    logits: torch.Tensor
    outputs: ModelOutput
    num_items_in_batch: torch.Tensor | None


class NoisyLabelTrainer(MendedTrainer):
    """A `Trainer` for single-label text classification whose subclasses change the training loss alone.

    Every loss is a mean over the labelled rows of all processes, and gradient accumulation averages those means.
    Subclasses fill in `_fit`, `_label_loss` and `_pair_term`.
    """

    config_class: ClassVar[type[TrainingArguments]] = TrainingArguments

    def __init__(
        self, model: torch.nn.Module | None = None, args: TrainingArguments | None = None, *others: Any, **options: Any
    ) -> None:
        super().__init__(model, self._as_config(args), *others, **options)
        self._term_totals: dict[str, torch.Tensor | float] = defaultdict(float)
        self._batches_since_log = 0
        self._fitted_on: object = None
        self._fitted_with: dict[str, object] | None = None
        self._lld_term: PairTerm | None = None
        self._refuse_other_tasks()

    def _fit(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        """Learn what the loss needs from the whole training set. A row without a label has a negative one."""

    def _hold_pair_term(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        """Add the LLD term to the loss, if the config gives it any weight."""
        self._lld_term = PairTerm(token_ids, labels, self.args, self._tokenizer) if self.args.guidance_weight else None

    def _label_loss(self, step: Step, cross_entropy: torch.Tensor) -> torch.Tensor:
        """The loss on this process's labels, on the scale of the stock loss `cross_entropy`."""
        return cross_entropy

    def _pair_term(self, step: Step) -> torch.Tensor | None:
        """A weighted loss over the joint batch. Every process calls this at every step."""
        return None if self._lld_term is None else self._lld_term(step.token_ids, step.logits)

    def train(self, *args: Any, **kwargs: Any) -> TrainOutput:
        self.args: TrainingArguments = self._as_config(self.args)
        self._ensure_fitted()
        self._term_totals.clear()
        self._batches_since_log = 0
        return super().train(*args, **kwargs)

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        loss = super().training_step(*args, **kwargs)
        if not self._batches_since_log:
            raise InputError(
                f"{type(self).__name__}.compute_loss replaces the one that handles the noise. "
                "Call super().compute_loss in it, or pass your loss as compute_loss_func."
            )
        return loss

    def compute_loss(
        self,
        model: torch.nn.Module,
        inputs: Batch,
        return_outputs: bool = False,
        num_items_in_batch: torch.Tensor | None = None,
    ) -> Loss:
        if not model.training:
            return self._evaluation_loss(model, inputs, return_outputs, num_items_in_batch)
        self._ensure_fitted()
        step, cross_entropy = self._forward_labelled_rows(model, inputs, num_items_in_batch)
        loss = self._label_loss(step, cross_entropy) if len(step.labels) else cross_entropy

        # A `compute_loss_func` is handed the row count of the whole update, and the Trainer trusts its scaling.
        scales_itself = self.compute_loss_func is not None
        window = getattr(self, "current_gradient_accumulation_steps", 1) if scales_itself else 1
        share = 1.0 if scales_itself else self._share_of_joint_batch(step.labels)
        loss = loss * share
        self._term_totals["cross_entropy"] += cross_entropy.detach() * share * window
        if (pair_term := self._pair_term(step)) is not None:
            loss = loss + pair_term / window
            self._term_totals["pair_loss"] += pair_term.detach()
        self._batches_since_log += 1
        return (loss, step.outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self._batches_since_log:
            for name, total in self._term_totals.items():
                mean = self.accelerator.reduce(torch.as_tensor(total).float(), "mean")
                logs[name] = mean.item() / self._batches_since_log
            self._term_totals.clear()
            self._batches_since_log = 0
        super().log(logs, *args, **kwargs)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        super().create_model_card(*args, **kwargs)
        if self.is_world_process_zero():
            self._describe_method(Path(self.args.output_dir) / "README.md")

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        super().save_model(output_dir, _internal_call)
        if self.args.should_save and not _internal_call:
            self._describe_method(Path(output_dir or self.args.output_dir) / "README.md")

    def _describe_method(self, card: Path) -> None:
        text = card.read_text(encoding="utf-8") if card.exists() else ""
        # The stock card needs a config, which a plain torch module lacks.
        if not text and isinstance(self.model, PreTrainedModel):
            text = TrainingSummary.from_trainer(self, model_name=card.parent.name).to_model_card()
        write_text(card, with_section(text, self._method_section()))

    def _method_section(self) -> str:
        return method_section(type(self).__name__, method_settings(self.args))

    @classmethod
    def _as_config(cls, args: TrainingArguments | None) -> TrainingArguments:
        """Give stock arguments our fields' defaults. Building them anew would rerun their set-up, and lose extras."""
        if args is None:
            return cls.config_class(output_dir="tmp_trainer")
        if isinstance(args, cls.config_class):
            return args
        # A user's own subclass of the arguments keeps its class.
        kind = cls.config_class if issubclass(cls.config_class, type(args)) else type(args)
        config = object.__new__(kind)
        defaults = {field.name: field.default for field in dataclasses.fields(cls.config_class)}
        vars(config).update({name: value for name, value in defaults.items() if value is not dataclasses.MISSING})
        vars(config).update(vars(args))
        return config

    @property
    def _tokenizer(self) -> PreTrainedTokenizerBase | None:
        for holder in (self.processing_class, self.data_collator):
            tokenizer = getattr(holder, "tokenizer", holder)
            if hasattr(tokenizer, "all_special_ids"):
                return tokenizer
        return None

    def _model_setting(self, name: str) -> Any:
        return getattr(getattr(self.model, "config", None), name, None)

    def _refuse_other_tasks(self) -> None:
        task = "regression" if self._model_setting("num_labels") == 1 else self._model_setting("problem_type")
        if task in ("regression", "multi_label_classification"):
            raise InputError(
                f"{type(self).__name__} needs one class for each text, and this model is set up for "
                f"{task.replace('multi_label_', 'multi-label ')}. Use transformers.Trainer for that."
            )

    def _ensure_fitted(self) -> None:
        # A hyperparameter search changes the settings after `train` has begun.
        settings = method_settings(self.args)
        if self._fitted_on is self.train_dataset and self._fitted_with == settings:
            return
        if self.train_dataset is None:
            raise InputError(f"{type(self).__name__} needs a train_dataset to train.")
        tokenizer = self._tokenizer
        self._pad_token_id = tokenizer.pad_token_id if tokenizer is not None else self._model_setting("pad_token_id")
        with random_state_restored(), sharing_work():
            token_ids, labels = self._read_training_rows()
            check_labels(labels, self._model_setting("num_labels"))
            self._fit(token_ids, labels)
        self._fitted_on, self._fitted_with = self.train_dataset, settings

    def _read_training_rows(self) -> tuple[TokenRows, np.ndarray]:
        if rows := read_columns(self.train_dataset, self.data_collator, self._pad_token_id):
            return rows
        is_stream = isinstance(self.train_dataset, torch.utils.data.IterableDataset)
        limit = self._stream_limit() if is_stream else len(self.train_dataset)
        return read_batches(self._training_batches(ROWS_PER_READ, limit), self._pad_token_id)

    def _training_batches(self, batch_size: int, limit: int) -> Iterator[Batch]:
        """Batches as the training loader would make them, but unshuffled and not divided among processes."""
        dataset, collate = self.train_dataset, self.data_collator
        if isinstance(dataset, datasets.Dataset):
            dataset = self._remove_unused_columns(dataset)
        else:
            collate = self._get_collator_with_removed_columns(collate)
        return collated_batches(dataset, collate, batch_size, limit)

    def _stream_limit(self) -> int:
        """How much of a stream to read: what training will use, but enough to see every class."""
        if self.args.max_steps <= 0:
            return MAX_STREAM_ROWS
        per_step = self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size
        return int(np.clip(self.args.max_steps * per_step, MIN_STREAM_ROWS, MAX_STREAM_ROWS))

    def _forward_labelled_rows(
        self, model: torch.nn.Module, inputs: Batch, num_items_in_batch: torch.Tensor | None
    ) -> tuple[Step, torch.Tensor]:
        labels = class_labels(inputs)
        labelled = labels != IGNORED
        if not labelled.any():
            # This process still has to join the backward pass.
            outputs = model(**{name: value for name, value in inputs.items() if name != "labels"})
            logits = _logits_of(outputs, position=0)[:0]
            return Step([], labels[:0], logits, outputs, num_items_in_batch), logits.float().sum()
        inputs = select_rows(inputs, labelled)
        token_ids = token_rows(inputs, self._pad_token_id)
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        logits = _logits_of(outputs, position=int("labels" in inputs))
        return Step(token_ids, labels[labelled], logits, outputs, num_items_in_batch), loss.mean()

    def _evaluation_loss(
        self, model: torch.nn.Module, inputs: Batch, return_outputs: bool, num_items_in_batch: torch.Tensor | None
    ) -> Loss:
        labels = inputs.get("labels")
        if labels is None or not (labels < 0).any():
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        inputs = {**inputs, "labels": labels.masked_fill(labels == -1, IGNORED)}
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if (labels < 0).all():
            loss = torch.zeros_like(loss)
        return (loss, outputs) if return_outputs else loss


def _logits_of(outputs: ModelOutput, position: int) -> torch.Tensor:
    if torch.is_tensor(outputs):
        return outputs
    return outputs["logits"] if isinstance(outputs, dict) else outputs[position]
