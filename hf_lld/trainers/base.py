"""What every trainer for noisy labels shares: checks, unlabelled rows, the terms of the loss, logs and the card."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import datasets
import torch
from accelerate.data_loader import DataLoaderShard
from transformers import TrainerCallback, TrainingArguments
from transformers.trainer_utils import TrainOutput

from hf_lld.distributed import loading_whole_models, sharing_work
from hf_lld.errors import InputError
from hf_lld.patched_trainer import IGNORED, Batch, PatchedTrainer
from hf_lld.trainers.arguments import as_config, method_settings, without_unused_guidance
from hf_lld.trainers.batches import TokenRows, only_rows, random_state_restored, to_device, token_rows, with_labels
from hf_lld.trainers.dataset_reader import DatasetReader
from hf_lld.trainers.kinds.choosing import kind_of_script
from hf_lld.trainers.kinds.classes import ClassKind
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.trainers.loss_log import LossLog
from hf_lld.trainers.model_card import method_section, write_method_section
from hf_lld.trainers.own_code import RETURN_LOGITS, Loss, adapted_compute_loss, has_stock_loss, logits_of, overrides
from hf_lld.trainers.pair_term import PairTerm
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.trainers.targets import BatchRows


@dataclass(frozen=True)
class Fit:
    """What a trainer has learned from its training set before the first step.

    Attributes:
        dataset: The training set. Another one needs a new fit.
        settings: The method's settings. Other ones need a new fit too.
        kind: The kind of label.
        pad_token_id: The token that pads a batch, if it is known.
        pair_term: The LLD term, if the loss has one.
    """

    dataset: object
    settings: dict[str, object]
    kind: LabelKind
    pad_token_id: int | None
    pair_term: PairTerm | None = None

    def rows_of(self, batch: Batch, labels: torch.Tensor) -> BatchRows:
        """Tell the tokens and `labels` of a batch on the host from its padding."""
        is_unpadded = self.kind.is_unpadded(batch, labels, self.pad_token_id)
        return BatchRows(token_rows(batch, self.pad_token_id), labels, is_unpadded)


@dataclass(frozen=True)
class Step:
    """The labelled rows of one training batch on this process.

    Attributes:
        token_ids: Each row's tokens, which stay on the host.
        labels: The labels as given.
        batch_labels: The labels that the batch carries on to the model, and to any loss of the script's own.
        posteriors: The method's probability of each true class, if it has any.
    """

    token_ids: TokenRows
    labels: torch.Tensor
    batch_labels: torch.Tensor
    posteriors: torch.Tensor = field(default_factory=torch.Tensor)

    @property
    def is_empty(self) -> bool:
        """Whether the batch has no labelled row."""
        return not self.token_ids

    def to(self, device: torch.device) -> Self:
        """Return the step with its tensors on a device."""
        tensors = {"labels": self.labels, "batch_labels": self.batch_labels, "posteriors": self.posteriors}
        return replace(self, **to_device(tensors, device))  # type: ignore[arg-type]


class NoisyLabelTrainer(PatchedTrainer):
    """A `Trainer` for text classification whose subclasses change the training loss alone.

    Every loss is a mean over the labels of all processes, and gradient accumulation averages those means.
    A batch is looked at while it is still on the host, so that a step never waits for the device.
    Subclasses fill in `_fit_method`, `_step_for`, `_label_loss` and `_pair_term`.
    """

    config_class: ClassVar[type[TrainingArguments]] = TrainingArguments

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.compute_loss is not NoisyLabelTrainer.compute_loss:
            cls.compute_loss = adapted_compute_loss(cls.compute_loss)  # type: ignore[method-assign]

    def __init__(
        self, model: torch.nn.Module | None = None, args: TrainingArguments | None = None, *others: Any, **options: Any
    ) -> None:
        super().__init__(model, as_config(args, self.config_class), *others, **options)
        # This refuses a model for regression at once. The rest must wait for the labels.
        kind_of_script(self.model)
        self._last_fit: Fit | None = None
        self._step: Step | None = None
        self._loss_log = LossLog()
        self._our_loss_has_run = False
        self._loss_is_replaced = False
        if self.args.world_size == 1 and self.accelerator.dispatch_batches is None:
            # A lone process has nobody to dispatch a stream's batches to, and that would put them on the device.
            self.accelerator.dataloader_config.dispatch_batches = False
        self.add_callback(_TrainerHooks(self))

    def train(self, *args: Any, **kwargs: Any) -> TrainOutput:
        """Fit the method to the training set, and then train as `Trainer.train` does."""
        self.args: TrainingArguments = as_config(self.args, self.config_class)
        if not isinstance(self.train_dataset, datasets.Dataset):
            # Any other kind may have been changed in place since the last run.
            self._last_fit = None
        # A hyperparameter search frees the model after each trial. `_begin` then fits, once there is a new one.
        if self.model is not None:
            self._ensure_fitted()
        return super().train(*args, **kwargs)

    # What a method fills in.

    def _fit_method(self, fit: Fit, rows: TokenizedRows) -> Fit:
        """Return `fit` with whatever the method's loss needs to know of the whole training set."""
        return fit

    def _step_for(self, batch: Batch, labels: torch.Tensor) -> Step:
        """Return the step for a batch on the host, all of whose rows have `labels`."""
        return Step(token_rows(batch, self._fit.pad_token_id), labels, self._fit.kind.for_script(batch, labels))

    def _label_loss(self, step: Step, logits: torch.Tensor, stock_loss: torch.Tensor) -> torch.Tensor:
        """Return the loss on this process's labels, on the scale of the stock one."""
        return stock_loss

    def _pair_term(self, step: Step, logits: torch.Tensor) -> torch.Tensor | None:
        """Return a weighted loss over the rows of all processes, if there is one. Each calls this at every step."""
        if self._fit.pair_term is None:
            return None
        logits = self._fit.kind.class_logits(logits)
        if logits.ndim != 2:
            raise InputError(f"The LLD term needs a row of logits for each text. {RETURN_LOGITS}")
        return self._fit.pair_term.loss(step.token_ids, logits)

    # Before the first step.

    @property
    def _fit(self) -> Fit:
        """The latest fit, for code that runs only after `_ensure_fitted`."""
        assert self._last_fit is not None
        return self._last_fit

    def _ensure_fitted(self) -> None:
        """Read the training set and fit the method to it, unless that was done for this set and these settings."""
        # A hyperparameter search changes the settings after `train` has begun.
        settings = method_settings(self.args)
        last = self._last_fit
        if last is not None and last.dataset is self.train_dataset and last.settings == settings:
            return
        if self.train_dataset is None:
            raise InputError(f"{type(self).__name__} needs a train_dataset to train.")
        with random_state_restored(), sharing_work(), loading_whole_models():
            reader = DatasetReader(self)
            kind, rows = reader.training_rows(self._kind_of_labels)
            self._require_fitting_method(kind)
            self._last_fit = self._fit_method(Fit(self.train_dataset, settings, kind, reader.pad_token_id), rows)

    def _kind_of_labels(self, batches: Iterable[Batch]) -> LabelKind:
        """Tell the kind of label from the model and from some batches. Without any, the model alone decides."""
        return kind_of_script(self.model, batches, self._has_own_loss())

    def _require_fitting_method(self, kind: LabelKind) -> None:
        """Refuse the LLD term for labels other than classes."""
        if getattr(self.args, "guidance_weight", None) and not kind.has_one_class:
            raise InputError(
                f"The LLD term is for {ClassKind.wording.task}, and this is {kind.wording.task}. "
                "Use ConsensusTrainer, and leave guidance_weight at 0."
            )

    def _begin(self, loader: torch.utils.data.DataLoader) -> None:
        """Get ready for the first step. This runs after `model_init`, after resuming, and again on each retry."""
        self._ensure_fitted()
        self._loss_log.clear()
        # Batches stay on the host until we have looked at them, but a subclass's own step may need them on the device.
        if isinstance(loader, DataLoaderShard) and not self._overrides("training_step"):
            loader.device = None

    # A step.

    def _prepare_inputs(self, inputs: Batch) -> Batch:
        """Put a batch on the device. In training, first leave out its unlabelled rows and correct its labels."""
        if self.is_in_train and self.model.training:
            inputs, _ = self._prepare_step(inputs)
        return super()._prepare_inputs(inputs)

    def _prepare_step(self, inputs: Batch) -> tuple[Batch, Step]:
        """Return a training batch on the device, and its step. Unlabelled rows are left out, unless all are.

        A batch that has just been through here comes back as it is.
        """
        if self._step is not None and inputs.get("labels") is self._step.batch_labels:
            return inputs, self._step
        self._ensure_fitted()
        labels = self._training_labels(inputs)
        is_labelled = self._fit.kind.is_labelled(labels)
        if is_labelled.any():
            inputs = only_rows(inputs, is_labelled)
            step = self._step_for(inputs, labels[is_labelled])
        else:
            step = Step([], labels[:0], self._fit.kind.for_script(inputs, labels))
        self._step = step.to(self.args.device)
        return to_device(with_labels(inputs, self._step.batch_labels), self.args.device), self._step

    def _training_labels(self, batch: Batch) -> torch.Tensor:
        """Return the labels of a training batch on the host, with `IGNORED` where there is none to train on."""
        return self._fit.kind.labels_of(batch).cpu()

    def compute_loss(
        self,
        model: torch.nn.Module,
        inputs: Batch,
        return_outputs: bool = False,
        num_items_in_batch: torch.Tensor | None = None,
    ) -> Loss:
        """Return the method's loss in training, and the model's own in evaluation."""
        if self.compute_loss_func is None:
            num_items_in_batch = None
        if model.training:
            loss, outputs = self._training_loss(model, inputs, num_items_in_batch)
        else:
            loss, outputs = self._evaluation_loss(model, inputs, num_items_in_batch)
        return (loss, outputs) if return_outputs else loss

    def _training_loss(
        self, model: torch.nn.Module, inputs: Batch, num_items_in_batch: torch.Tensor | None
    ) -> tuple[torch.Tensor, Any]:
        """Run the model on a training batch, and return the method's loss and the model's outputs."""
        inputs, step = self._prepare_step(inputs)
        if step.is_empty:
            # This process still has to join the backward pass, and some models cannot run without labels.
            inputs = with_labels(inputs, step.batch_labels.clamp(min=0))
        stock_loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        # Under `DataParallel` there is a loss for each GPU.
        stock_loss = stock_loss.mean()
        # The Trainer takes the labels out of the batch where it computes the loss in place of the model.
        logits = logits_of(outputs, has_loss="labels" in inputs).float()
        if step.is_empty:
            logits = logits[:0]
            # This is a zero through which the backward pass reaches every weight.
            stock_loss = logits.sum() if logits.requires_grad else stock_loss * 0
            label_loss = stock_loss
        else:
            label_loss = self._label_loss(step, logits, stock_loss)
        self._our_loss_has_run = True
        return self._total_loss(step, logits, label_loss, stock_loss), outputs

    def _total_loss(
        self, step: Step, logits: torch.Tensor, label_loss: torch.Tensor, stock_loss: torch.Tensor
    ) -> torch.Tensor:
        """Scale the loss on the labels to this process's share of them, add any pair term, and log the terms."""
        share: torch.Tensor | float
        if self.compute_loss_func is None:
            share = self._share_of_joint_batch(step.labels)
            accumulated_batches = 1
        else:
            # That function has divided by the rows of the whole update, so the Trainer will not divide again.
            share = 1.0
            accumulated_batches = getattr(self, "current_gradient_accumulation_steps", 1)
        loss = label_loss * share
        terms = {"cross_entropy": stock_loss * (share * accumulated_batches)}
        pair_term = self._pair_term(step, logits)
        if pair_term is not None:
            loss = loss + pair_term / accumulated_batches
            terms["pair_loss"] = pair_term
        self._loss_log.add(terms)
        return loss

    def _evaluation_loss(
        self, model: torch.nn.Module, inputs: Batch, num_items_in_batch: torch.Tensor | None
    ) -> tuple[torch.Tensor, Any]:
        """Return the stock loss and the model's outputs, for a batch in which some labels may be missing."""
        labels = inputs.get("labels")
        if labels is None or not (labels < 0).any():
            return super().compute_loss(model, inputs, True, num_items_in_batch)
        kind = self._kind_of_labels([inputs]) if self._last_fit is None else self._last_fit.kind
        inputs = {**inputs, "labels": kind.for_evaluation(labels)}
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if (labels < 0).all():
            loss = torch.zeros_like(loss)
        return loss, outputs

    def _get_num_items_in_batch(self, batch_samples: list[Batch], device: torch.device) -> torch.Tensor | None:
        """Return what a summed loss of the script's own must be divided by to become the mean over an update."""
        if not batch_samples or not torch.is_tensor(batch_samples[0].get("labels")):
            return super()._get_num_items_in_batch(batch_samples, device)
        if self.compute_loss_func is None and not self._overrides("compute_loss"):
            return None
        labels = [batch["labels"].masked_fill(batch["labels"] == -1, IGNORED) for batch in batch_samples]
        count = super()._get_num_items_in_batch([{"labels": each} for each in labels], device)
        if count is not None:
            return count
        total = torch.stack([(each != IGNORED).count_nonzero() for each in labels]).sum().clamp(min=1)
        # The Trainer divides a subclass's loss by the number of batches, unless it says that it has done so itself.
        later_divisor = 1 if self.loss_is_scaled_for_ga else len(labels)
        return to_device(total / later_divisor, device)

    def _without_filler(self, batch: Batch) -> Batch:
        """Unlabel the rows that fill up a last batch, unless a subclass's own loss could then get no label at all."""
        return batch if self._loss_is_replaced else super()._without_filler(batch)

    def _check_step(self) -> None:
        """Refuse to go on if the user's own methods have bypassed ours in the step just made."""
        self._loss_is_replaced = not self._our_loss_has_run
        if self._loss_is_replaced and self._fit.pair_term is not None:
            raise InputError(
                f"{type(self).__name__} trains without the compute_loss that adds the LLD term. "
                "Call super().compute_loss for your loss, or pass it as compute_loss_func."
            )

    # Logs, the card and the Hub.

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        """Log as `Trainer.log` does, with the terms of the loss beside the training loss."""
        if "loss" in logs:
            logs.update(self._loss_log.means(self.accelerator))
            self._loss_log.clear()
        super().log(logs, *args, **kwargs)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """Create the repository, as a private one unless the script says otherwise. A model can give its texts away."""
        if private is None and self.args.hub_private_repo is None:
            private = True
        super().init_hf_repo(token, private)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Write the stock model card, with a section on the method."""
        super().create_model_card(*args, **kwargs)
        if self.is_world_process_zero():
            write_method_section(self, Path(self.args.output_dir) / "README.md", self._method_section())

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save the model, and a card that describes the method. A checkpoint gets no card."""
        super().save_model(output_dir, _internal_call)
        if self.args.should_save and not _internal_call:
            write_method_section(self, Path(output_dir or self.args.output_dir) / "README.md", self._method_section())

    def _method_section(self) -> str:
        """Return the model card's section on the method."""
        return method_section(type(self).__name__, self._settings_in_force())

    def _settings_in_force(self) -> dict[str, object]:
        """Return those of the method's settings that had an effect on training, for the model card."""
        settings = without_unused_guidance(method_settings(self.args))
        return {name: value for name, value in settings.items() if value is not None}

    # The script's parts.

    def _overrides(self, method: str) -> bool:
        """Say whether a subclass, or an assignment on this object, has replaced one of our methods."""
        return overrides(self, method, NoisyLabelTrainer)

    def _has_own_loss(self) -> bool:
        """Say whether the script brings a loss of its own: in its model, as a function, or in a subclass."""
        return self.compute_loss_func is not None or not has_stock_loss(self.model) or self._overrides_loss()

    def _overrides_loss(self) -> bool:
        """Say whether a subclass has replaced one of the two methods that compute the loss."""
        return self._overrides("compute_loss") or self._overrides("training_step")


class _TrainerHooks(TrainerCallback):
    """Calls a trainer back at two moments for which `Trainer` has no method to override."""

    def __init__(self, trainer: NoisyLabelTrainer) -> None:
        self.trainer = trainer

    def on_train_begin(self, *_: object, train_dataloader: torch.utils.data.DataLoader, **__: object) -> None:
        self.trainer._begin(train_dataloader)

    def on_step_end(self, *_: object, **__: object) -> None:
        self.trainer._check_step()
