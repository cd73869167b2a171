"""The LLD pair term, as a part that any trainer can hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from accelerate.utils import gather, gather_object
from transformers import PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.features.encoder import TextEncoder
from hf_lld.guidance import PairLoss
from hf_lld.guidance.similarity import TextSimilarity, cosine_matrix
from hf_lld.textcnn.word_vectors import load_word_vectors
from hf_lld.trainers.batches import TokenRows, decode, to_device
from hf_lld.trainers.lld_config import LLDConfig, pair_loss_for

Similarity = Callable[[TokenRows], np.ndarray]


@dataclass(frozen=True, eq=False)
class PairTerm:
    """The LLD term of the loss.

    Attributes:
        similarity: Gives the similarity of every pair among some rows of tokens.
        pair_loss: Compares that with the similarity of the rows' predictions.
        weight: The factor on that loss.
        rank: The index of this process.
    """

    similarity: Similarity
    pair_loss: PairLoss
    weight: float
    rank: int

    def loss(self, token_ids: TokenRows, logits: torch.Tensor) -> torch.Tensor:
        """Return the weighted loss over the rows of all processes, which must all call this at every step."""
        rows_by_process = gather_object([token_ids])
        if not any(rows_by_process):
            # The logits are empty, so this is a zero that still has a gradient.
            return logits.float().sum()
        joint = _joint_logits(logits.float(), [len(rows) for rows in rows_by_process], self.rank)
        similarity = torch.from_numpy(self.similarity([row for rows in rows_by_process for row in rows]))
        return self.weight * self.pair_loss(joint, to_device(similarity, joint.device))


def fit_pair_term(
    token_ids: TokenRows, labels: np.ndarray, config: LLDConfig, tokenizer: PreTrainedTokenizerBase | None
) -> PairTerm | None:
    """Fit the term to the training rows that have a label, or return `None` if the config gives it no weight.

    The paper's own similarity needs no `tokenizer`.
    """
    if not config.guidance_weight:
        return None
    if tokenizer is None and (config.guidance_encoder or config.guidance_word_vectors):
        raise InputError("Similarity from an encoder or word vectors needs the words. Pass processing_class=tokenizer.")
    labelled = np.flatnonzero(labels >= 0)
    token_ids = [token_ids[row] for row in labelled]
    if config.guidance_encoder:
        encoder = TextEncoder(config.guidance_encoder, str(config.device), stable=True)
        similarity = _encoder_similarity(token_ids, encoder, tokenizer)
    else:
        similarity = _word_similarity(token_ids, labels[labelled], config, tokenizer)
    return PairTerm(similarity, pair_loss_for(config), config.guidance_weight, config.process_index)


def _joint_logits(local: torch.Tensor, sizes: Sequence[int], rank: int) -> torch.Tensor:
    """Join the logits of all processes, which have `sizes` rows. Gradients flow back to this one's `local` logits."""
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
    """Fit the paper's text similarity to the labelled rows. Special tokens do not count as words."""
    special_ids = [] if tokenizer is None else tokenizer.all_special_ids
    # The last entry stands for every larger id.
    is_word = np.ones(max(special_ids, default=0) + 2, dtype=bool)
    is_word[special_ids] = False

    def words_of(rows: TokenRows) -> TokenRows:
        return [row[is_word.take(row, mode="clip")] for row in rows]

    word_vectors = None
    if config.guidance_word_vectors:
        used_ids = np.unique(np.concatenate(token_ids))
        word_vectors = _vectors_by_token_id(config.guidance_word_vectors, used_ids, tokenizer)
    similarity = TextSimilarity(
        words_of(token_ids),
        labels,
        window=config.guidance_window,
        smoothing=config.guidance_smoothing,
        zipf_filter=config.guidance_zipf_filter,
        negative_weights=config.guidance_negative_weights,
        word_vectors=word_vectors,
    )
    return lambda rows: similarity(words_of(rows))


def _vectors_by_token_id(source: str, used_ids: np.ndarray, tokenizer: PreTrainedTokenizerBase) -> np.ndarray:
    """Load a table with a word vector for each token id. A token that is not used or not found gets zeros."""
    words = [word.strip() for word in tokenizer.batch_decode(used_ids[:, None].tolist())]
    vectors, found = load_word_vectors(source, words)
    table = np.zeros((used_ids.max() + 1, vectors.shape[1]), dtype=np.float32)
    table[used_ids[found]] = vectors[found]
    return table


def _encoder_similarity(token_ids: TokenRows, encoder: TextEncoder, tokenizer: PreTrainedTokenizerBase) -> Similarity:
    """Return a function for the cosines between rows' sentence vectors. The training rows are encoded at once."""
    vector_of: dict[bytes, np.ndarray] = {}

    def encode_new(rows: TokenRows) -> None:
        new = [row for row in rows if row.tobytes() not in vector_of]
        if new:
            vectors = encoder.cached(decode(new, tokenizer))
            vector_of.update(zip((row.tobytes() for row in new), vectors, strict=True))

    def similarity(rows: TokenRows) -> np.ndarray:
        encode_new(rows)
        return cosine_matrix(np.stack([vector_of[row.tobytes()] for row in rows]))

    encode_new(token_ids)
    return similarity
