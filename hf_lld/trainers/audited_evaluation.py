"""Scoring an evaluation against audited labels.

Validation labels are usually as noisy as the training labels, so a model that has learned the right classes can score
lower on them. The validation rows are therefore audited too, beside the training rows. That second audit changes no
training target, and no validation row is trained on.
"""

import logging
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from hf_lld.audit.api import LabelAudit, run_audit
from hf_lld.audit.checks.leakage import together
from hf_lld.audit.pattern import Judge
from hf_lld.distributed import gather_from_all, is_main_process
from hf_lld.errors import InputError
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import Batch
from hf_lld.trainers.base import Fit
from hf_lld.trainers.dataset_reader import DatasetReader
from hf_lld.trainers.kinds.kind import LabelKind
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.trainers.targets import row_keys

logger = logging.getLogger(__name__)

PREFIX = "audited_"
# The two scores are explained once they are this far apart.
NOTABLE_GAP = 0.02


@dataclass(frozen=True)
class Evaluation:
    """An evaluation of a validation set that is under way.

    Attributes:
        fit: The trainer's fit, which knows the kind of label.
        name: The set's name, or "" if the script has only one.
        dataset: The set.
        cells_of: The classes predicted so far for each row's cells, by the row's key. Keys make the result independent
            of the order of the batches, and of the rows that fill up the last one.
    """

    fit: Fit
    name: str
    dataset: object
    cells_of: dict[bytes, np.ndarray] = field(default_factory=dict)

    def add(self, batch: Batch, logits: torch.Tensor) -> None:
        """Keep a batch's predicted classes, unless the model gave no logits that fit its labels."""
        if not logits.numel():
            return
        labels = self.fit.kind.labels_of(batch).cpu()
        predicted = self.fit.kind.predicted_cells(logits)
        if predicted.shape != labels.shape:
            return
        rows = self.fit.rows_of(batch, labels)
        table = predicted.cpu().numpy().reshape(len(predicted), -1)
        for key, cells, is_unpadded in zip(rows.row_keys(), table, rows.is_unpadded.reshape(table.shape), strict=True):
            self.cells_of[key] = cells[is_unpadded]

    def all_predictions(self) -> dict[bytes, np.ndarray]:
        """Return `cells_of` for all the processes that share the work, which must call this together."""
        return {key: cells for part in gather_from_all(self.cells_of) for key, cells in part.items()}


class Scores(NamedTuple):
    """The same predictions' scores against the labels as given, and against the audited ones."""

    given: dict[str, float]
    audited: dict[str, float]


@dataclass(frozen=True)
class AuditedSet:
    """A validation set with audited labels.

    Attributes:
        kind: The kind of label.
        rows: Its rows, as the model sees them.
        data: The same rows, as the audit sees them.
        audited: The audited class of each of their items, or -1 for one without a label.
    """

    kind: LabelKind
    rows: TokenizedRows
    data: LabelledTexts
    audited: np.ndarray

    def scores(self, cells_of: dict[bytes, np.ndarray]) -> Scores | None:
        """Score the labelled rows that were evaluated, or return `None` if there are none."""
        cells = np.zeros(len(self.rows.labels), dtype=np.int64)
        is_evaluated = np.zeros(len(self.rows), dtype=bool)
        for row, key in enumerate(row_keys(self.rows)):
            if key in cells_of:
                cells[self.rows.starts[row] : self.rows.starts[row + 1]] = cells_of[key]
                is_evaluated[row] = True
        scored = np.flatnonzero(is_evaluated & self.data.is_labelled)
        if not len(scored):
            return None
        task, items = self.data.task.select(scored)
        predicted = self.kind.items_of_cells(self.rows, cells)[items]
        return Scores(
            given=self.kind.scores(task, self.data.given[items], predicted),
            audited=self.kind.scores(task, self.audited[items], predicted),
        )

    def metrics(self, scores: Scores) -> dict[str, float]:
        """Name the audited scores that an evaluation logs."""
        return {PREFIX + name: scores.audited[name] for name in ("accuracy", self.kind.metric, "macro_f1")}

    def explanation(self, scores: Scores, set_name: str) -> str | None:
        """Explain why the two scores of the set with this name differ, or return `None` if they hardly do."""
        metric = self.kind.metric
        if abs(scores.audited[metric] - scores.given[metric]) < NOTABLE_GAP:
            return None
        logged_name = f"{set_name}_{PREFIX}{metric}" if set_name else PREFIX + metric
        changed = np.count_nonzero(self.data.task.any_item(self.audited != self.data.given))
        return (
            f"hf_lld: On the validation rows, {self.kind.wording.metric} is {scores.given[metric]:.1%} against their "
            f"labels as given, and {scores.audited[metric]:.1%} once an audit has changed {changed:,} of "
            f"{np.count_nonzero(self.data.is_labelled):,} labels. If these rows were labelled like the training rows, "
            "the first score rewards a model for learning their errors, so choose checkpoints with "
            f"metric_for_best_model='{logged_name}'. If you know that their labels are right, use the first score."
        )


