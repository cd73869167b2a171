"""The kinds of label, and all that differs between them in `train` and `predict`."""

import logging
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from datasets import Dataset
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
    DataCollatorWithPadding,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lld.classification import models
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.tags import TagTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.task import RowLabel, Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import IGNORED
from hf_lld.wording import counted

logger = logging.getLogger(__name__)


class Kind:
    """One class for each text. Other kinds say where they differ."""

    task: ClassVar[type[Task]] = Task
    model_class: ClassVar[type] = AutoModelForSequenceClassification
    problem_type: ClassVar[str | None] = "single_label_classification"
    collator: ClassVar[Callable[[PreTrainedTokenizerBase], object]] = DataCollatorWithPadding
    # The score that comes first, and that picks the checkpoint by default.
    metric: ClassVar[str] = "accuracy"
    # Most labels of a list say "no", and a model takes longer to learn more than that.
    rate_factor: ClassVar[float] = 1
    least_steps: ClassVar[int] = 0

    def dataset(self, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts) -> Dataset:
        return models.tokenized(tokenizer, *models.model_texts(rows), label=rows.labels)

    def report_cut_rows(self, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts, which: str) -> int:
        """Count the rows whose end the model does not read, and say so. `which` is what to call one of them."""
        count = models.count_cut_rows(tokenizer, *models.model_texts(rows))
        if count:
            logger.warning(
                f"The model reads {tokenizer.model_max_length:,} tokens of a text, and so misses the end of "
                f"{count:,} of {counted(len(rows), which)}."
            )
        return count

    def chosen(self, logits: torch.Tensor) -> torch.Tensor:
        """What an evaluation keeps of a batch."""
        return logits.argmax(dim=-1)

    def item_classes(self, chosen: np.ndarray, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts) -> np.ndarray:
        """From all that an evaluation of these rows kept."""
        return chosen.ravel()

    def predict(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts
    ) -> tuple[list[RowLabel], np.ndarray]:
        """Each row's label, and the probability of its least certain part."""
        classes, confidences = models.classify(model, tokenizer, *models.model_texts(rows))
        return [model.config.id2label[position] for position in classes.tolist()], confidences


class TagKind(Kind):
    task = TagTask
    problem_type = "multi_label_classification"
    metric = "micro_f1"
    rate_factor = 4
    least_steps = 1_000

    def dataset(self, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts) -> Dataset:
        labels = rows.labels.reshape(len(rows), -1).astype(np.float32)
        return models.tokenized(tokenizer, *models.model_texts(rows), labels=labels)

    def chosen(self, logits: torch.Tensor) -> torch.Tensor:
        return (logits > 0).long()

    def predict(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts
    ) -> tuple[list[RowLabel], np.ndarray]:
        present = models.tag_probabilities(model, tokenizer, *models.model_texts(rows))
        names = [model.config.id2label[tag] for tag in range(present.shape[1])]
        labels = TagTask(*present.shape).names((present > 0.5).ravel().astype(int), names)
        return labels, np.maximum(present, 1 - present).min(axis=1).astype(float)


class WordKind(Kind):
    task = WordTask
    model_class = AutoModelForTokenClassification
    problem_type = None
    collator = DataCollatorForTokenClassification
    metric = "entity_f1"
    rate_factor = 2
    least_steps = 400

    def dataset(self, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts) -> Dataset:
        """Every subword has a tag, so that the stock pipeline may group them in any of its ways."""
        task = rows.task
        assert isinstance(task, WordTask)
        inputs, word_of, cut_rows = models.encoded_words(tokenizer, task.words)
        if cut_rows:
            logger.warning(
                f"Training skips the end of {counted(cut_rows, 'row')} of over {tokenizer.model_max_length} tokens. "
                "Split them into sentences, or raise --max-length."
            )
        labels = []
        for start, words in zip(task.starts, word_of, strict=False):
            tags = np.append(rows.labels[start : start + words.max(initial=-1) + 1], IGNORED)[words]
            labels.append(tags + (iob.is_begin(tags) & (words == np.append(-1, words[:-1]))))
        return Dataset.from_dict({**inputs, "length": list(map(len, labels)), "tokens": task.words, "labels": labels})

    def report_cut_rows(self, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts, which: str) -> int:
        # Prediction reads a long row in windows, and `dataset` reports what training skips.
        return 0

    def item_classes(self, chosen: np.ndarray, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts) -> np.ndarray:
        task = rows.task
        assert isinstance(task, WordTask)
        tags = np.zeros(task.items, dtype=np.int64)
        _, word_ids, _ = models.encoded_words(tokenizer, task.words)
        for start, own, word_of in zip(task.starts, chosen, word_ids, strict=False):
            words, tokens = models.first_tokens(word_of)
            tags[start + words] = own[tokens]
        return iob.as_iob2(tags, task.is_first)

    def predict(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, rows: LabelledTexts
    ) -> tuple[list[RowLabel], np.ndarray]:
        assert isinstance(rows.task, WordTask)
        return models.tag_words(model, tokenizer, rows.task)


KINDS = {kind.task: kind for kind in (Kind(), TagKind(), WordKind())}


def kind_of(data: LabelledTexts) -> Kind:
    return KINDS[type(data.task)]


def kind_of_model(config: PretrainedConfig) -> Kind:
    """Of a trained model."""
    if any(name.endswith("ForTokenClassification") for name in config.architectures or ()):
        return KINDS[WordTask]
    return KINDS[TagTask if config.problem_type == TagKind.problem_type else Task]
