"""Running the network on features, measuring its choices, and calibrating its probabilities and `fit`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax
from transformers import PreTrainedModel

from hf_lld.insertion.network.configuration_insertgnn import Result
from hf_lld.insertion.network.evidence import FOLLOWING_BANDS, PLAIN, SUPPORT
from hf_lld.insertion.readers.processing import Features, InsertionProcessor
from hf_lld.insertion.text.questions import Question
from hf_lld.metrics.intervals import wilson_interval

# Keeps a few validation questions, all answered rightly, from driving the temperature to zero.
TEMPERATURE_PRIOR_WEIGHT = 2.0

# People mostly ask about sentences that do belong, and to turn one of those away is the worse mistake.
PRIOR_ODDS = 2.0
# Brings a cosine to the range of the other evidence, so that one penalty suits all the weights.
COSINE_SCALE = 10.0
INVERSE_PENALTY = 3.0


def similarities(parts: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Return the sentence's cosine with each part, or 0 with an empty one."""
    return parts @ sentence / np.maximum(np.linalg.norm(parts, axis=1) * np.linalg.norm(sentence), 1e-12)


@torch.inference_mode()
def slot_logits(model: PreTrainedModel, rows: Sequence[Features], batch_size: int = 32) -> list[np.ndarray]:
    """Return the model's logits for each question's slots."""
    model.eval()
    logits = []
    for start in range(0, len(rows), batch_size):
        batch = InsertionProcessor.collate(rows[start : start + batch_size])
        output = model(**{name: tensor.to(model.device) for name, tensor in batch.items() if name != "labels"})
        logits += [row[mask].numpy() for row, mask in zip(output.logits.cpu(), batch["slot_mask"], strict=True)]
    return logits


def plain_scores(evidence: np.ndarray) -> np.ndarray:
    """Return the language model's own score: log p(sentence, following | before) - log p(following | before)."""
    return evidence[:, PLAIN].sum(axis=1)


def measure_accuracy(scores: Sequence[np.ndarray], answers: Sequence[int | None], name: str = "") -> Result:
    """Return the counts of `questions` and `correct` ones, the `accuracy` and its 95% `interval`."""
    correct = sum(int(row.argmax()) == answer for row, answer in zip(scores, answers, strict=True))
    interval = list(wilson_interval(correct, count := len(answers)))
    return Result(name=name, questions=count, correct=correct, accuracy=correct / count, interval=interval)


def log_loss(logits: Sequence[np.ndarray], answers: Sequence[int]) -> float:
    """Return the mean negative log-probability of the right slots."""
    return float(np.mean([logsumexp(row) - row[answer] for row, answer in zip(logits, answers, strict=True)]))


def fit_temperature(logits: Sequence[np.ndarray], answers: Sequence[int]) -> float:
    """Return the divisor of the logits that makes the right slots most likely."""

    def cost(log_temperature: float) -> float:
        scaled = [row.astype(np.float64) / np.exp(log_temperature) for row in logits]
        return len(answers) * log_loss(scaled, answers) + TEMPERATURE_PRIOR_WEIGHT * log_temperature**2

    return float(np.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x))


def fit_features(row: Features, logits: np.ndarray) -> np.ndarray:
    """Return what `fit_weights` multiply.

    These are how much the text before predicts the sentence, how much the sentence predicts the text after, how like
    the sentence is to its closer neighbour, each averaged over the slots by their probability, and a constant.
    """
    evidence, likeness = row["evidence"], similarities(row["part_embeddings"], row["sentence_embedding"])
    closer = COSINE_SCALE * np.maximum(likeness[:-1], likeness[1:])
    columns = [evidence[:, SUPPORT], evidence[:, FOLLOWING_BANDS].sum(axis=1), closer, np.ones(len(logits))]
    return np.stack(columns) @ softmax(logits.astype(np.float64))


def calibrate_fit(model: PreTrainedModel, own: Sequence[Features], foreign: Sequence[Features]) -> None:
    """Set the model's `fit_weights`, from passages with their own sentences and with other documents'."""
    from sklearn.linear_model import LogisticRegression

    rows = [*own, *foreign]
    evidence = np.stack([fit_features(*pair) for pair in zip(rows, slot_logits(model, rows), strict=True)])
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced")
    regression.fit(evidence[:, :-1], np.arange(len(rows)) < len(own))
    model.config.fit_weights = [*regression.coef_[0].tolist(), float(regression.intercept_[0] + np.log(PRIOR_ODDS))]


def with_foreign_sentences(questions: Sequence[Question], donors: Sequence[Question]) -> list[Question]:
    """Return each passage with the sentence of a donor from another document."""
    foreign = []
    for number, question in enumerate(questions):
        turns = (donors[(number + step) % len(donors)] for step in range(1, len(donors) + 1))
        others = (one for one in turns if not question.source or one.source != question.source)
        if donor := next(others, None):
            foreign.append(replace(question, sentence=donor.sentence, answer=None))
    return foreign
