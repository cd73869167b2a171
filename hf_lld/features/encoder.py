"""Sentence vectors from a frozen sentence-transformers model."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hf_lld.features.cache import cached_features, model_identity
from hf_lld.io.hub import explain_load_errors

# E5 models were trained with this prefix on every text, and most of their repositories do not declare it.
E5_NAME = re.compile(r"(^|[/-])e5-(small|base|large)")
E5_PREFIX = "query: "


def embed_texts(texts: Sequence[str], encoder: str) -> np.ndarray:
    """Encode one or more texts through the feature cache, as a float32 array of shape `(len(texts), width)`.

    `encoder` is a Hub id or a folder that sentence-transformers can load.
    """
    encode = TextEncoder(encoder)
    with explain_load_errors(encoder):
        recipe = {"kind": "sentence vectors", "model": model_identity(encoder), "prefix": encode.prefix}
    return np.concatenate(cached_features(texts, lambda chunk: list(encode(chunk)[:, None]), recipe=recipe))


class TextEncoder:
    """Encodes texts without the cache. The model is loaded on first use."""

    def __init__(self, name: str, device: str | None = None, batch_size: int = 32) -> None:
        self.name, self.device, self.batch_size = name, device, batch_size
        self.prefix = E5_PREFIX if E5_NAME.search(name) else ""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        prefixed = [self.prefix + text for text in texts]
        return self._model.encode(prefixed, batch_size=self.batch_size, show_progress_bar=False).astype(np.float32)

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        with explain_load_errors(self.name):
            return SentenceTransformer(self.name, device=self.device)
