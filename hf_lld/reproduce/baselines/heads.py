"""The P-type and A-type heads over a frozen BERT-like model (section 3.3 of the paper)."""

import json
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.features.cache import cached_features, model_identity
from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import plain_text
from hf_lld.io.hub import explain_load_errors
from hf_lld.reproduce.baselines.supervised import SupervisedBaseline

MAX_TOKENS = 512


class PlainHeadBaseline(SupervisedBaseline):
    """P-type: reads the sentence and the marked passage once, and has an output for each slot."""

    def _vectors(self, questions: Sequence[Question]) -> list[np.ndarray]:
        return first_token_vectors([(question.sentence, question.context) for question in questions], self.model)

    def _output_size(self, train: Sequence[Question]) -> int:
        return max(question.slot_count for question in train)

    def _slot_scores(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        return outputs[:, 0]


class AlteredHeadBaseline(SupervisedBaseline):
    """A-type: reads and scores the passage with the sentence in each slot."""

    def _vectors(self, questions: Sequence[Question]) -> list[np.ndarray]:
        filled = [(question.filled(slot),) for question in questions for slot in range(question.slot_count)]
        vectors = np.concatenate(first_token_vectors(filled, self.model))
        return np.split(vectors, np.cumsum([question.slot_count for question in questions])[:-1])

    def _slot_scores(self, outputs: Tensor, questions: Sequence[Question]) -> Tensor:
        return outputs[..., 0]


def first_token_vectors(inputs: Sequence[tuple[str, ...]], name: str) -> list[np.ndarray]:
    """The `[CLS]` output, of shape `(1, width)`, for each text or pair of texts."""
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"

    @cache
    def loaded() -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
        with explain_load_errors(name):
            return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).to(device).eval()

    @torch.inference_mode()
    def encode(items: list[str]) -> list[np.ndarray]:
        tokenizer, model = loaded()
        limit = min(MAX_TOKENS, model.config.max_position_embeddings)
        batches = (
            tokenizer(*json.loads(item), truncation=True, max_length=limit, return_tensors="pt") for item in items
        )
        return [model(**batch.to(device)).last_hidden_state[:, 0].float().cpu().numpy().copy() for batch in batches]

    with explain_load_errors(name):
        recipe = {"kind": "first token", "model": model_identity(name), "max_tokens": MAX_TOKENS}
    items = [json.dumps([plain_text(text) for text in texts]) for texts in inputs]
    return cached_features(items, encode, recipe=recipe, chunk_size=64)
