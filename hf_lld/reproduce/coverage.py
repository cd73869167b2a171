"""The LLD paper's table 2: how many pairs of SST-1 texts a similarity covers."""

from collections.abc import Sequence

import numpy as np

from hf_lld.corpora.loading import load_dataset
from hf_lld.guidance import TextSimilarity
from hf_lld.guidance.bags import TokenIds, count_pairs, flatten

FORMAT_VERSION = 1
THRESHOLDS = (0.0, 0.3, 0.5)
SAMPLED_ROWS = 2_000
# The paper's word overlap levels off at 1/50, as if each text were compared with its batch of 50, itself included.
BATCH_SIZE = 50
MEASURES = ("share", "mean", "batch_share")


def coverage() -> dict[str, object]:
    """The content of `coverage.json`. The paper names neither the rows nor the measure clearly, so it has each."""
    lines = []
    for unit in ("phrases", "sentences"):
        train = load_dataset("sst1", phrases=unit == "phrases")["train"]
        ids: dict[str, int] = {}
        texts = [[ids.setdefault(word, len(ids)) for word in text.lower().split()] for text in train["text"][:]]
        sample = [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:SAMPLED_ROWS]]
        similarities = {
            "explicit": word_overlap(sample),
            "LLD": TextSimilarity(texts, train["label"][:])(sample),
            "LLD, negative weights kept": TextSimilarity(texts, train["label"][:], negative_weights=True)(sample),
        }
        lines += [{"similarity": name, "rows": unit, **covered(matrix)} for name, matrix in similarities.items()]
    return {"format_version": FORMAT_VERSION, "thresholds": THRESHOLDS, "lines": lines}


def word_overlap(texts: Sequence[TokenIds]) -> np.ndarray:
    """The Jaccard index of every two texts' sets of words."""
    tokens, owners = flatten(texts)
    present = (count_pairs(owners, tokens, (len(texts), int(tokens.max()) + 1)) > 0).astype(np.float64)
    shared = (present @ present.T).toarray()
    return shared / np.maximum(shared.diagonal()[:, None] + shared.diagonal() - shared, 1)


def covered(similarity: np.ndarray) -> dict[str, list[float]]:
    """Three measures for each threshold.

    They are the `share` of pairs above it, the `mean` similarity with the others counted as 0, and the `batch_share`
    to expect in a random batch where each text is also paired with itself.
    """
    above = np.array(THRESHOLDS)[:, None]
    pairs = similarity[np.triu_indices(len(similarity), k=1)]
    share = np.mean(pairs > above, axis=1)
    batch_share = (np.mean(similarity.diagonal() > above, axis=1) + (BATCH_SIZE - 1) * share) / BATCH_SIZE
    values = (share, np.mean(pairs * (pairs > above), axis=1), batch_share)
    return {name: [round(float(one), 4) for one in value] for name, value in zip(MEASURES, values, strict=True)}
