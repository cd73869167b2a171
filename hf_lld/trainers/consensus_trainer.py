"""Training on what the audit believes."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from accelerate.utils import broadcast
from transformers.trainer_utils import TrainOutput

from hf_lld.audit.api import LabelAudit, run_audit, with_validation
from hf_lld.audit.encoders import chosen_encoder
from hf_lld.audit.options import Expectations
from hf_lld.audit.output.sentences import pattern_notes
from hf_lld.audit.policy import Finding
from hf_lld.audit.validation import MOST_ROWS
from hf_lld.errors import InputError
from hf_lld.labels.reviews.files import Reviewed
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.audited_rows import ClassRows, TagRows, audited_rows
from hf_lld.trainers.audited_words import WordRows
from hf_lld.trainers.base import RETURN_LOGITS, ROWS_PER_READ, NoisyLabelTrainer, Step
from hf_lld.trainers.batches import TokenRows, random_state_restored, to_device, with_labels
from hf_lld.trainers.consensus_config import ConsensusConfig
from hf_lld.trainers.head_start import fit_layer, last_layer_inputs
from hf_lld.trainers.targets import TargetLookup, mixed_targets, one_hot
from hf_lld.trainers.tasks import MultiLabel, SingleLabel, TokenLabels, has_stock_loss
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

HEAD_START_BATCH_SIZE = 8
HEAD_START_ROWS = 640
HEAD_START_ROWS_PER_CLASS = 20
ROWS: dict[type[SingleLabel], type[ClassRows]] = {SingleLabel: ClassRows, MultiLabel: TagRows, TokenLabels: WordRows}
# The Trainer pushes all of `output_dir` to the Hub, but for names that start with "_". An audit holds the user's texts.
AUDIT_FOLDER = "_audit"


class ConsensusTrainer(NoisyLabelTrainer):
    """A `Trainer` that audits the training labels first, and then trains on what it believes them to be.

    It takes `Trainer`'s arguments. `args` may be stock `TrainingArguments`, or a [`ConsensusConfig`]. Each row's
    target is a probability for each class: at first the audit's, and more and more the model's own judgement of
    the row's label. A label that the audit leaves as it is stays the target. A loss of your own, in the model, in a
    subclass or as `compute_loss_func`, is kept and handed the corrected labels. The evaluation loss is the plain one.
    The audit is saved in `output_dir/_audit`, which is never pushed to the Hub.

    A pattern of errors is trained on only once reviews, class shares or `eval_dataset` confirm it. `eval_dataset`
    does so if a linear model that learned the pattern predicts its labels better.

    The model shows the task: one class a text, multi-label classification, or token classification with IOB tags.

    Args:
        reviewed: Labels that a person has checked: a reviewed file or table, or `{row: label}`. Rows count from
            0 in `train_dataset`; a label is a class id or a name from the model's `id2label`, or a list of those.
        audit: A finished audit of `train_dataset`, row for row, to use in place of a new one. With annotators,
            `train_dataset` may have a row for each text or for each answer.
        second_opinion: A column of `train_dataset`, or a list, with a fallible witness's class id or name for each row.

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
        self.audit = self._given_audit = audit
        self._reviewed = reviewed
        self._warned: set[str] = set()
        self._head_is_started = self._resumes = False

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> TrainOutput:
        self._head_is_started, self._resumes = False, bool(resume_from_checkpoint)
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def _fit(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        labels, id2label = np.maximum(labels, -1), self._model_setting("id2label") or {}
        rows = ROWS[type(self._task)](self.train_dataset, token_ids, labels, id2label, self._tokenizer)
        audit = self._given_audit or self._audit(rows)
        if audit.awaits_evidence and self._trusts_eval_dataset:
            audit = self._with_eval_dataset(audit, rows)
        self.audit = audit
        audited, starts = rows.targets(audit), self._task.starts(token_ids, labels)
        if any((labels[starts[row] : starts[row + 1]] < 0).all() for row in np.flatnonzero(audited.is_reviewed)):
            self._warn_once("Reviewed rows without a label in train_dataset inform the audit, but are not trained on.")
        dropped = audit.data.dropped[audited_rows(audit, len(token_ids))]
        self._lookup, self._audited_rows = TargetLookup(token_ids, labels, starts, audited, dropped), len(token_ids)
        used = np.union1d(labels[labels >= 0], audited.corrected[labels >= 0])
        self._lacks_a_class = type(self._task) is SingleLabel and len(used) < len(rows.names)
        self._noise_matrix = torch.from_numpy(audited.noise_matrix).float().to(self.args.device)
        # The model sees one label of a row, and so cannot judge it as reviews or other witnesses do.
        self._anneals = not (audit.sampled_rows or audit.data.second_opinion or audit.estimate.finding == Finding.CROWD)
        # A model of the user's own may weigh its classes, or have a second head, so its loss must stay.
        self._keeps_loss = self.compute_loss_func is not None or not has_stock_loss(self.model)
        is_reviewed = audited.is_reviewed.repeat(np.diff(starts))
        labels = np.where(dropped.repeat(np.diff(starts)), -1, labels)
        self._hold_pair_term(token_ids, np.where(is_reviewed, audited.corrected, labels))
        if self._announces and self.is_world_process_zero():
            announce(audit, self.args.output_dir, self._reviewed)

    def _audit(self, rows: ClassRows) -> LabelAudit:
        data, has_texts = rows.data(self._reviewed)
        if self._second_opinion is not None:
            data = rows.with_opinions(data, self._second_opinion)
        if self.args.encoder and not has_texts:
            logger.warning("Auditing token ids without the encoder. Pass processing_class=tokenizer to use it.")
        expectations = Expectations(self.args.errors, self.args.class_shares, self.args.instructions)
        began_with = _latest_encoder(Path(self.args.output_dir)) if self._resumes else None
        encoder = chosen_encoder(self.args.encoder, data, expectations.instructions, began_with) if has_texts else None
        return run_audit(data, expectations, encoder=encoder, device=str(self.args.device))

    def _with_eval_dataset(self, audit: LabelAudit, training: ClassRows) -> LabelAudit:
        """Let the script's validation rows settle the audit's pattern, if it has any that can be read."""
        dataset = validation_set(self.eval_dataset)
        if dataset is None:
            return audit
        try:
            token_ids, labels = self._read_columns(dataset) or self._collated_rows(dataset)
        except InputError as error:
            logger.warning(f"eval_dataset cannot check the pattern of errors, since it cannot be read. {error}")
            return audit
        if not (labels >= 0).any() or labels.max() >= len(training.names):
            return audit
        id2label = dict(enumerate(training.names))
        validation, _ = type(training)(dataset, token_ids, np.maximum(labels, -1), id2label, self._tokenizer).data(None)
        return with_validation(audit, training.in_classes_of(audit, validation))

    def _collated_rows(self, dataset: datasets.Dataset) -> tuple[TokenRows, np.ndarray]:
        """Read the tokens and labels of a validation set through the collator. Of a stream, only the start is read."""
        count = MOST_ROWS if isinstance(dataset, torch.utils.data.IterableDataset) else len(dataset)
        return self._task.read(self._batches_of(dataset, ROWS_PER_READ, count, limit=count), self._pad_token_id)

    def _training_labels(self, batch: Batch) -> torch.Tensor:
        """A row that is junk has none."""
        labels = super()._training_labels(batch)
        if self._lookup.junk:
            step, labels = self._step_of({**batch, "labels": labels}), labels.clone()
            labels[self._lookup.is_junk(step.token_ids, step.labels, step.own_cells)] = IGNORED
        return labels

    def _with_posteriors(self, step: Step) -> Step:
        posteriors, corrected = self._lookup(step.token_ids, step.labels, step.own_cells)
        if not posteriors.flatten(start_dim=1).any(dim=1).all():
            self._warn_once(
                "Some training rows were not in the audit, as happens with random augmentation or a very long "
                "stream. The model alone judges their labels."
            )
        # A user's loss takes class ids.
        if self._keeps_loss or self._overrides("compute_loss") or self._overrides("training_step"):
            step = replace(step, batch_labels=corrected)
        return replace(step, posteriors=posteriors)

    def _label_loss(self, step: Step, logits: torch.Tensor, stock_loss: torch.Tensor) -> torch.Tensor:
        if self._keeps_loss:
            return stock_loss
        if self._task.class_logits(logits).shape != step.posteriors.shape:
            raise InputError(
                f"The model gives logits of shape {tuple(logits.shape)} for labels of shape {tuple(step.labels.shape)}"
                f", and needs one for each class in its config.id2label, or else in the labels. {RETURN_LOGITS}"
            )
        progress = self.state.global_step / max(self.state.max_steps, 1) if self._anneals else 0
        audit_weight = 1 - (1 - self.args.final_audit_weight) * progress
        posteriors, labels, noise_matrix = to_device((step.posteriors, step.labels, self._noise_matrix), logits.device)
        targets = mixed_targets(posteriors, labels, self._task.class_logits(logits), noise_matrix, audit_weight)
        return self._task.loss(logits, targets, self.args.label_smoothing_factor)

    def _check_step(self) -> None:
        super()._check_step()
        if self._step is None:
            raise InputError(
                f"{type(self).__name__}.training_step trains on the labels as given. "
                "For the corrected ones, begin it with model.train() and inputs = self._prepare_inputs(inputs)."
            )

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message)

    def _begin(self, loader: torch.utils.data.DataLoader) -> None:
        super()._begin(loader)
        # A body that starts at random changes fast, and a head fitted to it would only hold it back.
        is_pretrained = bool(getattr(self.model, "name_or_path", ""))
        is_sharded = self.is_deepspeed_enabled or self.is_fsdp_enabled or self.args.fsdp
        is_fresh = self.state.global_step == 0 and not self._head_is_started
        # Fitted to some of its classes, a head that knows the others would never predict them again.
        if self.args.head_start and is_pretrained and is_fresh and not is_sharded and not self._lacks_a_class:
            self._start_head()
            self._head_is_started = True

    def _start_head(self) -> None:
        assert self.audit is not None
        limit, targets = max(HEAD_START_ROWS, HEAD_START_ROWS_PER_CLASS * len(self.audit.classes)), []

        def labelled_inputs() -> Iterator[tuple[Batch, torch.Tensor]]:
            batch_size = min(HEAD_START_BATCH_SIZE, self.args.train_batch_size)
            for batch in self._batches_of(self.train_dataset, batch_size, self._audited_rows, limit):
                labels = self._training_labels(batch)
                if (labelled := self._task.is_labelled(labels)).any():
                    step = self._step_of(batch := with_labels(batch, labels, labelled))
                    posteriors, _ = self._lookup(step.token_ids, step.labels, step.own_cells)
                    outputs = self._task.labelled_outputs(step.labels)
                    given = one_hot(step.labels, posteriors.shape[-1])
                    targets.append(posteriors.where(posteriors.any(dim=-1, keepdim=True), given)[outputs])
                    yield self._prepare_input({name: batch[name] for name in batch if name != "labels"}), outputs

        with random_state_restored():
            # With dropout on, so that the layer does not lean on differences that dropout will drown.
            found = last_layer_inputs(self.model.train(), labelled_inputs())
        if found is not None:
            layer, features = found
            fit_layer(layer, features, torch.cat(targets).to(features.device), self._task.loss)
            broadcast([layer.weight.data, layer.bias.data])

    def _used_settings(self) -> dict[str, object]:
        return super()._used_settings() | ({} if self.audit is None else {"encoder": self.audit.encoder})

    def _method_section(self) -> str:
        section = super()._method_section()
        return section if self.audit is None else f"{section}\n{self.audit}\n"


