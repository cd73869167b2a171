"""What every kind of label must say about itself. The rest of the trainers and of the commands holds for any kind.

A cell is one entry of a row's labels: its class, one of its tags, or the tag of one of its tokens. An item is what the
audit judges, as `Task` defines it. The two differ for entities, whose cells are tokens and whose items are words.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from transformers import (
    AutoModelForSequenceClassification,
    DataCollatorWithPadding,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.labels.reviews.files import Reviewed, recoded, with_reviews
from hf_lld.labels.task import RowLabel, Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.batches import TokenRows, decode, token_rows
from hf_lld.trainers.kinds.scores import count_matches
from hf_lld.trainers.kinds.tokenizing import count_cut_rows, model_texts
from hf_lld.trainers.rows.columns import class_titles, with_marked_reviews
from hf_lld.trainers.rows.reading import Collator
from hf_lld.trainers.rows.texts import original_texts, token_columns
from hf_lld.trainers.rows.tokenized import TokenizedRows, output_names
from hf_lld.trainers.targets import AuditTargets
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

SAME_ROWS = "Audit the same rows in the same order, with class ids as labels."


class Wording(NamedTuple):
    """How messages and the model card speak of a kind of label.

    Attributes:
        task: What the model does.
        labels: What the rows have.
        outputs: What the model's outputs are.
        metric: The main score.
        class_heading: In a table of scores, the heading of the names.
        count_heading: In that table, the heading of the counts.
        pipeline: The task of the `transformers` pipeline that runs the model.
        pipeline_arguments: What to call that pipeline with, beside the text.
        reading_note: What a user must know to read the pipeline's answer, as whole lines.
    """

    task: str
    labels: str
    outputs: str
    metric: str
    class_heading: str
    count_heading: str = "Rows"
    pipeline: str = "text-classification"
    pipeline_arguments: str = "truncation=True"
    reading_note: str = ""


class AuditInput(NamedTuple):
    """The rows to audit, and whether they have real texts. If not, token ids stand in for their words."""

    data: LabelledTexts
    has_texts: bool


class LabelKind(ABC):
    """A kind of label: how a batch holds it, how it passes to and from the audit, and how it is predicted and scored.

    What is written here suits labels of a whole text, and lists of labels. A subclass says where it differs.

    Attributes:
        task: How the audit and the commands' files see these labels.
        wording: How to speak of them.
        has_one_class: Whether each text has exactly one class, which the LLD term and TextCNN need.
        keeps_script_loss: Whether the script's loss always stays, and is handed corrected labels in its own form.
        model_class: The auto class that loads a model for them.
        problem_type: That model's `problem_type`.
        metric: The name of the main score, which picks the checkpoint by default.
        rate_factor: The factor on the default learning rate of `hf-lld train`.
        least_steps: The number of steps that its default epochs must reach.
    """

    task: ClassVar[type[Task]]
    wording: ClassVar[Wording]
    has_one_class: ClassVar[bool] = False
    keeps_script_loss: ClassVar[bool] = False
    model_class: ClassVar[Any] = AutoModelForSequenceClassification
    problem_type: ClassVar[str | None] = None
    metric: ClassVar[str]
    rate_factor: ClassVar[float] = 1
    least_steps: ClassVar[int] = 0

    # Reading a script's batches.

    def labels_of(self, batch: Batch) -> torch.Tensor:
        """Return the class in each cell of the batch's labels, or `IGNORED` where there is none."""
        if batch.get("labels") is None:
            raise InputError(
                f"Training batches have no labels, only {sorted(batch)}. "
                "Name the column of class ids 'label' or 'labels'."
            )
        labels = self._checked_labels(torch.as_tensor(batch["labels"]), batch)
        return labels.masked_fill(labels == -1, IGNORED)

    @abstractmethod
    def _checked_labels(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Refuse a batch's labels if they are not of this kind, and give them the type that the loss needs."""

    def for_script(self, batch: Batch, labels: torch.Tensor) -> torch.Tensor:
        """Write `labels`, which are like those from `labels_of`, in the form that the batch's model and loss take."""
        return labels

    def is_labelled(self, labels: torch.Tensor) -> torch.Tensor:
        """Say whether each row of a batch has any label to train on."""
        return (labels != IGNORED).reshape(len(labels), -1).any(dim=1)

    def is_unpadded(self, batch: Batch, labels: torch.Tensor, pad_token_id: int | None) -> np.ndarray:
        """Return a mask of the cells of a batch's `labels` that are not padding."""
        return np.ones(labels.shape, dtype=bool)

    def read_batches(self, batches: Iterable[Batch], pad_token_id: int | None) -> tuple[TokenRows, np.ndarray]:
        """Return each row's tokens, and the cells of all rows in one flat array. Padding is left out of both."""
        token_ids: TokenRows = []
        cells = [np.empty(0, dtype=np.int64)]
        for batch in batches:
            token_ids += token_rows(batch, pad_token_id)
            labels = self.labels_of(batch).cpu()
            # The way through a list serves every dtype, and NumPy has no bfloat16.
            cells.append(np.array(labels[self.is_unpadded(batch, labels, pad_token_id)].tolist()))
        return token_ids, np.concatenate(cells)

    def starts(self, token_ids: TokenRows, labels: np.ndarray) -> np.ndarray:
        """Return the position of each row's first cell in the flat array of `labels`, and then their number."""
        cells_per_row = len(labels) // max(len(token_ids), 1)
        return np.arange(len(token_ids) + 1) * cells_per_row

    def class_names(self, id2label: dict[int, str], token_ids: TokenRows, labels: np.ndarray) -> list[str]:
        """Name the classes, or the tags, by the model's `id2label`. A model without one has those of the labels."""
        return output_names(id2label, len(id2label) or self._count_outputs(token_ids, labels))

    def _count_outputs(self, token_ids: TokenRows, labels: np.ndarray) -> int:
        """Count the outputs that a model needs for these labels."""
        return int(labels.max()) + 1

    def check_training_labels(self, token_ids: TokenRows, labels: np.ndarray, num_labels: int | None) -> None:
        """Refuse a training set whose labels cannot be trained on, and say how many of its rows have none."""
        rows = len(token_ids)
        is_given = ~np.isin(labels, (-1, IGNORED))
        if not is_given.any():
            raise InputError(f"The training set has no labelled rows ({rows} rows in all). Check its label column.")
        row_of_label = np.repeat(np.arange(rows), np.diff(self.starts(token_ids, labels)))[is_given]
        self._check_classes(labels[is_given], row_of_label, num_labels)
        unlabelled = rows - len(np.unique(row_of_label))
        if unlabelled:
            logger.warning("Set aside %d of %d training rows that have no label.", unlabelled, rows)

    def _check_classes(self, labels: np.ndarray, row_of_label: np.ndarray, num_labels: int | None) -> None:
        """Refuse a class id for which the model has no output, and labels that are all the same."""
        is_outside = (labels < 0) | (labels >= (num_labels or np.inf))
        if is_outside.any():
            raise InputError(
                f"Training row {row_of_label[is_outside][0]} has label {labels[is_outside][0]}, and the model has "
                f"{num_labels} outputs. Number the classes from 0, and load the model with num_labels set to their "
                "count."
            )
        classes = np.unique(labels)
        if len(classes) == 1:
            raise InputError(f"Every training row has label {classes[0]}. A classifier needs two classes or more.")

    # The loss.

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """Return the model's logits with one for each class of each cell, which is the shape of the targets."""
        return logits

    @abstractmethod
    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the mean loss against `targets`, which have a probability for each class of each cell."""

    def labelled_outputs(self, labels: torch.Tensor) -> torch.Tensor:
        """Return a mask of the model's vectors of logits that have a label."""
        return self.is_labelled(labels)

    def for_evaluation(self, labels: torch.Tensor) -> torch.Tensor:
        """Return an evaluation batch's labels in a form that the model's loss accepts, though some are missing."""
        return labels.masked_fill(labels == -1, IGNORED)

    def lacks_a_class(self, rows: TokenizedRows, targets: AuditTargets) -> bool:
        """Say whether the model has a class that a head fitted to these rows would never predict again."""
        return False

    # To the audit and back.

    def audit_input(self, rows: TokenizedRows, reviewed: Reviewed | None) -> AuditInput:
        """Make the rows ready to audit, with their reviews and with the best texts that can be had."""
        tokens = token_columns(rows.token_ids, rows.tokenizer)
        columns = original_texts(rows.dataset, rows.token_ids, rows.tokenizer, paired=len(tokens) == 2)
        recode = None
        if not columns and rows.tokenizer is not None:
            columns = {name: decode(token_ids, rows.tokenizer) for name, token_ids in tokens.items()}
            recode = partial(recoded, rows.tokenizer)
        data = replace(self._labels_to_audit(rows), columns=columns or {}, class_titles=class_titles(rows))
        data = with_reviews(with_marked_reviews(data, rows), reviewed, accept_ids=True, recode=recode)
        if columns:
            return AuditInput(data, has_texts=True)
        spelled_ids = {name: [" ".join(map(str, row)) for row in token_ids] for name, token_ids in tokens.items()}
        return AuditInput(replace(data, columns=spelled_ids), has_texts=False)

    @abstractmethod
    def _labels_to_audit(self, rows: TokenizedRows) -> LabelledTexts:
        """Return the rows' labels in the audit's form."""

    def with_class_names_of(self, audit: LabelAudit, data: LabelledTexts) -> LabelledTexts:
        """Give `data` the audit's class names, since an audit that the user made may name the classes otherwise.

        Both number their classes as the model does. If their counts differ, the names are left to be matched as text.
        """
        if len(audit.classes) != len(data.classes):
            return data
        return replace(data, classes=audit.classes)

    def targets(self, rows: TokenizedRows, audit: LabelAudit) -> AuditTargets:
        """Return what an audit says of each cell of the rows. The user may have made it, so it is checked first."""
        if audit.data.task.name != self.task.name:
            raise InputError("The audit is of another kind of label than the model's. Audit the training set itself.")
        audit_rows = _audit_rows(audit, len(rows))
        if len(audit_rows) != len(rows) or len(audit.classes) != len(rows.names):
            raise InputError(
                f"The audit has {len(audit)} rows and {len(audit.classes)} classes, and the training set "
                f"{len(rows)} and {len(rows.names)}. Audit the training set itself."
            )
        items = self._audit_items(rows, audit, audit_rows)
        _require_same_labels(rows, audit, items)
        probabilities = audit.probabilities[items]
        return AuditTargets(
            probabilities=probabilities,
            corrected=probabilities.argmax(axis=-1),
            noise_matrix=audit.channel,
            is_reviewed=audit.data.is_reviewed[audit_rows],
            is_junk=audit.data.dropped[audit_rows],
        )

    def _audit_items(self, rows: TokenizedRows, audit: LabelAudit, audit_rows: np.ndarray) -> np.ndarray:
        """Return the audit's item for each cell of the rows, given the audit's row for each row."""
        return audit_rows

    def items_of_cells(self, rows: TokenizedRows, cells: np.ndarray) -> np.ndarray:
        """Turn a class for each cell of the rows into a class for each item of their `audit_input`."""
        return cells

    def corrected_classes(self, audit: LabelAudit) -> np.ndarray:
        """Return the class that training on the audit aims each of its items at."""
        return audit.suggested

    def corrected_rows(self, audit: LabelAudit) -> np.ndarray:
        """Say whether training on the audit aims each of its rows at another label than the given one."""
        return audit.data.task.any_item((audit.given >= 0) & (self.corrected_classes(audit) != audit.given))

    # Training and predicting from a file.

    def fits_model(self, config: PretrainedConfig) -> bool:
        """Say whether transformers has a head for these labels on a model of this architecture."""
        return True

    def collator(self, tokenizer: PreTrainedTokenizerBase) -> Collator:
        """Return the collator for the rows of `dataset`."""
        return DataCollatorWithPadding(tokenizer)

    @abstractmethod
    def dataset(self, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> Dataset:
        """Tokenize the rows, and give them their labels and a `length` column."""

    def report_cut_rows(self, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts, noun: str) -> None:
        """Warn if the model does not read some rows to their end. `noun` is what to call one of them."""
        count = count_cut_rows(tokenizer, *model_texts(data))
        if count:
            logger.warning(
                f"The model reads {tokenizer.model_max_length:,} tokens of a text, and so misses the end of "
                f"{count:,} of {counted(len(data), noun)}."
            )

    def validation_strata(self, data: LabelledTexts, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Group the rows for holding out a `share` of each group, and say which rows must not be held out.

        Rows with lists of labels are one group. One stays in training if it has a tag or a type of entity that is so
        rare that its share would be under one row.
        """
        marks = data.task.marks(data.labels)
        is_rare = share * np.bincount(marks.kind)[marks.kind] < 1
        must_train = np.zeros(len(data), dtype=bool)
        must_train[data.task.row_of(marks.first[is_rare])] = True
        return np.zeros(len(data), dtype=int), must_train

    def predicted_cells(self, logits: torch.Tensor) -> torch.Tensor:
        """Return the class that the logits predict for each cell."""
        return logits.argmax(dim=-1)

    def predicted_items(self, cells: np.ndarray, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> np.ndarray:
        """Turn the `predicted_cells` of the `dataset` of some rows into a class for each of their items."""
        return cells.ravel()

    @abstractmethod
    def predict(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts
    ) -> tuple[list[RowLabel], np.ndarray]:
        """Return each row's predicted label, and the probability of its least certain part."""

    def prediction_columns(
        self, data: LabelledTexts, labels: list[RowLabel], confidences: np.ndarray
    ) -> dict[str, Sequence[object]]:
        """Return the columns that `hf-lld predict` adds to its input."""
        return {"predicted_label": labels, "confidence": confidences.round(6).tolist()}

    # Scoring.

    def scores(self, task: Task, truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        """Score a predicted class for each item against the true one. Accuracy is the share of wholly right rows."""
        counts = count_matches(task, truth, predicted)
        hits, true, found = (each.sum() for each in counts)
        return {
            self.metric: float(2 * hits / max(true + found, 1)),
            "macro_f1": counts.macro_f1(),
            "precision": float(hits / max(found, 1)),
            "recall": float(hits / max(true, 1)),
            "accuracy": float(1 - task.any_item(truth != predicted).mean()),
        }

    def expected_scores(self, audit: LabelAudit, rows: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        """Score the predictions for some of an audit's rows against what it believes their labels to be."""
        task, items = audit.data.task.select(rows)
        return self.scores(task, audit.suggested[items], predicted)


def _audit_rows(audit: LabelAudit, count: int) -> np.ndarray:
    """Return the audit's row for each of `count` training rows. With annotators, each answer may be a training row."""
    crowd = audit.data.crowd
    if crowd and count == len(crowd.text_of_row):
        return crowd.text_of_row
    return np.arange(len(audit))


def _require_same_labels(rows: TokenizedRows, audit: LabelAudit, items: np.ndarray) -> None:
    """Refuse an audit that was given other labels than the rows have. `items` has its item for each of their cells."""
    agrees = _are_answers(audit, items, rows.labels) if audit.data.crowd else audit.given[items] == rows.labels
    is_compared = (audit.reviewed[items] < 0) & (audit.given[items] >= 0) & (rows.labels >= 0)
    differing = np.flatnonzero(is_compared & ~agrees)
    if len(differing):
        row = rows.for_cells(np.arange(len(rows)))[differing[0]]
        raise InputError(f"Training row {row} has another class id than in the audit. {SAME_ROWS}")


def _are_answers(audit: LabelAudit, items: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Say whether each label is one that an annotator gave its item, or the one that the audit suggests for it."""
    answers = audit.data.annotations
    classes = len(audit.classes)
    # Each pair of an item and a class is numbered, so that the pairs can be compared.
    is_answer = np.isin(items * classes + labels, answers.item * classes + answers.label)
    return is_answer | (labels == audit.suggested[items])
