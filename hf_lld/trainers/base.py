"""What every trainer for noisy labels shares: checks, unlabelled rows, the terms of the loss, logs and the card."""

import dataclasses
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar

import datasets
import numpy as np
import torch
from accelerate.data_loader import DataLoaderShard
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerCallback, TrainingArguments
from transformers.trainer_utils import TrainOutput
from transformers.utils import ModelOutput

from hf_lld.distributed import sharing_work
from hf_lld.errors import InputError
from hf_lld.io.storage import write_text
from hf_lld.patched_trainer import IGNORED, Batch, PatchedTrainer
from hf_lld.trainers.batches import (
    TokenRows,
    collated_batches,
    random_state_restored,
    read_columns,
    to_device,
    token_rows,
    with_labels,
)
from hf_lld.trainers.consensus_config import method_settings
from hf_lld.trainers.model_card import REWRITTEN, method_section, stock_card, with_section
from hf_lld.trainers.pair_term import PairTerm
from hf_lld.trainers.tasks import SingleLabel, task_of

ROWS_PER_READ = 256
MIN_STREAM_ROWS = 10_000
MAX_STREAM_ROWS = 1_000_000
RETURN_LOGITS = "Have the model return them as 'logits', or in a tuple after the loss."

Loss = torch.Tensor | tuple[torch.Tensor, ModelOutput]


@dataclasses.dataclass
class Step:
    """The labelled rows of one training batch on this process. There may be none.

    Attributes:
        token_ids: On the host. The tensors are on the model's device.
        labels: The labels as given.
        batch_labels: Those that the batch carries on to the loss.
        own_cells: On the host. Marks the cells of the labels that are not padding.
        posteriors: The method's probability of each true class, if it has any.
    """

    token_ids: TokenRows
    labels: torch.Tensor
    batch_labels: torch.Tensor
    own_cells: np.ndarray
    posteriors: torch.Tensor = dataclasses.field(default_factory=torch.Tensor)


