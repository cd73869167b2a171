"""Signs that the labels follow something that the sources cannot see. Disagreement is then no sign of errors."""

from collections.abc import Sequence

import numpy as np

from hf_lld.audit.evidence.source import Source

ROWS = 4_000
MIN_DISAGREEMENTS = 20


def predictability(sources: Sequence[Source], count: int, texts: np.ndarray, disagrees: np.ndarray) -> float:
    """The best correlation with which any source foretells which labels will disagree with their texts."""
    texts, disagrees = texts[:ROWS], disagrees[:ROWS]
    if not MIN_DISAGREEMENTS <= disagrees.sum() <= len(disagrees) - MIN_DISAGREEMENTS:
        return 0.0
    targets = np.zeros((count, 2), dtype=np.float32)
    targets[texts, disagrees.astype(int)] = 1
    guesses = [scores[texts, 1] for source in sources for scores in source.class_scores(targets)]
    return max((np.corrcoef(guess, disagrees)[0, 1] for guess in guesses if guess.std() > 0), default=0.0)
