"""Sentence vectors from a frozen sentence-transformers model."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from hf_lld.data.feature_cache import cached_features, model_identity
from hf_lld.hub import explain_load_errors

# E5 models were trained with this prefix on every text, and most of their repositories do not declare it.
E5_NAME = re.compile(r"(^|[/-])e5-(small|base|large)")
E5_PREFIX = "query: "


def embed_texts(texts: Sequence[str], encoder: str, *, across_processes: bool = True) -> np.ndarray:
    """Encode texts through the feature cache.

    Args:
        texts: One or more texts.
        encoder: A Hub id or a folder that sentence-transformers can load.
        across_processes: Under a launcher, split the work. Every process must then pass the same texts.

    Returns:
        A float32 array of shape `(len(texts), width)`.
    """
    prefix = E5_PREFIX if E5_NAME.search(encoder) else ""

    @cache
    def model() -> Any:
        from sentence_transformers import SentenceTransformer

        with explain_load_errors(encoder):
            return SentenceTransformer(encoder)

    def encode(chunk: list[str]) -> list[np.ndarray]:
        vectors = model().encode([prefix + text for text in chunk], batch_size=32, show_progress_bar=False)
        return list(vectors.astype(np.float32)[:, None])

    with explain_load_errors(encoder):
        recipe = {"kind": "sentence vectors", "model": model_identity(encoder), "prefix": prefix}
    return np.concatenate(cached_features(texts, encode, recipe=recipe, across_processes=across_processes))
