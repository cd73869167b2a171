"""One class for each text."""

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import Batch
from hf_lld.trainers.kinds.inference import class_probabilities
from hf_lld.trainers.kinds.kind import LabelKind, Predictions, Wording
from hf_lld.trainers.kinds.scores import Counts, count_matches, expected_matches
from hf_lld.trainers.kinds.tokenizing import model_texts, tokenized
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.trainers.targets import AuditTargets


class ClassKind(LabelKind):
    """A batch has a class id for each row, and the model gives logits of shape `(rows, classes)`."""

    task = Task
    wording = Wording(
        task="one class for each text", labels="classes", outputs="classes", metric="accuracy", class_heading="Class"
    )
    has_one_class = True
    problem_type = "single_label_classification"
    metric = "accuracy"

    def _checked_labels(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Accept one integer a row, alone or in a list of its own."""
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.ndim != 1:
            raise InputError(
                f"Each row has {labels[0].numel()} labels, and the model is set up for one. For tags, load it with "
                "problem_type='multi_label_classification'; for entities, with AutoModelForTokenClassification."
            )
        if labels.is_floating_point():
            raise InputError(
                "The labels are floats, and regression is not supported. "
                "Cast class ids to integers, or use transformers.Trainer."
            )
        return labels.long()

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the mean cross-entropy against a probability for each class."""
        return torch.nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing)

    def lacks_a_class(self, rows: TokenizedRows, targets: AuditTargets) -> bool:
        """Say whether some class is neither the given nor the corrected label of any row."""
        is_labelled = rows.labels >= 0
        used = np.union1d(rows.labels[is_labelled], targets.corrected[is_labelled])
        return len(used) < len(rows.names)

    def _labels_to_audit(self, rows: TokenizedRows) -> LabelledTexts:
        """Return the rows' class ids, with a class for each of the model's outputs."""
        return LabelledTexts.of(None, rows.labels, rows.names)

    def corrected_classes(self, audit: LabelAudit) -> np.ndarray:
        """Return each row's likeliest class."""
        return audit.probabilities.argmax(axis=-1)

    def dataset(self, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> Dataset:
        """Tokenize the rows, and give each its class id."""
        return tokenized(tokenizer, *model_texts(data), label=data.labels)

    def validation_strata(self, data: LabelledTexts, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Group the rows by class. Any may be held out, since the share of a rare class rounds down to no row."""
        return data.labels, np.zeros(len(data), dtype=bool)

    def predict(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> Predictions:
        """Predict the name of each row's likeliest class."""
        probabilities = class_probabilities(model, tokenizer, *model_texts(data))
        labels = [model.config.id2label[position] for position in probabilities.argmax(axis=1).tolist()]
        return Predictions(labels, probabilities.max(axis=1).astype(float), probabilities)

    def scores(self, task: Task, truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        """Return the accuracy and the macro-F1 of a predicted class for each row."""
        return _class_scores(count_matches(task, truth, predicted), len(predicted))

    def expected_scores(self, audit: LabelAudit, rows: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        """Score the predictions for some of an audit's rows, counting each as right by its probability of being so."""
        return _class_scores(expected_matches(audit.probabilities[rows], predicted), len(predicted))


def _class_scores(counts: Counts, rows: int) -> dict[str, float]:
    """Work out the accuracy and the macro-F1 from the counts over so many `rows`."""
    return {"accuracy": float(counts.hits.sum() / rows), "macro_f1": counts.macro_f1()}
