"""Any number of tags for each text: multi-label classification."""

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.task import RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.kinds.inference import tag_probabilities
from hf_lld.trainers.kinds.kind import LabelKind, Wording
from hf_lld.trainers.kinds.tokenizing import model_texts, tokenized
from hf_lld.trainers.rows.texts import written_classes
from hf_lld.trainers.rows.tokenized import TokenizedRows


class TagKind(LabelKind):
    """Labels and logits have the shape `(rows, tags)`. A cell's class is 1 if the row has the tag, and else 0."""

    task = TagTask
    wording = Wording(
        task="multi-label classification",
        labels="tags",
        outputs="tags",
        metric="micro-F1",
        class_heading="Tag",
        pipeline_arguments="truncation=True, top_k=None",
        reading_note="A tag applies if its score is above 0.5.\n",
    )
    problem_type = "multi_label_classification"
    metric = "micro_f1"
    # Most cells say "no", and a model takes longer to learn more than that.
    rate_factor = 4
    least_steps = 1_000

    def _checked_labels(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Accept a list for each row, and make floats of it."""
        if labels.ndim != 2:
            raise InputError(
                "The model is set up for multi-label classification, and each row has one label. "
                "Give each row a list with 0.0 or 1.0 for every tag."
            )
        return labels if labels.is_floating_point() else labels.float()

    def _count_outputs(self, token_ids: TokenRows, labels: np.ndarray) -> int:
        """Count the tags, which are the cells of one row."""
        return len(labels) // len(token_ids)

    def check_training_labels(self, token_ids: TokenRows, labels: np.ndarray, num_labels: int | None) -> None:
        """Refuse a training set unless each labelled row has a 0 or a 1 for each of the model's outputs."""
        if len(labels):
            _require_zeros_and_ones(labels.reshape(len(token_ids), -1), num_labels)
        super().check_training_labels(token_ids, labels, num_labels)

    def _check_classes(self, labels: np.ndarray, row_of_label: np.ndarray, num_labels: int | None) -> None:
        """Refuse labels that are all 0."""
        if not labels.any():
            raise InputError("No training row has any tag. Check the label column.")

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """Give each tag two logits, for absent and present, whose softmax is the sigmoid of the model's one."""
        return torch.stack([torch.zeros_like(logits), logits], dim=-1)

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the mean binary cross-entropy. The stock `Trainer` does not smooth these labels, so nor does this."""
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[..., 1])

    def for_evaluation(self, labels: torch.Tensor) -> torch.Tensor:
        """Count a row without a label as one without tags, since binary cross-entropy cannot ignore a cell."""
        return labels.clamp(min=0)

    def _labels_to_audit(self, rows: TokenizedRows) -> LabelledTexts:
        """Return the rows' labels with an item for each row and tag."""
        task = TagTask(len(rows), len(rows.names), class_of=written_classes(rows.names, rows.names))
        return LabelledTexts({}, task, rows.names, Annotations.of_one_annotator(rows.labels))

    def with_class_names_of(self, audit: LabelAudit, data: LabelledTexts) -> LabelledTexts:
        """Leave tags that have the audit's names as they are, in whatever order, and else rename them by position."""
        return data if set(audit.classes) == set(data.classes) else super().with_class_names_of(audit, data)

    def _audit_items(self, rows: TokenizedRows, audit: LabelAudit, audit_rows: np.ndarray) -> np.ndarray:
        """Return the audit's item for each cell. Tags are matched by name if the names agree, and else by position."""
        names = rows.names if set(audit.classes) == set(rows.names) else audit.classes
        positions = [audit.classes.index(name) for name in names]
        return (audit.data.task.starts[audit_rows, None] + positions).ravel()

    def dataset(self, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> Dataset:
        """Tokenize the rows, and give each a 0.0 or a 1.0 for every tag."""
        labels = data.labels.reshape(len(data), -1).astype(np.float32)
        return tokenized(tokenizer, *model_texts(data), labels=labels)

    def predicted_cells(self, logits: torch.Tensor) -> torch.Tensor:
        """Return 1 for each tag that is likelier present than absent, and else 0."""
        return (logits > 0).long()

    def predict(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts
    ) -> tuple[list[RowLabel], np.ndarray]:
        """Return each row's tags, and the probability of its least certain decision for or against a tag."""
        present = tag_probabilities(model, tokenizer, *model_texts(data))
        names = [model.config.id2label[tag] for tag in range(present.shape[1])]
        labels = TagTask(*present.shape).names((present > 0.5).ravel().astype(int), names)
        return labels, np.maximum(present, 1 - present).min(axis=1).astype(float)


def _require_zeros_and_ones(table: np.ndarray, num_labels: int | None) -> None:
    """Refuse labels of shape `(rows, tags)` that have the wrong width, or a value other than 0 and 1."""
    if num_labels and table.shape[1] != num_labels:
        raise InputError(
            f"Each row has {table.shape[1]} labels, and the model has {num_labels} outputs. "
            "Give each row a list with 0.0 or 1.0 for every tag, and set num_labels to their count."
        )
    is_labelled = (table != IGNORED).any(axis=1, keepdims=True)
    is_unfit = is_labelled & ~np.isin(table, (0, 1))
    if is_unfit.any():
        raise InputError(
            f"Training row {is_unfit.any(axis=1).argmax()} has the label {table[is_unfit][0]:g}. Multi-label data "
            "has 0 or 1 for every tag, or -100 for all of a row's. For other targets use transformers.Trainer."
        )
