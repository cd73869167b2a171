"""Choosing, by sentence vectors alone, the slots of a long text that are worth the language model's time."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

SHORTLIST_SIZE = 48
# How far a topic reaches, in sentences, and how much it counts beside the likeness of a slot's own two neighbours.
TOPIC_REACH = 2.0
TOPIC_WEIGHT = 1.0


def similarities(parts: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """The sentence's cosine with each part, or 0 with an empty one."""
    return parts @ sentence / np.maximum(np.linalg.norm(parts, axis=1) * np.linalg.norm(sentence), 1e-12)


def shortlist(parts: np.ndarray, sentence: np.ndarray, size: int) -> list[int]:
    """The `size` slots whose surroundings are most like the sentence, in reading order.

    Args:
        parts: `(slots + 1, width)`, with zeros for an empty part.
        sentence: `(width,)`.
        size: How many to keep.
    """
    likeness, has_text = similarities(parts, sentence), parts.any(axis=1).astype(float)
    topic = gaussian_filter1d(likeness, TOPIC_REACH) / np.maximum(gaussian_filter1d(has_text, TOPIC_REACH), 1e-6)
    scores = np.maximum(likeness[:-1], likeness[1:]) + TOPIC_WEIGHT * (topic[:-1] + topic[1:]) / 2
    return sorted(np.argsort(-scores, kind="stable")[:size].tolist())
