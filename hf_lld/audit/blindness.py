"""Signs that the labels follow something that the views cannot see. Their disagreement is then no sign of errors."""

import numpy as np

from hf_lld.audit.sources.source import Source
from hf_lld.audit.sources.vectors import VectorSource

ROWS = 4_000
# A twin is this near, and this much nearer than the last of the neighbours.
TWIN_COSINE, TWIN_LEAD = 0.85, 0.2
MANY_TWINS, MANY_PARTED_TWINS = 0.2, 0.03
MIN_DISAGREEMENTS = 20
# Random errors give 0, and the rules of the development sets up to 0.5.
FORESEEN_CORRELATION = 0.6


def twins_are_parted(source: VectorSource, texts: np.ndarray, labels: np.ndarray) -> bool:
    """Whether many texts have a near twin, often with another label, as when the label is about a marked word."""
    label_of_text = np.full(len(source.vectors), -1)
    label_of_text[texts] = labels
    neighbours, cosines = source.neighbours(texts[:ROWS])
    twin_labels = label_of_text[neighbours[np.arange(len(neighbours)), cosines.argmax(axis=1)]]
    has_twin = (cosines.max(axis=1) > TWIN_COSINE) & (np.ptp(cosines, axis=1) > TWIN_LEAD) & (twin_labels >= 0)
    is_parted = has_twin & (twin_labels != labels[:ROWS])
    return bool(has_twin.mean() >= MANY_TWINS and is_parted.mean() >= MANY_PARTED_TWINS)


def disagreement_is_foreseen(sources: list[Source], count: int, texts: np.ndarray, disagrees: np.ndarray) -> bool:
    """Whether the texts tell which labels will disagree with them, as when one word turns the answer round."""
    texts, disagrees = texts[:ROWS], disagrees[:ROWS]
    if not MIN_DISAGREEMENTS <= disagrees.sum() <= len(disagrees) - MIN_DISAGREEMENTS:
        return False
    targets = np.zeros((count, 2), dtype=np.float32)
    targets[texts, disagrees.astype(int)] = 1
    guesses = [view.scores[texts, 1] for source in sources for view in source.views(targets)]
    return any(guess.std() > 0 and np.corrcoef(guess, disagrees)[0, 1] > FORESEEN_CORRELATION for guess in guesses)
