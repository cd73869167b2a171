"""Classifying texts with a saved model."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.classification.models import tokenized
from hf_lld.distributed import gather_from_all, is_main_process, rank_and_world_size
from hf_lld.errors import InputError

ROWS_PER_BATCH = 64
TOKENS_PER_BATCH = 4096
ROWS_PER_ROUND = 20_000
DIVERGED = "Training diverged; train again in a new folder with a lower --learning-rate."


def classify(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest class id of each text or pair, and its probability. The processes of a launch share the work."""
    classes, confidences = np.zeros(len(texts[0]), dtype=np.int64), np.zeros(len(texts[0]))
    for rows, logits in _text_logits(model, tokenizer, texts):
        best = logits.softmax(dim=-1).max(dim=-1)
        classes[rows], confidences[rows] = best.indices.numpy(), best.values.numpy()
    return np.sum(gather_from_all(classes), axis=0), np.sum(gather_from_all(confidences), axis=0)


def tag_probabilities(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]) -> np.ndarray:
    """Likewise for a multi-label model, `(rows, tags)`."""
    probabilities = np.zeros((len(texts[0]), model.config.num_labels), dtype=np.float32)
    for rows, logits in _text_logits(model, tokenizer, texts):
        probabilities[rows] = logits.sigmoid().numpy()
    return np.sum(gather_from_all(probabilities), axis=0)


def _text_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[Sequence[str]]
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    for rows in rounds_of_rows(np.array([sum(map(len, row)) for row in zip(*texts, strict=True)])):
        inputs = tokenized(tokenizer, *([column[row] for row in rows] for column in texts)).remove_columns("length")
        yield from ((rows[batch], logits) for batch, logits in batch_logits(model, tokenizer, inputs.to_dict()))


def rounds_of_rows(lengths: np.ndarray) -> list[np.ndarray]:
    """This process's share of the rows, as many at a time as are tokenized at once."""
    rank, world_size = rank_and_world_size()
    share = np.argsort(lengths, kind="stable")[rank::world_size]
    return [share[start : start + ROWS_PER_ROUND] for start in range(0, len(share), ROWS_PER_ROUND)]


def batch_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, inputs: Mapping[str, list[list[int]]]
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Some positions in the inputs at a time, and their logits on the host."""
    lengths = list(map(len, inputs["input_ids"]))
    model.eval()
    with tqdm(total=len(lengths), desc="Classifying", leave=False, delay=2, disable=not is_main_process()) as progress:
        for batch in _batches_of_like_length(lengths):
            padded = tokenizer.pad({name: [column[row] for row in batch] for name, column in inputs.items()})
            with torch.inference_mode():
                logits = model(**padded.convert_to_tensors("pt").to(model.device)).logits
            if not (logits := logits.float().cpu()).isfinite().all():
                raise InputError(f"The model's outputs are not numbers. {DIVERGED}")
            yield batch, logits
            progress.update(len(batch))


def _batches_of_like_length(lengths: list[int]) -> list[list[int]]:
    batches: list[list[int]] = [[]]
    for row in np.argsort(lengths, kind="stable").tolist():
        if batches[-1] and len(batches[-1]) >= min(ROWS_PER_BATCH, TOKENS_PER_BATCH // max(lengths[row], 1)):
            batches.append([])
        batches[-1].append(row)
    return batches