class NoisyLabelTrainer(PatchedTrainer):
    """A `Trainer` for text classification whose subclasses change the training loss alone.

    Every loss is a mean over the labels of all processes, and gradient accumulation averages those means.
    A batch is looked at while it is still on the host, so that a step never waits for the device.
    Subclasses fill in `_fit`, `_with_posteriors`, `_label_loss` and `_pair_term`.
    """

    config_class: ClassVar[type[TrainingArguments]] = TrainingArguments

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.compute_loss is not NoisyLabelTrainer.compute_loss:
            cls.compute_loss = _adapted(cls.compute_loss)  # type: ignore[method-assign]

    def __init__(
        self, model: torch.nn.Module | None = None, args: TrainingArguments | None = None, *others: Any, **options: Any
    ) -> None:
        super().__init__(model, self._as_config(args), *others, **options)
        self._term_totals: dict[str, torch.Tensor | float] = defaultdict(float)
        self._batches_since_log = 0
        self._fitted_on: object = None
        self._fitted_with: dict[str, object] | None = None
        self._lld_term: PairTerm | None = None
        self._step: Step | None = None
        self._our_loss_has_run = self._loss_is_replaced = False
        self._take_task(task_of(self.model))
        if self.args.world_size == 1 and self.accelerator.dispatch_batches is None:
            # A lone process has nobody to dispatch a stream's batches to, and that would put them on the device.
            self.accelerator.dataloader_config.dispatch_batches = False
        self.add_callback(_Beginning(self))

    def _fit(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        """Learn what the loss needs from the whole training set. A missing label is negative."""

    def _take_task(self, task: SingleLabel) -> None:
        if type(task) is not SingleLabel and getattr(self.args, "guidance_weight", None):
            raise InputError(
                f"The LLD term is for {SingleLabel.title}, and this is {task.title}. Use ConsensusTrainer, "
                "and leave guidance_weight at 0."
            )
        self._task = task

    def _hold_pair_term(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        """Add the LLD term to the loss, if the config gives it any weight."""
        self._lld_term = PairTerm(token_ids, labels, self.args, self._tokenizer) if self.args.guidance_weight else None

    def _with_posteriors(self, step: Step) -> Step:
        """Add the method's posteriors to a step that is still on the host."""
        return step

    def _label_loss(self, step: Step, logits: torch.Tensor, stock_loss: torch.Tensor) -> torch.Tensor:
        """The loss on this process's labels, on the scale of the stock one."""
        return stock_loss

    def _pair_term(self, step: Step, logits: torch.Tensor) -> torch.Tensor | None:
        """A weighted loss over the joint batch. Every process calls this at every step."""
        if self._lld_term is None:
            return None
        if logits.ndim != 2:
            raise InputError(f"The LLD term needs a row of logits for each text. {RETURN_LOGITS}")
        return self._lld_term(step.token_ids, logits)

    def _begin(self, loader: torch.utils.data.DataLoader) -> None:
        """Runs after `model_init` and any checkpoint, and again on each retry of `auto_find_batch_size`."""
        self._ensure_fitted()
        self._term_totals.clear()
        self._batches_since_log = 0
        # A subclass's own step may count on finding its batch on the device.
        if isinstance(loader, DataLoaderShard) and not self._overrides("training_step"):
            loader.device = None

    def _overrides(self, method: str) -> bool:
        """Whether a subclass, or an assignment on this object, has replaced one of our methods."""
        return getattr(getattr(self, method), "__func__", None) is not getattr(NoisyLabelTrainer, method)

    def _check_step(self) -> None:
        """Refuse to go on if the user's own methods have bypassed ours in the step just made."""
        self._loss_is_replaced = not self._our_loss_has_run
        if self._loss_is_replaced and self._lld_term is not None:
            raise InputError(
                f"{type(self).__name__} trains without the compute_loss that adds the LLD term. "
                "Call super().compute_loss for your loss, or pass it as compute_loss_func."
            )

    def train(self, *args: Any, **kwargs: Any) -> TrainOutput:
        self.args: TrainingArguments = self._as_config(self.args)
        if not isinstance(self.train_dataset, datasets.Dataset):
            # Any other kind may have been changed in place since the last run.
            self._fitted_on = None
        self._ensure_fitted()
        return super().train(*args, **kwargs)

    def _get_num_items_in_batch(self, batch_samples: list[Batch], device: torch.device) -> torch.Tensor | None:
        if not batch_samples or not torch.is_tensor(batch_samples[0].get("labels")):
            return super()._get_num_items_in_batch(batch_samples, device)
        if self.compute_loss_func is None and not self._overrides("compute_loss"):
            return None
        labels = [batch["labels"].masked_fill(batch["labels"] == -1, IGNORED) for batch in batch_samples]
        count = super()._get_num_items_in_batch([{"labels": each} for each in labels], device)
        if count is not None:
            return count
        # The Trainer divides a subclass's loss by the number of batches, so a sum over this comes out as the mean.
        total = torch.stack([(each != IGNORED).sum() for each in labels]).sum()
        return to_device(total.clamp(min=1) / (1 if self.loss_is_scaled_for_ga else len(labels)), device)

    def compute_loss(
        self,
        model: torch.nn.Module,
        inputs: Batch,
        return_outputs: bool = False,
        num_items_in_batch: torch.Tensor | None = None,
    ) -> Loss:
        if self.compute_loss_func is None:
            num_items_in_batch = None
        if not model.training:
            return self._evaluation_loss(model, inputs, return_outputs, num_items_in_batch)
        inputs, step = self._labelled_rows(inputs)
        if not step.token_ids:
            # This process still has to join the backward pass, and some models cannot run without labels.
            inputs = with_labels(inputs, step.batch_labels.clamp(min=0))
        stock_loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        stock_loss, logits = stock_loss.mean(), _logits_of(outputs, position=int("labels" in inputs)).float()
        if step.token_ids:
            loss = self._label_loss(step, logits, stock_loss)
        else:
            logits = logits[:0]
            loss = stock_loss = logits.sum() if logits.requires_grad else stock_loss * 0

        # A `compute_loss_func` is handed the row count of the whole update, and the Trainer trusts its scaling.
        scales_itself = self.compute_loss_func is not None
        window = getattr(self, "current_gradient_accumulation_steps", 1) if scales_itself else 1
        share = 1.0 if scales_itself else self._share_of_joint_batch(step.labels)
        loss = loss * share
        self._term_totals["cross_entropy"] += stock_loss.detach() * (share * window)
        if (pair_term := self._pair_term(step, logits)) is not None:
            loss = loss + pair_term / window
            self._term_totals["pair_loss"] += pair_term.detach()
        self._batches_since_log += 1
        self._our_loss_has_run = True
        return (loss, outputs) if return_outputs else loss

    def _prepare_inputs(self, inputs: Batch) -> Batch:
        is_training = self.is_in_train and self.model.training
        return super()._prepare_inputs(self._labelled_rows(inputs)[0] if is_training else inputs)

    def _labelled_rows(self, inputs: Batch) -> tuple[Batch, Step]:
        """The batch on the device without its unlabelled rows, unless all are. Doing this again changes nothing."""
        if self._step is not None and inputs.get("labels") is self._step.batch_labels:
            return inputs, self._step
        self._ensure_fitted()
        labels = self._training_labels(inputs)
        if (labelled := self._task.is_labelled(labels)).any():
            inputs = with_labels(inputs, labels, labelled)
            step = self._with_posteriors(self._step_of(inputs))
        else:
            step = Step([], labels[:0], labels, np.empty(0, dtype=bool))
        tensors = {name: getattr(step, name) for name in ("labels", "batch_labels", "posteriors")}
        self._step = step = dataclasses.replace(step, **to_device(tensors, self.args.device))
        return to_device(with_labels(inputs, step.batch_labels), self.args.device), step

    def _training_labels(self, batch: Batch) -> torch.Tensor:
        return self._task.labels_of(batch).cpu()

    def _step_of(self, batch: Batch) -> Step:
        labels, own_cells = batch["labels"], self._task.own_cells(batch, self._pad_token_id)
        return Step(token_rows(batch, self._pad_token_id), labels, labels, own_cells)

    def _without_filler(self, batch: Batch) -> Batch:
        # A subclass's own loss may not expect a batch without any label.
        return batch if self._loss_is_replaced else super()._without_filler(batch)

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self._batches_since_log:
            for name, total in self._term_totals.items():
                mean = self.accelerator.reduce(torch.as_tensor(total).float(), "mean")
                logs[name] = mean.item() / self._batches_since_log
            self._term_totals.clear()
            self._batches_since_log = 0
        super().log(logs, *args, **kwargs)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        # A model can give its training texts away, so it is published only if the script says so.
        if private is None and self.args.hub_private_repo is None:
            private = True
        super().init_hf_repo(token, private)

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
        if (not text or REWRITTEN in text) and isinstance(self.model, PreTrainedModel):
            text = stock_card(self, card.parent.name)
        write_text(card, with_section(text, self._method_section()))

    def _method_section(self) -> str:
        return method_section(type(self).__name__, self._used_settings())

    def _used_settings(self) -> dict[str, object]:
        return method_settings(self.args)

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
            self._task.check(token_ids, labels, self._model_setting("num_labels"))
            self._fit(token_ids, labels.astype(np.int64))
        self._fitted_on, self._fitted_with = self.train_dataset, settings

    def _read_training_rows(self) -> tuple[TokenRows, np.ndarray]:
        rows = self._read_columns(self.train_dataset)
        if rows:
            return rows
        is_stream = isinstance(self.train_dataset, torch.utils.data.IterableDataset)
        count = self._stream_limit() if is_stream else len(self.train_dataset)
        batches = self._batches_of(self.train_dataset, ROWS_PER_READ, count, limit=count)
        first = list(islice(batches, 1))
        self._take_task(task_of(self.model, *first))
        rows = self._task.read(chain(first, batches), self._pad_token_id)
        if is_stream and first and next(iter(self.train_dataset), None) is None:
            raise InputError(
                "The training stream can be read only once, and is read before training too. "
                "Open its source anew in __iter__, or pass a list."
            )
        return rows

    def _read_columns(self, dataset: datasets.Dataset) -> tuple[TokenRows, np.ndarray] | None:
        """Read the tokens and labels without collating them, or return `None` if that might give another result."""
        if type(self._task) is not SingleLabel:
            return None
        return read_columns(dataset, self.data_collator, self._pad_token_id)

    def _batches_of(self, dataset: datasets.Dataset, batch_size: int, rows: int, limit: int) -> Iterator[Batch]:
        """Make batches as the trainer's loaders would, but unshuffled and not divided among processes."""
        collate = self.data_collator
        if isinstance(dataset, datasets.Dataset):
            dataset = self._remove_unused_columns(dataset)
        else:
            collate = self._get_collator_with_removed_columns(collate)
        return collated_batches(dataset, collate, batch_size, rows, limit)

    def _stream_limit(self) -> int:
        """How much of a stream to read: what training will use, but enough to see every class."""
        if self.args.max_steps <= 0:
            return MAX_STREAM_ROWS
        per_step = self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size
        return int(np.clip(self.args.max_steps * per_step, MIN_STREAM_ROWS, MAX_STREAM_ROWS))

    def _evaluation_loss(
        self, model: torch.nn.Module, inputs: Batch, return_outputs: bool, num_items_in_batch: torch.Tensor | None
    ) -> Loss:
        labels = inputs.get("labels")
        if labels is None or not (labels < 0).any():
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        inputs = {**inputs, "labels": self._task.for_evaluation(labels)}
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if (labels < 0).all():
            loss = torch.zeros_like(loss)
        return (loss, outputs) if return_outputs else loss


class _Beginning(TrainerCallback):
    def __init__(self, trainer: NoisyLabelTrainer) -> None:
        self.trainer = trainer

    def on_train_begin(self, *_: object, train_dataloader: torch.utils.data.DataLoader, **__: object) -> None:
        self.trainer._begin(train_dataloader)

    def on_step_end(self, *_: object, **__: object) -> None:
        self.trainer._check_step()


def _adapted(compute_loss: Callable[..., Loss]) -> Callable[..., Loss]:
    """A subclass's own loss, which may know neither `num_items_in_batch` nor rows without a label."""
    parameters = inspect.signature(compute_loss).parameters.values()
    takes_count = any(each.name == "num_items_in_batch" or each.kind is each.VAR_KEYWORD for each in parameters)

    def adapted(self: NoisyLabelTrainer, model: torch.nn.Module, *args: object, **kwargs: object) -> Loss:
        if not takes_count:
            args = args[:2]
            kwargs.pop("num_items_in_batch", None)
        loss = compute_loss(self, model, *args, **kwargs)
        is_unlabelled = model.training and self._step is not None and not self._step.token_ids
        # A binary cross-entropy would take -100 for a target.
        return loss * 0 if is_unlabelled and not self._our_loss_has_run and isinstance(loss, torch.Tensor) else loss

    return adapted


def _logits_of(outputs: ModelOutput, position: int) -> torch.Tensor:
    """Empty if the model returns none, as a CRF may. Only some losses need them."""
    if torch.is_tensor(outputs):
        return outputs
    logits = outputs.get("logits") if isinstance(outputs, dict) else next(iter(outputs[position:]), None)
    return logits if isinstance(logits, torch.Tensor) and logits.ndim else torch.empty(0)
