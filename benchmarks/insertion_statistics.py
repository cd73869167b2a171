"""Paired tests and calibration for the insertion benchmarks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest

from hf_lld.insertion.questions import Question


def marks(scores: Sequence[np.ndarray], questions: Sequence[Question]) -> np.ndarray:
    return np.array([row.argmax() == question.answer for row, question in zip(scores, questions, strict=True)])


def paired_test(ours: np.ndarray, theirs: np.ndarray, questions: Sequence[Question]) -> dict[str, Any]:
    """McNemar's exact test, and an interval for the lead that resamples whole documents."""
    wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    _, document = np.unique([question.source or question.sentence for question in questions], return_inverse=True)
    leads, sizes = np.bincount(document, ours.astype(int) - theirs), np.bincount(document)
    draws = np.random.default_rng(0).integers(len(sizes), size=(5000, len(sizes)))
    interval = np.quantile(leads[draws].sum(axis=1) / sizes[draws].sum(axis=1), [0.025, 0.975])
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    return {"wins": wins, "losses": losses, "p_value": p_value, "lead_interval": interval.tolist()}


def calibration(logits: Sequence[np.ndarray], questions: Sequence[Question]) -> dict[str, float]:
    """The mean probability of the chosen slot, and the expected calibration error over ten bins."""
    confidence = np.array([softmax(row).max() for row in logits], dtype=np.float64)
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - marks(logits, questions))
    return {"mean_confidence": confidence.mean(), "calibration_error": np.abs(gaps).sum() / len(logits)}
