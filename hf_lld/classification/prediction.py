"""Classifying texts with a saved model."""

from collections.abc import Sequence

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.classification.models import tokenized
from hf_lld.distributed import gather_from_all, is_main_process, rank_and_world_size

ROWS_PER_BATCH = 64
TOKENS_PER_BATCH = 4096
ROWS_PER_ROUND = 20_000


def classify(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest class id of each text or pair, and its probability. The processes of a launch share the work."""
    rank, world_size = rank_and_world_size()
    share = np.argsort([sum(map(len, row)) for row in zip(*texts, strict=True)], kind="stable")[rank::world_size]
    classes, confidences = np.zeros(len(texts[0]), dtype=np.int64), np.zeros(len(texts[0]))
    model.eval()
    with tqdm(total=len(share), desc="Classifying", leave=False, delay=2, disable=not is_main_process()) as progress:
        for start in range(0, len(share), ROWS_PER_ROUND):
            rows = share[start : start + ROWS_PER_ROUND]
            inputs = tokenized(tokenizer, *([column[row] for row in rows] for column in texts)).to_dict()
            for batch in _batches_of_like_length(inputs.pop("length")):
                padded = tokenizer.pad({name: [column[row] for row in batch] for name, column in inputs.items()})
                with torch.inference_mode():
                    logits = model(**padded.convert_to_tensors("pt").to(model.device)).logits
                best = logits.float().softmax(dim=-1).cpu().max(dim=-1)
                classes[rows[batch]], confidences[rows[batch]] = best.indices.numpy(), best.values.numpy()
                progress.update(len(batch))
    return np.sum(gather_from_all(classes), axis=0), np.sum(gather_from_all(confidences), axis=0)


def _batches_of_like_length(lengths: list[int]) -> list[list[int]]:
    batches: list[list[int]] = [[]]
    for row in np.argsort(lengths, kind="stable").tolist():
        if batches[-1] and len(batches[-1]) >= min(ROWS_PER_BATCH, TOKENS_PER_BATCH // lengths[row]):
            batches.append([])
        batches[-1].append(row)
    return batches