@dataclass
class AuditedScorer:
    """Scores a trainer's evaluations. Each validation set is audited when it is first evaluated.

    Attributes:
        audit: The audit of the training rows.
        names: The names of the classes or tags, in the model's order.
        reader: Reads the validation sets.
        device: Where the audit's encoder runs.
        sets: The sets that have been audited so far, by name.
        has_spoken: Whether it has given its one message: why the scores differ, or why there are none.
    """

    audit: LabelAudit
    names: list[str]
    reader: DatasetReader
    device: str
    sets: dict[str, AuditedSet] = field(default_factory=dict)
    has_spoken: bool = False

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        """Return a finished evaluation's audited scores, if it can have any. All processes must call this together."""
        predictions = evaluation.all_predictions()
        try:
            audited_set = self._audited_set(evaluation)
        except InputError as error:
            self._say_once(f"eval_dataset gets no audited scores, since it cannot be audited. {error}")
            return {}
        if audited_set is None:
            return {}
        scores = audited_set.scores(predictions)
        if scores is None:
            return {}
        explanation = audited_set.explanation(scores, evaluation.name)
        if explanation is not None:
            self._say_once(explanation)
        return audited_set.metrics(scores)

    def _audited_set(self, evaluation: Evaluation) -> AuditedSet | None:
        """Audit the evaluation's set, unless that has been done. Return `None` if it has no labels that fit."""
        earlier = self.sets.get(evaluation.name)
        if earlier is not None and earlier.rows.dataset is evaluation.dataset:
            return earlier
        kind = evaluation.fit.kind
        rows = self.reader.validation_rows(evaluation.dataset, kind, self.names)
        if rows is None:
            return None
        self.sets[evaluation.name] = audit_validation_set(kind, rows, self.audit, self.device)
        return self.sets[evaluation.name]

    def _say_once(self, message: str) -> None:
        """Log a warning on the main process, unless there has been one."""
        if not self.has_spoken and is_main_process():
            logger.warning(message)
        self.has_spoken = True


def audit_validation_set(kind: LabelKind, rows: TokenizedRows, training: LabelAudit, device: str) -> AuditedSet:
    """Judge a validation set's labels beside the rows of the `training` audit, and with that audit's reviews."""
    data = kind.with_class_names_of(training, kind.audit_input(rows, reviewed=None).data)
    if not _doubts_validation_labels(kind, training):
        return AuditedSet(kind, rows, data, data.given)

    labelled = np.flatnonzero(data.is_labelled)
    validation = data.select(labelled)
    both, _ = together(training.data, validation)
    # The user's shares name the training classes, and so cannot serve if the validation rows add one.
    shares = training.expectations.class_shares if both.classes == training.classes else None
    expectations = replace(training.expectations, class_shares=shares)
    joint = run_audit(both, expectations, encoder=training.encoder, device=device, notices=False)

    # The joint audit may number the classes otherwise, so its labels come back by their names.
    names = joint.data.task.names(kind.corrected_classes(joint), joint.classes)[len(training) :]
    audited = data.given.copy()
    audited[data.task.items_of(labelled)] = validation.task.item_classes(names, data.classes)
    return AuditedSet(kind, rows, data, np.where(data.reviewed >= 0, data.reviewed, audited))


def _doubts_validation_labels(kind: LabelKind, training: LabelAudit) -> bool:
    """Say whether there is reason to think that validation labels are wrong.

    There is none if training corrects no label, or if those labels themselves showed the training labels to be wrong.
    """
    pattern = training.summary["pattern"]
    has_corrected_training = pattern["settled_by"] == Judge.VALIDATION and pattern["applied"]
    return bool(kind.corrected_rows(training).any()) and not has_corrected_training


def validation_sets(eval_dataset: object) -> dict[str, object]:
    """Return a script's validation sets by name, which is "" for a lone one. Test and training sets are left out."""
    if eval_dataset is None:
        return {}
    if not isinstance(eval_dataset, dict):
        return {"": eval_dataset}
    return {
        name: dataset
        for name, dataset in eval_dataset.items()
        if "test" not in name.lower() and "train" not in name.lower()
    }
