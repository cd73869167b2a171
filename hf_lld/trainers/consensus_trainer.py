"""Training on what the audit believes."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast
from tqdm import tqdm
from transformers.trainer_utils import BestRun, EvalLoopOutput, TrainOutput, default_compute_objective

from hf_lld.audit.api import LabelAudit, run_audit, with_validation
from hf_lld.audit.encoders import chosen_encoder
from hf_lld.audit.options import Expectations
from hf_lld.audit.policy import Finding
from hf_lld.distributed import sharing_work
from hf_lld.errors import InputError
from hf_lld.labels.reviews.files import Reviewed
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.python_wording import worded_for_python
from hf_lld.trainers.audit_folder import latest_encoder, save_in_free_folder
from hf_lld.trainers.audit_report import logged_figures, opening_line
from hf_lld.trainers.audited_evaluation import PREFIX, AuditedScorer, Evaluation, validation_sets
from hf_lld.trainers.base import Fit, NoisyLabelTrainer, Step
from hf_lld.trainers.batches import only_rows, random_state_restored, to_device
from hf_lld.trainers.consensus_config import ConsensusConfig
from hf_lld.trainers.dataset_reader import DatasetReader
from hf_lld.trainers.head_start import ProbeBatch, fit_layer, probe_last_layer
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.trainers.kinds.soft import SoftLabelKind
from hf_lld.trainers.kinds.tags import TagKind
from hf_lld.trainers.own_code import RETURN_LOGITS, has_stock_loss, logits_of
from hf_lld.trainers.pair_term import fit_pair_term
from hf_lld.trainers.rows.columns import with_opinions
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.trainers.targets import AuditTargets, TargetLookup, mixed_targets, one_hot

logger = logging.getLogger(__name__)

HEAD_START_BATCH_SIZE = 8
HEAD_START_ROWS = 640
HEAD_START_ROWS_PER_CLASS = 20


@dataclass(frozen=True, kw_only=True)
class ConsensusFit(Fit):
    """A `Fit` with what the audit says of the training set.

    Attributes:
        audit: The audit that is trained on.
        lookup: Finds its targets for a batch.
        noise_matrix: Its noise matrix over the model's outputs, on the device.
        folder: Where the audit was saved, if this process saved it.
        scorer: Scores evaluations against audited validation labels.
        row_count: How many training rows were read.
        lacks_a_class: Whether the model has a class that no training row has.
        keeps_loss: Whether the loss of the model, or a `compute_loss_func`, stays in place of ours.
    """

    audit: LabelAudit
    lookup: TargetLookup
    noise_matrix: torch.Tensor
    folder: Path | None
    scorer: AuditedScorer
    row_count: int
    lacks_a_class: bool
    keeps_loss: bool

    @property
    def has_outside_evidence(self) -> bool:
        """Whether the audit knows more of a row than its one label: from reviews, a second opinion or annotators."""
        audit = self.audit
        return bool(audit.sampled_rows or audit.data.second_opinion or audit.estimate.finding == Finding.CROWD)


@dataclass
class _Run:
    """What has happened so far in one call of `train`, which may retry with a smaller batch."""

    resumes: bool = False
    has_begun: bool = False
    has_head_start: bool = False
    has_logged_audit: bool = False


class ConsensusTrainer(NoisyLabelTrainer):
    """A `Trainer` that audits the training labels first, and then trains on what it believes them to be.

    It takes `Trainer`'s arguments. `args` may be stock `TrainingArguments`, or a [`ConsensusConfig`]. Each row's
    target is a probability for each class: at first the audit's, and more and more the model's own judgement of
    the row's label. A label that the audit leaves as it is stays the target. A loss of your own, in the model, in a
    subclass or as `compute_loss_func`, is kept and handed the corrected labels. The evaluation loss is the plain one.
    The audit is saved in `output_dir/_audit`, which is never pushed to the Hub.

    A pattern of errors is trained on only once reviews, class shares or `eval_dataset` confirm it. `eval_dataset`
    does so if a linear model that learned the pattern predicts its labels better.

    The first log of the loss also has the audit's figures, as `audit_flagged_rows` and the like. An evaluation also
    logs `eval_audited_accuracy`, against validation labels that were audited too. Your own metrics are not changed.

    The model and the labels show the task: one class a text, multi-label classification, or token classification with
    IOB tags. A class may be an id, a one-hot list, a list of probabilities, or 0 or 1 for a model with one logit.

    Args:
        reviewed: Labels that a person has checked: a reviewed file or table, or `{row: label}`. Rows count from
            0 in `train_dataset`; a label is a class id or a name from the model's `id2label`, or a list of those.
        audit: A finished audit of `train_dataset`, row for row, to use in place of a new one. With annotators,
            `train_dataset` may have a row for each text or for each answer.
        second_opinion: A column of `train_dataset`, or a list, with another model's or rule's class id or name
            for each row.

    Attributes:
        audit: The [`LabelAudit`] of the training rows, once training has begun.

    Example:
    ```python
    from hf_lld import ConsensusTrainer as Trainer

    trainer = Trainer(model=model, args=args, train_dataset=tokenized, processing_class=tokenizer)
    trainer.train()
    trainer.audit.flagged.nonzero()  # the rows to look at
    ```
    """

    config_class = ConsensusConfig
    # These are turned off by callers that report on the audit themselves, and that hold out noisy rows.
    _announces = True
    _trusts_eval_dataset = True

    def __init__(
        self,
        *args: Any,
        reviewed: Reviewed | None = None,
        audit: LabelAudit | None = None,
        second_opinion: str | Sequence[object] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._second_opinion = self.args.second_opinion if second_opinion is None else second_opinion
        for name, value in {"reviewed": reviewed, "second_opinion": self._second_opinion}.items():
            if value is not None and audit is not None:
                raise InputError(f"Give {name} or audit, not both. To use both, pass {name} to audit_labels.")
        self._given_audit = audit
        self._reviewed = reviewed
        self._warned: set[str] = set()
        self._run = _Run()
        self._evaluation: Evaluation | None = None

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> TrainOutput:
        """Audit the training set, and then train as `Trainer.train` does."""
        self._run = _Run(resumes=bool(resume_from_checkpoint))
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def hyperparameter_search(
        self,
        hp_space: Callable[[Any], dict[str, Any]] | None = None,
        compute_objective: Callable[[dict[str, float]], float] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> BestRun | list[BestRun]:
        """Search as `Trainer.hyperparameter_search` does. The default objective leaves out the audited scores."""
        return super().hyperparameter_search(hp_space, compute_objective or _stock_objective, *args, **kwargs)

    @property
    def audit(self) -> LabelAudit | None:
        """The audit of the training rows. Until training begins, this is the one that was passed in, if any."""
        return self._given_audit if self._last_fit is None else self._fit.audit

    # The audit.

    @property
    def _fit(self) -> ConsensusFit:
        """The latest fit, for code that runs only after `_ensure_fitted`."""
        assert isinstance(self._last_fit, ConsensusFit)
        return self._last_fit

    def _fit_method(self, fit: Fit, rows: TokenizedRows) -> ConsensusFit:
        """Audit the training rows, and work out what each is trained towards."""
        audit = self._given_audit or self._new_audit(fit.kind, rows)
        if audit.awaits_evidence and self._trusts_eval_dataset:
            audit = self._settled_by_validation(audit, fit.kind, rows.names)

        targets = fit.kind.targets(rows, audit)
        if any((rows.labels_of(row) < 0).all() for row in np.flatnonzero(targets.is_reviewed).tolist()):
            self._warn_once("Reviewed rows without a label in train_dataset inform the audit, but are not trained on.")
        pair_term = fit_pair_term(rows.token_ids, _reviewed_labels(rows, targets), self.args, rows.tokenizer)
        folder = None
        if self._announces and self.is_world_process_zero():
            folder = save_in_free_folder(audit, self.args.output_dir, self._reviewed)
        return ConsensusFit(
            **vars(replace(fit, pair_term=pair_term)),
            audit=audit,
            lookup=TargetLookup.of(rows, targets),
            noise_matrix=torch.from_numpy(targets.noise_matrix).float().to(self.args.device),
            folder=folder,
            scorer=AuditedScorer(audit, rows.names, DatasetReader(self), str(self.args.device)),
            row_count=len(rows),
            lacks_a_class=fit.kind.lacks_a_class(rows, targets),
            # A model of the user's own may weigh its classes, or have a second head, so its loss must stay.
            keeps_loss=fit.kind.keeps_script_loss
            or self.compute_loss_func is not None
            or not has_stock_loss(self.model),
        )

    @worded_for_python()
    def _new_audit(self, kind: LabelKind, rows: TokenizedRows) -> LabelAudit:
        """Audit the training rows, with the reviews, the second opinion and the settings that the script gave."""
        data, has_texts = kind.audit_input(rows, self._reviewed)
        if self._second_opinion is not None:
            data = with_opinions(data, rows, self._second_opinion)
        expectations = Expectations(self.args.errors, self.args.class_shares, self.args.instructions)
        encoder = None
        if has_texts:
            began_with = latest_encoder(self.args.output_dir) if self._run.resumes else None
            encoder = chosen_encoder(self.args.encoder, data, expectations.instructions, began_with)
        elif self.args.encoder:
            logger.warning("Auditing token ids without the encoder. Pass processing_class=tokenizer to use it.")
        return run_audit(data, expectations, encoder=encoder, device=str(self.args.device))

    def _kind_of_labels(self, batches: Iterable[Batch]) -> LabelKind:
        """Tell the kind of label. Rows with one tag each look like one-hot classes, unless a given audit has tags."""
        kind = super()._kind_of_labels(batches)
        audit = self._given_audit
        if audit is not None and audit.data.task.name == TagKind.task.name and isinstance(kind, SoftLabelKind):
            return TagKind()
        return kind

    def _settled_by_validation(self, audit: LabelAudit, kind: LabelKind, names: list[str]) -> LabelAudit:
        """Let the script's first validation set confirm or reject the audit's pattern, if it has one with labels."""
        dataset = next(iter(validation_sets(self.eval_dataset).values()), None)
        if dataset is None:
            return audit
        try:
            rows = DatasetReader(self).validation_rows(dataset, kind, names)
        except InputError as error:
            logger.warning(f"eval_dataset cannot check the pattern of errors, since it cannot be read. {error}")
            return audit
        if rows is None:
            return audit
        return with_validation(audit, kind.with_class_names_of(audit, kind.audit_input(rows, reviewed=None).data))

    # The head start.

    def _begin(self, loader: torch.utils.data.DataLoader) -> None:
        """Get ready for the first step. Give the model its head start if that suits it, and say what training does."""
        super()._begin(loader)
        if self.state.global_step == 0 and not self._run.has_head_start and self._suits_head_start():
            self._run.has_head_start = self._start_head()
        fit = self._fit
        if fit.folder is not None and not self._run.has_begun:
            # This is a warning because Python shows nothing milder unless a script sets up logging.
            # The progress bar has been drawn by now, and the message would otherwise continue its line.
            with tqdm.external_write_mode():
                logger.warning(opening_line(fit.audit, fit.kind, fit.folder, self._run.has_head_start))
        self._run.has_begun = True

    def _suits_head_start(self) -> bool:
        """Say whether the settings, the model and the rows allow for fitting the last layer to the audit first."""
        # A body that starts at random changes fast, and a head fitted to it would only hold it back.
        is_pretrained = bool(getattr(self.model, "name_or_path", ""))
        is_sharded = self.is_deepspeed_enabled or self.is_fsdp_enabled or self.args.fsdp
        # Fitted to some of its classes, a head that knows the others would never predict them again.
        return self.args.head_start and is_pretrained and not is_sharded and not self._fit.lacks_a_class

    def _start_head(self) -> bool:
        """Fit the model's last layer to the audit's targets, alike on every process. Say whether it could be."""
        with random_state_restored():
            # Dropout is on, so that the layer does not lean on differences that dropout will drown.
            probe = probe_last_layer(self.model.train(), self._probe_batches())
        if probe is None:
            return False
        # A model of the script's own may have fewer outputs than its config says, such as one for two classes.
        if self._fit.kind.class_logits(torch.empty(1, probe.layer.out_features)).shape[1:] != probe.targets.shape[1:]:
            return False
        fit_layer(probe.layer, probe.features, probe.targets, self._fit.kind.loss)
        broadcast([probe.layer.weight.data, probe.layer.bias.data])
        return True

    def _probe_batches(self) -> Iterator[ProbeBatch]:
        """Yield a sample of the labelled training rows, with the audit's targets, or else their own labels."""
        fit = self._fit
        limit = max(HEAD_START_ROWS, HEAD_START_ROWS_PER_CLASS * len(fit.audit.classes))
        batch_size = min(HEAD_START_BATCH_SIZE, self.args.train_batch_size)
        for whole_batch in DatasetReader(self).batches(self.train_dataset, batch_size, fit.row_count, limit):
            labels = self._training_labels(whole_batch)
            is_labelled = fit.kind.is_labelled(labels)
            if not is_labelled.any():
                continue
            batch = only_rows(whole_batch, is_labelled)
            labels = labels[is_labelled]
            posteriors, _ = fit.lookup.find(fit.rows_of(batch, labels))
            targets = posteriors.where(posteriors.any(dim=-1, keepdim=True), one_hot(labels, posteriors.shape[-1]))
            has_target = fit.kind.labelled_outputs(labels)
            inputs = self._prepare_input({name: value for name, value in batch.items() if name != "labels"})
            yield ProbeBatch(inputs, has_target, targets[has_target])

    # A step.

    def _training_labels(self, batch: Batch) -> torch.Tensor:
        """Return the labels of a training batch on the host. A row that a review found to be junk has none."""
        labels = super()._training_labels(batch)
        if not self._fit.lookup.junk:
            return labels
        is_junk = self._fit.lookup.is_junk(self._fit.rows_of(batch, labels))
        labels = labels.clone()
        labels[is_junk] = IGNORED
        return labels

    def _step_for(self, batch: Batch, labels: torch.Tensor) -> Step:
        """Look up the audit's targets for a batch. A loss of the script's own is handed the corrected labels."""
        rows = self._fit.rows_of(batch, labels)
        posteriors, corrected = self._fit.lookup.find(rows)
        if not posteriors.flatten(start_dim=1).any(dim=1).all():
            self._warn_once(
                "Some training rows were not in the audit, as happens with random augmentation or a very long "
                "stream. The model alone judges their labels."
            )
        handed_on = corrected if self._fit.keeps_loss or self._overrides_loss() else labels
        return Step(rows.token_ids, labels, self._fit.kind.for_script(batch, handed_on), posteriors)

    def _label_loss(self, step: Step, logits: torch.Tensor, stock_loss: torch.Tensor) -> torch.Tensor:
        """Return the loss against a mixture of the audit's targets and the model's, or else the script's own loss."""
        fit = self._fit
        if fit.keeps_loss:
            return stock_loss
        class_logits = fit.kind.class_logits(logits)
        if class_logits.shape != step.posteriors.shape:
            raise InputError(
                f"The model gives logits of shape {tuple(logits.shape)} for labels of shape {tuple(step.labels.shape)}"
                f", and needs one for each class in its config.id2label, or else in the labels. {RETURN_LOGITS}"
            )
        posteriors, labels, noise_matrix = to_device((step.posteriors, step.labels, fit.noise_matrix), logits.device)
        targets = mixed_targets(posteriors, labels, class_logits, noise_matrix, self._audit_weight())
        return fit.kind.loss(logits, targets, self.args.label_smoothing_factor)

    def _audit_weight(self) -> float:
        """Return the audit's share of the targets at this step. It falls linearly from 1 to `final_audit_weight`."""
        # The model sees only one label of a row, and so cannot judge it as well as outside evidence does.
        if self._fit.has_outside_evidence:
            return 1.0
        progress = self.state.global_step / max(self.state.max_steps, 1)
        return 1 - (1 - self.args.final_audit_weight) * progress

    def _check_step(self) -> None:
        """Refuse to go on if a subclass's own step has trained without the corrected labels."""
        super()._check_step()
        if self._step is None:
            raise InputError(
                f"{type(self).__name__}.training_step trains on the labels as given. "
                "For the corrected ones, begin it with model.train() and inputs = self._prepare_inputs(inputs)."
            )

    # Evaluation.

    def evaluate(self, eval_dataset: object = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Evaluate as `Trainer.evaluate` does. A validation set is also scored against its audited labels."""
        self._evaluation = self._evaluation_of(self.eval_dataset if eval_dataset is None else eval_dataset)
        try:
            return super().evaluate(eval_dataset, *args, **kwargs)
        finally:
            self._evaluation = None

    def _evaluation_of(self, asked_for: object) -> Evaluation | None:
        """Start gathering predictions if a dataset, or the name of one, is a validation set that is to be audited."""
        if self._last_fit is None or not self._trusts_eval_dataset or not self.args.audit_eval_dataset:
            return None
        for name, dataset in validation_sets(self.eval_dataset).items():
            if asked_for is dataset or (isinstance(asked_for, str) and asked_for == name):
                return Evaluation(self._fit, name, dataset)
        return None

    def prediction_step(
        self, model: torch.nn.Module, inputs: Batch, prediction_loss_only: bool, ignore_keys: list[str] | None = None
    ) -> tuple[Any, Any, Any]:
        """Run the model on an evaluation batch, and keep its predictions if the batch is of a validation set."""
        if self._evaluation is None:
            return super().prediction_step(model, inputs, prediction_loss_only, ignore_keys)
        # A subclass's own loss may take the labels out of the batch.
        batch = dict(inputs)
        loss, outputs, labels = super().prediction_step(model, inputs, False, ignore_keys)
        # A validation set that we cannot read is still evaluated. The scorer says what is wrong with it.
        with suppress(InputError):
            self._evaluation.add(batch, logits_of(outputs, has_loss=False))
        return (loss, None, None) if prediction_loss_only else (loss, outputs, labels)

    def evaluation_loop(
        self,
        dataloader: torch.utils.data.DataLoader,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> EvalLoopOutput:
        """Run an evaluation, and add the audited scores to its metrics. The script's own metrics stay as they are."""
        output = super().evaluation_loop(dataloader, description, prediction_loss_only, ignore_keys, metric_key_prefix)
        evaluation = self._evaluation
        if evaluation is None:
            return output
        # A callback may predict other rows before `evaluate` returns.
        self._evaluation = None
        with random_state_restored(), sharing_work():
            metrics = self._fit.scorer.metrics(evaluation)
        for name, value in metrics.items():
            output.metrics.setdefault(f"{metric_key_prefix}_{name}", value)
        return output

    # Logs, messages and the card.

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        """Log as `Trainer.log` does. A run's first log of the training loss also gets the audit's figures."""
        is_of_training = "loss" in logs or "train_loss" in logs
        # Only the main process feeds the trackers, and the summary is slow to make.
        if is_of_training and self._run.has_begun and not self._run.has_logged_audit and self.is_world_process_zero():
            self._run.has_logged_audit = True
            logs.update(logged_figures(self._fit.audit, self._fit.kind))
        super().log(logs, *args, **kwargs)

    def _warn_once(self, message: str) -> None:
        """Log a warning, unless this trainer has already given it."""
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message)

    def _settings_in_force(self) -> dict[str, object]:
        """Return the settings that had an effect on training. Those of the audit are the ones that it really had."""
        settings = super()._settings_in_force()
        settings.pop("audit_eval_dataset", None)
        if self._last_fit is None:
            return settings
        fit = self._fit
        # A resumed run had its head start before it was interrupted.
        has_head_start = self._run.has_head_start or (self._run.resumes and self._suits_head_start())
        mixes_targets = not fit.keeps_loss and not self._loss_is_replaced and not fit.has_outside_evidence
        settings |= {
            **vars(fit.audit.expectations),
            "second_opinion": self._second_opinion if isinstance(self._second_opinion, str) else None,
            "final_audit_weight": self.args.final_audit_weight if mixes_targets else None,
            "head_start": has_head_start or None,
        }
        # An encoder of `None` is in force too: the audit judged by the words alone.
        return {name: value for name, value in settings.items() if value is not None} | {"encoder": fit.audit.encoder}

    def _method_section(self) -> str:
        """Return the model card's section on the method, followed by the audit's findings."""
        section = super()._method_section()
        return section if self.audit is None else f"{section}\n{self.audit}\n"


def _stock_objective(metrics: dict[str, float]) -> float:
    """Return the objective that a search would have under `Trainer`: the sum of the script's metrics, or else the loss.

    The audited scores would otherwise replace the loss, and a search that minimises would keep the worst model.
    """
    return default_compute_objective({name: value for name, value in metrics.items() if f"_{PREFIX}" not in name})


def _reviewed_labels(rows: TokenizedRows, targets: AuditTargets) -> np.ndarray:
    """Return the rows' labels with only the reviews applied: a reviewed row has its new label, and junk has none."""
    labels = np.where(rows.for_cells(targets.is_junk), -1, rows.labels)
    return np.where(rows.for_cells(targets.is_reviewed), targets.corrected, labels)
