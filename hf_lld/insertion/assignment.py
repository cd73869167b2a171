"""Giving several sentences a slot each, or none."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import log_expit, log_softmax

# In an exam every gap has its sentence, so a gap stays empty only for want of any that could belong. In nats.
EMPTY_GAP_COST = 6.0


def assign(logits: np.ndarray, fit_logits: np.ndarray, is_exam: bool) -> list[int | None]:
    """The likeliest way to place the sentences, with at most one in a slot.

    Args:
        logits: `(sentences, slots)`, with minus infinity where a sentence cannot go.
        fit_logits: The log-odds that each sentence belongs in the passage at all.
        is_exam: Whether each slot is a gap that one of the sentences was taken from.

    Returns:
        Each sentence's slot, or `None` for one that is left out.
    """
    if is_exam:
        # An exam's spare sentences are on its topic too, so a very high fit counts for no more than a high one.
        worth = log_softmax(logits, axis=1) + log_expit(fit_logits)[:, None] + EMPTY_GAP_COST
    else:
        # Doubt about where a sentence goes is no reason to leave it out.
        worth = logits - logits.max(axis=1, keepdims=True) + fit_logits[:, None]
    sentence_count, slot_count = logits.shape
    leaving_out = np.zeros((sentence_count, sentence_count))
    _, columns = linear_sum_assignment(np.hstack([worth, leaving_out]), maximize=True)
    return [int(column) if column < slot_count else None for column in columns]
