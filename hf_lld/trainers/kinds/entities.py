"""An IOB tag for each word: token classification."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from datasets import Dataset
from transformers import (
    MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING,
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.task import RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.patched_trainer import IGNORED, Batch
from hf_lld.trainers.batches import TokenRows, token_mask
from hf_lld.trainers.kinds.inference import tag_words
from hf_lld.trainers.kinds.kind import AuditInput, LabelKind, Wording
from hf_lld.trainers.kinds.token_targets import token_targets
from hf_lld.trainers.kinds.tokenizing import encoded_words, first_tokens
from hf_lld.trainers.rows.columns import with_marked_reviews
from hf_lld.trainers.rows.reading import Collator
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.trainers.rows.words import as_inside
from hf_lld.trainers.targets import AuditTargets
from hf_lld.wording import counted

logger = logging.getLogger(__name__)


class EntityKind(LabelKind):
    """Labels have the shape `(rows, length)`, with a class id for each token, and logits `(rows, length, classes)`."""

    task = WordTask
    wording = Wording(
        task="token classification",
        labels="entities",
        outputs="tags",
        metric="entity F1",
        class_heading="Type",
        count_heading="Entities",
        pipeline="token-classification",
        pipeline_arguments='aggregation_strategy="first"',
    )
    model_class = AutoModelForTokenClassification
    metric = "entity_f1"
    # Most words are outside any entity, and a model takes longer to learn more than that.
    rate_factor = 2
    least_steps = 400

    def _checked_labels(self, labels: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Accept an integer for each token."""
        shape = tuple(np.shape(batch["input_ids"])) if "input_ids" in batch else labels.shape
        if labels.shape != shape or labels.is_floating_point():
            raise InputError(
                f"A batch has input_ids of shape {shape} and labels of shape {tuple(labels.shape)} ({labels.dtype}). "
                "Give each token a class id, or -100, and pad with DataCollatorForTokenClassification."
            )
        return labels.long()

    def is_unpadded(self, batch: Batch, labels: torch.Tensor, pad_token_id: int | None) -> np.ndarray:
        """Return a mask of the labels whose token is not padding."""
        return token_mask(batch, pad_token_id)

    def starts(self, token_ids: TokenRows, labels: np.ndarray) -> np.ndarray:
        """Return the position of each row's first token among the tokens of all rows, and then their number."""
        return np.cumsum([0, *map(len, token_ids)])

    def loss(self, logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
        """Return the mean cross-entropy over the labelled tokens. The targets of the others are all zeros."""
        logits = logits.flatten(end_dim=-2)
        targets = targets.flatten(end_dim=-2)
        losses = torch.nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="none")
        is_labelled = targets.any(dim=-1)
        # Indexing by the mask would wait for the device.
        return losses.where(is_labelled, 0).sum() / is_labelled.count_nonzero()

    def labelled_outputs(self, labels: torch.Tensor) -> torch.Tensor:
        """Return a mask of the tokens that have a label."""
        return labels != IGNORED

    def audit_input(self, rows: TokenizedRows, reviewed: Reviewed | None) -> AuditInput:
        """Make the rows ready to audit as sentences of words, with their reviews."""
        has_texts = rows.tokenizer is not None
        decoder = rows.sentences.decoder
        # Reviews name whole sentences, which must be compared with rows that may be decoded or cut short.
        recode = decoder.recoded if decoder is not None and has_texts else str
        data = with_marked_reviews(self._labels_to_audit(rows), rows)
        return AuditInput(with_reviews(data, reviewed, accept_ids=True, recode=recode), has_texts)

    def _labels_to_audit(self, rows: TokenizedRows) -> LabelledTexts:
        """Return the rows' words, with an IOB2 tag for each."""
        sentences = rows.sentences
        columns = {"tokens": [" ".join(words) for words in sentences.task.words]}
        annotations = Annotations.of_one_annotator(sentences.iob2_tags)
        return LabelledTexts(columns, sentences.task, sentences.model_tags.classes, annotations)

    def with_class_names_of(self, audit: LabelAudit, data: LabelledTexts) -> LabelledTexts:
        """Leave the classes as they are, since tags are matched by their names and not by their positions."""
        return data

    def targets(self, rows: TokenizedRows, audit: LabelAudit) -> AuditTargets:
        """Return what an audit of the rows' words says of each token."""
        return token_targets(rows, audit)

    def items_of_cells(self, rows: TokenizedRows, cells: np.ndarray) -> np.ndarray:
        """Give each word the tag of its first labelled token among `cells`, in IOB2. One without any gets `O`."""
        sentences = rows.sentences
        words, tokens = first_tokens(np.where(rows.labels >= 0, sentences.word_of, -1))
        tags = np.zeros(sentences.task.items, dtype=np.int64)
        tags[words] = sentences.model_tags.class_of[cells[tokens]]
        return iob.as_iob2(tags, sentences.task.is_first)

    def fits_model(self, config: PretrainedConfig) -> bool:
        """Say whether transformers has a head that classifies tokens for this architecture."""
        return type(config) in MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING

    def collator(self, tokenizer: PreTrainedTokenizerBase) -> Collator:
        """Return a collator that pads the labels too."""
        return DataCollatorForTokenClassification(tokenizer)

    def dataset(self, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> Dataset:
        """Tokenize the rows, and tag every subword, so that the stock pipeline may group them in any of its ways."""
        task = _word_task(data)
        encoded = encoded_words(tokenizer, task.words)
        if encoded.cut_rows:
            logger.warning(
                f"Training skips the end of {counted(encoded.cut_rows, 'row')} of over {tokenizer.model_max_length} "
                "tokens. Split them into sentences, or raise --max-length."
            )
        labels = [
            _subword_tags(data.labels[task.starts[row] :], word_of) for row, word_of in enumerate(encoded.word_of)
        ]
        lengths = [len(row) for row in labels]
        return Dataset.from_dict({**encoded.inputs, "length": lengths, "tokens": task.words, "labels": labels})

    def report_cut_rows(self, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts, noun: str) -> None:
        """Say nothing. Prediction reads a long row in windows, and `dataset` reports what training skips."""

    def predicted_items(self, cells: np.ndarray, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts) -> np.ndarray:
        """Give each word the tag that was predicted for its first token, in IOB2. One without tokens gets `O`."""
        task = _word_task(data)
        tags = np.zeros(task.items, dtype=np.int64)
        for row, word_of in enumerate(encoded_words(tokenizer, task.words).word_of):
            words, tokens = first_tokens(word_of)
            tags[task.starts[row] + words] = cells[row][tokens]
        return iob.as_iob2(tags, task.is_first)

    def predict(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, data: LabelledTexts
    ) -> tuple[list[RowLabel], np.ndarray]:
        """Return each row's tags, and the probability of the least certain one."""
        return tag_words(model, tokenizer, _word_task(data))

    def prediction_columns(
        self, data: LabelledTexts, labels: list[RowLabel], confidences: np.ndarray
    ) -> dict[str, Sequence[object]]:
        """Return the usual columns. If the input has whole texts, add their words, and the entities as spans."""
        columns = super().prediction_columns(data, labels, confidences)
        task = _word_task(data)
        if not task.spans:
            return columns
        # The example asks for each span as a list of its start, its end and its type.
        spans = [text.entries(tags or [], [0, 0, ""]) for text, tags in zip(task.spans, labels, strict=True)]
        return {"tokens": task.words, **columns, "predicted_spans": spans}


def _word_task(data: LabelledTexts) -> WordTask:
    """Return the task of rows that are known to have words."""
    assert isinstance(data.task, WordTask)
    return data.task


def _subword_tags(word_tags: np.ndarray, word_of: np.ndarray) -> np.ndarray:
    """Give each token its word's tag, or `IGNORED` if it has no word. Only a word's first token keeps a `B-`."""
    tags = np.full(len(word_of), IGNORED)
    tags[word_of >= 0] = word_tags[word_of[word_of >= 0]]
    continues_word = word_of == np.append(-1, word_of[:-1])
    return np.where(continues_word, as_inside(tags), tags)
