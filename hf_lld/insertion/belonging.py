"""`fit`: whether a sentence belongs in a passage at all, as a logistic regression on the evidence at its best slots."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax
from transformers import PreTrainedModel

from hf_lld.insertion.evidence import FOLLOWING_BANDS, SUPPORT
from hf_lld.insertion.processing import Features
from hf_lld.insertion.questions import Question
from hf_lld.insertion.scoring import slot_logits
from hf_lld.insertion.shortlist import similarities

# People mostly ask about sentences that do belong, and to turn one of those away is the worse mistake.
PRIOR_ODDS = 2.0
# Brings a cosine to the range of the other evidence, so that one penalty suits all the weights.
COSINE_SCALE = 10.0
INVERSE_PENALTY = 3.0


def fit_evidence(row: Features, logits: np.ndarray) -> np.ndarray:
    """What `fit_weights` multiply.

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
    evidence = np.stack([fit_evidence(*pair) for pair in zip(rows, slot_logits(model, rows), strict=True)])
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced")
    regression.fit(evidence[:, :-1], np.arange(len(rows)) < len(own))
    model.config.fit_weights = [*regression.coef_[0].tolist(), float(regression.intercept_[0] + np.log(PRIOR_ODDS))]


def with_foreign_sentences(questions: Sequence[Question], donors: Sequence[Question]) -> list[Question]:
    """Each passage with the sentence of a donor from another document."""
    foreign = []
    for number, question in enumerate(questions):
        turns = (donors[(number + step) % len(donors)] for step in range(1, len(donors) + 1))
        others = (one for one in turns if not question.source or one.source != question.source)
        if donor := next(others, None):
            foreign.append(replace(question, sentence=donor.sentence, answer=None))
    return foreign