def validation_set(eval_dataset: object) -> datasets.Dataset | None:
    """Return the rows that may check a pattern. Of several sets, that is the first not named for tests or training."""
    if not isinstance(eval_dataset, dict):
        return eval_dataset
    names = [name for name in eval_dataset if "test" not in name.lower() and "train" not in name.lower()]
    return eval_dataset[names[0]] if names else None


def announce(audit: LabelAudit, output_dir: str, reviewed: object) -> None:
    """Save the audit, and say in one line what training will do with it."""
    for folder in _free_folders(Path(output_dir), reviewed):
        is_new = not folder.exists()
        try:
            audit.save(folder)
            break
        except PermissionError:
            # On Windows, a file that is open in Excel cannot be replaced.
            if is_new:
                raise
    changed = counted(int(corrected_rows(audit).sum()), audit.data.task.judged_unit[:-1])
    if junk := audit.summary["dropped_rows"]:
        changed += f" and leaves out {counted(junk, 'row')} of junk"
    findings = " ".join([audit.summary["headline"], *pattern_notes(audit, audit.summary)])
    # A warning, since Python shows nothing milder unless a script sets up logging.
    logger.warning(f"hf_lld: {findings} Training corrects {changed}; see {folder / 'report.html'}")


def corrected_rows(audit: LabelAudit) -> np.ndarray:
    """Whether training on the audit aims each row at another label than the given one."""
    corrected = audit.suggested if audit.data.task.marks_name else audit.probabilities.argmax(axis=-1)
    return audit.data.task.any_item((audit.given >= 0) & (corrected != audit.given))


def _latest_encoder(output_dir: Path) -> object:
    """That of the last audit that was saved there, if any."""
    with suppress(OSError, ValueError, KeyError):
        summary = max(output_dir.glob(f"{AUDIT_FOLDER}*/summary.json"), key=os.path.getmtime)
        return json.loads(summary.read_bytes())["encoder"]
    return None


def _free_folders(output_dir: Path, reviewed: object) -> Iterator[Path]:
    """An earlier audit is replaced, unless someone has worked in its folder."""
    sources = reviewed if isinstance(reviewed, list | tuple) else [reviewed]
    in_use = {Path(source).resolve().parent for source in sources if isinstance(source, str | os.PathLike)}
    folders = (output_dir / (AUDIT_FOLDER if number == 1 else f"{AUDIT_FOLDER}-{number}") for number in count(1))
    return (folder for folder in folders if folder.resolve() not in in_use and not _was_edited(folder))


def _was_edited(folder: Path) -> bool:
    """An audit writes its summary last."""
    times = {file.name: file.stat().st_mtime_ns for file in folder.glob("[!.]*")}
    return any(time > times.get("summary.json", 0) for time in times.values())
