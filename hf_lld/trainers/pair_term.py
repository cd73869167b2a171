"""The LLD pair term, as a part that any trainer can hold."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from accelerate.utils import gather, gather_object
from transformers import PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.features.encoder import TextEncoder
from hf_lld.guidance.similarity import TextSimilarity, cosine_matrix
from hf_lld.textcnn.word_vectors import load_word_vectors
from hf_lld.trainers.batches import TokenRows, decode, to_device
from hf_lld.trainers.lld_config import LLDConfig, pair_loss_for

Similarity = Callable[[TokenRows], np.ndarray]


class PairTerm:
    """Fitted on the training rows that have a label. `tokenizer` may be `None` for the paper's own similarity."""

    def __init__(
        self, token_ids: TokenRows, labels: np.ndarray, config: LLDConfig, tokenizer: PreTrainedTokenizerBase | None
    ) -> None:
        if tokenizer is None and (config.guidance_encoder or config.guidance_word_vectors):
            raise InputError(
                "Similarity from an encoder or word vectors needs the words. Pass processing_class=tokenizer."
            )
        token_ids = [token_ids[row] for row in np.flatnonzero(labels >= 0)]
        self.config, self.loss = config, pair_loss_for(config)
        if config.guidance_encoder:
            encoder = TextEncoder(config.guidance_encoder, str(config.device), stable=True)
            self.similarity = _encoder_similarity(token_ids, encoder, tokenizer)
        else:
            self.similarity = _word_similarity(token_ids, labels[labels >= 0], config, tokenizer)

    def __call__(self, token_ids: TokenRows, logits: torch.Tensor) -> torch.Tensor:
        """The weighted loss over the rows of all processes, which must all call this at every step."""
        parts = gather_object([token_ids])
        if not any(parts):
            return logits.float().sum()
        joint = _joint_logits(logits.float(), [len(part) for part in parts], self.config.process_index)
        similarity = torch.from_numpy(self.similarity([row for part in parts for row in part]))
        return self.config.guidance_weight * self.loss(joint, to_device(similarity, joint.device))


def _joint_logits(local: torch.Tensor, sizes: Sequence[int], rank: int) -> torch.Tensor:
    if len(sizes) == 1:
        return local
    padded = torch.nn.functional.pad(local.detach(), (0, 0, 0, max(sizes) - len(local)))
    parts = [part[:size] for part, size in zip(gather(padded).chunk(len(sizes)), sizes, strict=True)]
    # Gathering passes no gradient. Each process passes that of its own rows, scaled up because they are then averaged.
    parts[rank] = parts[rank] + len(sizes) * (local - local.detach())
    return torch.cat(parts)


def _word_similarity(
    token_ids: TokenRows, labels: np.ndarray, config: LLDConfig, tokenizer: PreTrainedTokenizerBase | None
) -> Similarity:
    special_ids = [] if tokenizer is None else tokenizer.all_special_ids
    # The last entry stands for every larger id.
    is_word = np.ones(max(special_ids, default=0) + 2, dtype=bool)
    is_word[special_ids] = False

    def words_of(rows: TokenRows) -> TokenRows:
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


def _vectors_by_token_id(source: str, used_ids: np.ndarray, tokenizer: PreTrainedTokenizerBase) -> np.ndarray:
    words = [word.strip() for word in tokenizer.batch_decode(used_ids[:, None].tolist())]
    vectors, found = load_word_vectors(source, words)
    table = np.zeros((used_ids.max() + 1, vectors.shape[1]), dtype=np.float32)
    table[used_ids[found]] = vectors[found]
    return table


def _encoder_similarity(token_ids: TokenRows, encoder: TextEncoder, tokenizer: PreTrainedTokenizerBase) -> Similarity:
    vector_of: dict[bytes, np.ndarray] = {}

    def encode_new(rows: TokenRows) -> None:
        if new := [row for row in rows if row.tobytes() not in vector_of]:
            vectors = encoder.cached(decode(new, tokenizer))
            vector_of.update(zip((row.tobytes() for row in new), vectors, strict=True))

    def similarity(rows: TokenRows) -> np.ndarray:
        encode_new(rows)
        return cosine_matrix(np.stack([vector_of[row.tobytes()] for row in rows]))

    encode_new(token_ids)
    return similarity
