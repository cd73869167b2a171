"""From questions to the network's inputs. The frozen models live here, so that a checkpoint need not hold them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypedDict

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from hf_lld.features.cache import cached_features, model_identity
from hf_lld.features.encoder import TextEncoder
from hf_lld.insertion.configuration_insertgnn import FORMAT_VERSION, InsertGNNConfig
from hf_lld.insertion.evidence import EVIDENCE_SIZE, summarise
from hf_lld.insertion.language_model import SlotReader
from hf_lld.insertion.questions import Question, question_from_record
from hf_lld.insertion.sentences import plain_text
from hf_lld.io.hub import explain_load_errors

# A question takes about a second on a CPU, so this bounds what an interruption can lose.
QUESTIONS_PER_SAVE = 8


class Features(TypedDict, total=False):
    """One question's inputs to the network. Its `forward` gives their shapes."""

    part_embeddings: np.ndarray
    sentence_embedding: np.ndarray
    evidence: np.ndarray
    states: np.ndarray
    labels: int


class InsertionProcessor:
    """Makes the features of an [`InsertGNNForSentenceInsertion`] with the frozen models that its config names.

    Args:
        config: The model's configuration.
        device: Where the frozen models run. By default, on the accelerator if there is one.
        cache: Whether to keep features on disk. They are then computed once, survive an interruption, and are shared
            out among the processes of a launch, which must all pass the same questions.

    Example:

    ```python
    >>> processor = InsertionProcessor(model.config)
    >>> rows = processor([{"context": "[A] Ice melts. [B]", "sentence": "It turns to water.", "answer": "B"}])
    >>> Trainer(model, train_dataset=rows, data_collator=processor.collate).train()
    ```
    """

    def __init__(self, config: InsertGNNConfig, device: torch.device | str | None = None, cache: bool = True) -> None:
        self.config = config
        self.device = device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self.cache = cache
        self._encode = TextEncoder(config.encoder, str(self.device), stable=True)

    def __call__(self, questions: Iterable[Question | Mapping[str, object]]) -> list[Features]:
        """A dictionary of arrays for each question, with `labels` if it has an answer."""
        parsed = [question_from_record(item, name=f"Question {n}") for n, item in enumerate(questions, start=1)]
        if not parsed:
            return []
        rows: list[Features] = [
            {"part_embeddings": vectors[:-1], "sentence_embedding": vectors[-1]} for vectors in self.embed(parsed)
        ]
        if self.config.language_model is not None:
            for row, summary in zip(rows, self.read(parsed), strict=True):
                row["evidence"], row["states"] = np.hsplit(summary, [EVIDENCE_SIZE])
        for row, question in zip(rows, parsed, strict=True):
            if question.answer is not None:
                row["labels"] = question.answer
        return rows

    @staticmethod
    def collate(rows: Sequence[Features]) -> dict[str, torch.Tensor]:
        """Pad questions with any numbers of slots into one batch."""
        names = ("part_embeddings", "sentence_embedding", "evidence", "states")
        columns = {name: [_as_tensor(row.get(name)) for row in rows] for name in names if name in rows[0]}
        batch = {name: pad_sequence(column, batch_first=True) for name, column in columns.items()}
        slot_counts = torch.tensor([len(parts) - 1 for parts in columns["part_embeddings"]])
        batch["slot_mask"] = torch.arange(int(slot_counts.max())) < slot_counts[:, None]
        if all("labels" in row for row in rows):
            batch["labels"] = torch.tensor([int(row["labels"]) for row in rows])
        return batch

    def embed(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """For each question, a vector for each part, zero if it is empty, and then one for the sentence."""
        texts = [_plain_texts(question) for question in questions]
        distinct = list(dict.fromkeys(text for group in texts for text in group if text))
        vectors = self._encode.cached(distinct) if self.cache else self._encode(distinct)
        vector_of = {"": np.zeros_like(vectors[0]), **dict(zip(distinct, vectors, strict=True))}
        return [np.stack([vector_of[text] for text in group]).astype(np.float32) for group in texts]

    def read(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """For each question, the language model's evidence and hidden state at each slot."""
        items = [json.dumps(_plain_texts(question)) for question in questions]
        if not self.cache:
            return self._read_items(items)
        name = str(self.config.language_model)
        with explain_load_errors(name):
            recipe = {"kind": "slot evidence", "version": FORMAT_VERSION, "model": model_identity(name)}
        return cached_features(
            items,
            self._read_items,
            recipe={**recipe, "lookahead": self.config.lookahead},
            chunk_size=QUESTIONS_PER_SAVE,
            description="Reading questions",
        )

    def _read_items(self, items: list[str]) -> list[np.ndarray]:
        summaries = []
        for *parts, sentence in map(json.loads, items):
            readings = self.reader.read(Question(tuple(parts), sentence))
            summaries.append(summarise(readings, opens_passage=not parts[0], closes_passage=not parts[-1]))
        return summaries

    @cached_property
    def reader(self) -> SlotReader:
        return SlotReader.from_pretrained(str(self.config.language_model), self.config.lookahead, self.device)


def _plain_texts(question: Question) -> list[str]:
    return [plain_text(text) for text in (*question.parts, question.sentence)]


def _as_tensor(values: object) -> torch.Tensor:
    return values.float() if isinstance(values, torch.Tensor) else torch.tensor(values, dtype=torch.float32)
