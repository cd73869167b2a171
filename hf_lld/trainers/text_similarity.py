"""The source of text similarity that a config asks for, as a function of a batch's token ids."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hf_lld.errors import InputError
from hf_lld.features.encoder import embed_texts
from hf_lld.guidance.similarity import TextSimilarity, cosine_matrix
from hf_lld.textcnn.word_vectors import load_word_vectors
from hf_lld.trainers.lld_config import LLDConfig
from hf_lld.trainers.training_rows import decode

Similarity = Callable[[Sequence[np.ndarray]], np.ndarray]


def fit_similarity(token_ids: list[np.ndarray], labels: np.ndarray, config: LLDConfig, tokenizer: Any) -> Similarity:
    """Fit on labelled training rows. `tokenizer` may be `None` for the paper's own similarity."""
    if tokenizer is None and (config.guidance_encoder or config.guidance_word_vectors):
        raise InputError("Similarity from an encoder or word vectors needs the words. Pass processing_class=tokenizer.")
    if config.guidance_encoder:
        return _encoder_similarity(token_ids, config.guidance_encoder, tokenizer)

    special_ids = [] if tokenizer is None else tokenizer.all_special_ids
    # The last entry stands for every larger id.
    is_word = np.ones(max(special_ids, default=0) + 2, dtype=bool)
    is_word[special_ids] = False

    def words_of(rows: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [row[is_word.take(row, mode="clip")] for row in rows]

    source = config.guidance_word_vectors
    similarity = TextSimilarity(
        words_of(token_ids),
        labels,
        window=config.guidance_window,
        smoothing=config.guidance_smoothing,
        zipf_filter=config.guidance_zipf_filter,
        negative_weights=config.guidance_negative_weights,
        word_vectors=_vectors_by_token_id(source, np.unique(np.concatenate(token_ids)), tokenizer) if source else None,
    )
    return lambda rows: similarity(words_of(rows))


def _vectors_by_token_id(source: str, used_ids: np.ndarray, tokenizer: Any) -> np.ndarray:
    words = [word.strip() for word in tokenizer.batch_decode(used_ids[:, None].tolist())]
    vectors, found = load_word_vectors(source, words)
    table = np.zeros((used_ids.max() + 1, vectors.shape[1]), dtype=np.float32)
    table[used_ids[found]] = vectors[found]
    return table


def _encoder_similarity(token_ids: list[np.ndarray], encoder: str, tokenizer: Any) -> Similarity:
    vector_of: dict[bytes, np.ndarray] = {}

    def encode_new(rows: Sequence[np.ndarray]) -> None:
        if new := [row for row in rows if row.tobytes() not in vector_of]:
            vectors = embed_texts(decode(new, tokenizer), encoder)
            vector_of.update(zip((row.tobytes() for row in new), vectors, strict=True))

    def similarity(rows: Sequence[np.ndarray]) -> np.ndarray:
        encode_new(rows)
        return cosine_matrix(np.stack([vector_of[row.tobytes()] for row in rows]))

    encode_new(token_ids)
    return similarity
