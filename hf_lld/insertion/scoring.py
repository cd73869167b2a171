"""Running the network on features, and measuring how well slots were chosen."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from transformers import PreTrainedModel

from hf_lld.insertion.configuration_insertgnn import Result
from hf_lld.insertion.evidence import PLAIN
from hf_lld.insertion.processing import Features, InsertionProcessor
from hf_lld.metrics.intervals import wilson_interval

# Keeps a few validation questions, all answered rightly, from driving the temperature to zero.
TEMPERATURE_PRIOR_WEIGHT = 2.0


@torch.inference_mode()
def slot_logits(model: PreTrainedModel, rows: Sequence[Features], batch_size: int = 32) -> list[np.ndarray]:
    """The model's logits for each question's slots."""
    model.eval()
    logits = []
    for start in range(0, len(rows), batch_size):
        batch = InsertionProcessor.collate(rows[start : start + batch_size])
        output = model(**{name: tensor.to(model.device) for name, tensor in batch.items() if name != "labels"})
        logits += [row[mask].numpy() for row, mask in zip(output.logits.cpu(), batch["slot_mask"], strict=True)]
    return logits


def plain_scores(evidence: np.ndarray) -> np.ndarray:
    """The language model's own score for each slot: log p(sentence, following | before) - log p(following | before)."""
    return evidence[:, PLAIN].sum(axis=1)


def measure_accuracy(scores: Sequence[np.ndarray], answers: Sequence[int | None], name: str = "") -> Result:
    """The counts of `questions` and `correct` ones, the `accuracy` and its 95% `interval`."""
    correct = sum(int(row.argmax()) == answer for row, answer in zip(scores, answers, strict=True))
    interval = list(wilson_interval(correct, len(answers)))
    return {
        "name": name,
        "questions": len(answers),
        "correct": correct,
        "accuracy": correct / len(answers),
        "interval": interval,
    }


def log_loss(logits: Sequence[np.ndarray], answers: Sequence[int]) -> float:
    """The mean negative log-probability of the right slots."""
    return float(np.mean([logsumexp(row) - row[answer] for row, answer in zip(logits, answers, strict=True)]))


def fit_temperature(logits: Sequence[np.ndarray], answers: Sequence[int]) -> float:
    """The divisor of the logits that makes the right slots most likely."""

    def cost(log_temperature: float) -> float:
        scaled = [row.astype(np.float64) / np.exp(log_temperature) for row in logits]
        return len(answers) * log_loss(scaled, answers) + TEMPERATURE_PRIOR_WEIGHT * log_temperature**2

    return float(np.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x))
