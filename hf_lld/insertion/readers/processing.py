"""From questions to the network's inputs. The frozen models live here, so that a checkpoint need not hold them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypedDict

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from hf_lld.distributed import divided, process_device
from hf_lld.features.cache import cached_features, model_identity
from hf_lld.features.encoder import TextEncoder
from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.readers.language_model import SlotReader
from hf_lld.insertion.readers.order_model import OrderReader
from hf_lld.insertion.readers.slot_features import slot_flags, summarise, top_slots
from hf_lld.insertion.text.questions import Question, question_from_record
from hf_lld.insertion.text.sentences import plain_text
from hf_lld.io.hub import explain_load_errors
from hf_lld.precision import product_dtype

# Questions read at once. A CPU takes about a second for each, so this bounds what an interruption can lose.
CPU_QUESTIONS_AT_ONCE = 8
GPU_QUESTIONS_AT_ONCE = 256


class Features(TypedDict, total=False):
    """One question's inputs to the network. Its `forward` gives their shapes."""

    part_embeddings: np.ndarray
    sentence_embedding: np.ndarray
    evidence: np.ndarray
    states: np.ndarray
    order_states: np.ndarray
    labels: int


class InsertionProcessor:
    """Makes the features of an [`InsertGNNForSentenceInsertion`] with the frozen models that its config names.

    Args:
        config: The model's configuration.
        device: Where the frozen models run. By default, on this process's accelerator if there is one.
        cache: Whether to keep features on disk, so that they are computed once and survive an interruption.
        dtype: The precision of the language models' matrix products. By default float16 on CUDA, bfloat16 on a CPU
            that has instructions for it, and else float32.

    Example:

    ```python
    >>> processor = InsertionProcessor(model.config)
    >>> rows = processor([{"context": "[A] Ice melts. [B]", "sentence": "It turns to water.", "answer": "B"}])
    >>> Trainer(model, train_dataset=rows, data_collator=processor.collate).train()
    ```
    """

    def __init__(
        self,
        config: InsertGNNConfig,
        device: torch.device | str | None = None,
        cache: bool = True,
        dtype: torch.dtype | None = None,
    ) -> None:
        self.config, self.cache = config, cache
        self.device = torch.device(device or process_device())
        self.dtype = dtype or product_dtype(self.device, fits_float16=True)
        self._has_own_dtype = dtype is not None
        self.questions_at_once = CPU_QUESTIONS_AT_ONCE if self.device.type == "cpu" else GPU_QUESTIONS_AT_ONCE
        self._encode = TextEncoder(config.encoder, str(self.device), stable=True)
        # A long document comes once for each of its sentences, and encoding it takes longer than reading a shortlist.
        self._last_vectors: dict[str, np.ndarray] = {}

    def __call__(self, questions: Iterable[Question | Mapping[str, object]]) -> list[Features]:
        """Return a dictionary of arrays for each question, with `labels` if it has an answer.

        Raises:
            InputError: If a question is broken, or a frozen model cannot be loaded.
        """
        parsed = [question_from_record(item, name=f"Question {n}") for n, item in enumerate(questions, start=1)]
        return self.features(parsed, self.embed(parsed)) if parsed else []

    @staticmethod
    def collate(rows: Sequence[Features]) -> dict[str, torch.Tensor]:
        """Return one padded batch of questions, which may have any numbers of slots."""
        names = ("part_embeddings", "sentence_embedding", "evidence", "states", "order_states")
        columns = {name: [torch.as_tensor(row.get(name)).float() for row in rows] for name in names if name in rows[0]}
        batch = {name: pad_sequence(column, batch_first=True) for name, column in columns.items()}
        slot_counts = torch.tensor([len(parts) - 1 for parts in columns["part_embeddings"]])
        batch["slot_mask"] = torch.arange(int(slot_counts.max())) < slot_counts[:, None]
        if all("labels" in row for row in rows):
            batch["labels"] = torch.tensor([int(row["labels"]) for row in rows])
        return batch

    def embed(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """Return, for each question, a vector for each part, zero if it is empty, and then one for the sentence."""
        texts = [[plain_text(text) for text in (*question.parts, question.sentence)] for question in questions]
        distinct = list(dict.fromkeys(text for group in texts for text in group if text))
        new = [text for text in distinct if text not in self._last_vectors]
        known = {**self._last_vectors, **dict(zip(new, self._vectors(new), strict=True))}
        self._last_vectors = {text: known[text] for text in distinct}
        vector_of = {"": np.zeros_like(known[distinct[0]]), **self._last_vectors}
        return [np.stack([vector_of[text] for text in group]).astype(np.float32) for group in texts]

    def features(self, questions: Sequence[Question], vectors: Sequence[np.ndarray]) -> list[Features]:
        """Return the features of questions that are already embedded. A slot that is not read gets the others' mean."""
        rows: list[Features] = [{"part_embeddings": some[:-1], "sentence_embedding": some[-1]} for some in vectors]
        if self.config.language_model is not None:
            for row, question, summary in zip(rows, questions, self.read(questions), strict=True):
                whole = np.zeros((question.slot_count, summary.shape[1]), dtype=np.float32)
                whole[:, : self.config.evidence_size] = summary[:, : self.config.evidence_size].mean(axis=0)
                whole[list(question.slots_to_read)] = summary
                ends = [self.config.evidence_size, summary.shape[1] - self.config.order_size]
                row["evidence"], row["states"], order_states = np.hsplit(whole, ends)
                if self.config.order_model is not None:
                    row["order_states"] = order_states
        for row, question in zip(rows, questions, strict=True):
            if question.answer is not None:
                row["labels"] = question.answer
        return rows

    def read(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """Return for each question a row for each slot that is read: evidence, hidden state and order state."""
        if self.config.format_version == 1:  # It sees no paragraph breaks.
            questions = [replace(question, parts=tuple(map(plain_text, question.parts))) for question in questions]
        if not self.cache:
            return divided(questions, self._read_in_parts)
        keys = list(map(self._cache_key, questions))
        by_key = dict(zip(keys, questions, strict=True))

        def compute(missing: list[str]) -> list[np.ndarray]:
            return self._read([by_key[key] for key in missing])

        return cached_features(
            keys,
            compute,
            recipe=self._recipe(self.dtype),
            substitutes=self._finer_recipes(),
            chunk_size=self.questions_at_once,
            description="Reading questions",
        )

    @cached_property
    def reader(self) -> SlotReader:
        return SlotReader.from_config(self.config, self.device, self.dtype)

    @cached_property
    def order_reader(self) -> OrderReader:
        return OrderReader(self.config, self.device, self.dtype)

    def _cache_key(self, question: Question) -> str:
        """All of a question that its reading depends on."""
        texts = [*map("\n\n".join, question.paragraphs), plain_text(question.sentence)]
        return json.dumps(texts if self.config.format_version == 1 else [*texts, question.shortlist])

    def _recipe(self, dtype: torch.dtype) -> dict[str, object]:
        config = self.config
        recipe = {"kind": "slot evidence", "version": config.format_version, "lookahead": config.lookahead}
        recipe["model"] = _identity(str(config.language_model))
        if config.order_model is not None:
            recipe["order"] = [_identity(config.order_model), config.order_slots, config.order_margin]
        return recipe if dtype == torch.float32 else {**recipe, "precision": str(dtype)}

    def _finer_recipes(self) -> list[dict[str, object]]:
        """List the recipes of stored readings that are rounded less than ours, and so need not be read again."""
        if self._has_own_dtype or self.dtype == torch.float32:
            return []
        exact = self._recipe(torch.float32)
        # Earlier releases rounded only the order model.
        return [exact, {**exact, "order precision": str(torch.bfloat16)}]

    def _vectors(self, texts: list[str]) -> list[np.ndarray]:
        if not texts:
            return []
        return list(self._encode.cached(texts)) if self.cache else divided(texts, self._encoded)

    def _encoded(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Return a vector for each text, without the cache."""
        return list(self._encode(texts))

    def _read_in_parts(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """Read any number of questions without the cache, as many at once as suit the device."""
        size = self.questions_at_once
        return [
            rows for start in range(0, len(questions), size) for rows in self._read(questions[start : start + size])
        ]

    def _read(self, questions: Sequence[Question]) -> list[np.ndarray]:
        summaries = [
            summarise(readings, slot_flags(question, self.config.format_version))
            for question, readings in zip(questions, self.reader.read(questions), strict=True)
        ]
        order_states = self._order_states(questions, [evidence for evidence, _ in summaries])
        return [np.hstack([*summary, states]) for summary, states in zip(summaries, order_states, strict=True)]

    def _order_states(self, questions: Sequence[Question], evidence: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Zeros, except at slots that are in close contest, or at a question's only one."""
        config = self.config
        states = [np.zeros((len(rows), config.order_size), dtype=np.float32) for rows in evidence]
        if config.order_model is not None:
            chosen = [top_slots(rows, config.order_slots, config.order_margin) for rows in evidence]
            places = [(n, row) for n, rows in enumerate(chosen) for row in rows if len(rows) > 1 or len(states[n]) == 1]
            found = self.order_reader.read([(questions[n], questions[n].slots_to_read[row]) for n, row in places])
            for (number, row), state in zip(places, found, strict=True):
                states[number][row] = state
        return states


def _identity(name: str) -> str:
    with explain_load_errors(name):
        return model_identity(name)
