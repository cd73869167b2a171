"""Signs that the labels follow something that the sources cannot see. Disagreement is then no sign of errors."""

from collections.abc import Sequence

import numpy as np

from hf_lld.audit.evidence.source import Source

ROWS = 4_000
MIN_DISAGREEMENTS = 20


def predictability(sources: Sequence[Source], count: int, texts: np.ndarray, disagrees: np.ndarray) -> float:
    """Measure how well the texts foretell which labels will disagree with their predicted class.

    Random errors cannot be foretold, so a high value shows that the labels follow a rule that the prediction misses.

    Args:
        sources: What is known of each distinct text. Each learns the disagreements as if they were two classes.
        count: How many distinct texts there are.
        texts: Those that have a label, in a random order.
        disagrees: Whether each of those has a label other than its predicted class.

    Returns:
        The best correlation of any source's scores with the disagreements, or 0 if too few rows agree or disagree.
    """
    texts = texts[:ROWS]
    disagrees = disagrees[:ROWS]
    if min(np.count_nonzero(disagrees), np.count_nonzero(~disagrees)) < MIN_DISAGREEMENTS:
        return 0.0
    targets = np.zeros((count, 2), dtype=np.float32)
    targets[texts[~disagrees], 0] = 1
    targets[texts[disagrees], 1] = 1
    guesses = [scores[texts, 1] for source in sources for scores in source.class_scores(targets)]
    return max((np.corrcoef(guess, disagrees)[0, 1] for guess in guesses if guess.std() > 0), default=0.0)
