"""The sentences of a document that would read better elsewhere."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logsumexp, softmax

from hf_lld.errors import InputError
from hf_lld.insertion.jobs.answering import Inserter
from hf_lld.insertion.jobs.answers import Move
from hf_lld.insertion.jobs.scoring import similarities
from hf_lld.insertion.jobs.settings import TOP_MOVES
from hf_lld.insertion.network.evidence import FOLLOWING_BANDS, SUPPORT
from hf_lld.insertion.text.document import Document
from hf_lld.insertion.text.questions import Question

logger = logging.getLogger(__name__)

# Only the sentences that sit worst are tried elsewhere: a few more than were asked for.
EXTRA_SUSPECTS = 3
PLACES_TRIED = 12
# Sentences are judged in runs that share the parts before them, which are then read once.
RUN_LENGTH = 8
# Fitted to validation texts with one sentence moved. They weigh the columns of `coherence_features`.
COHERENCE_WEIGHTS = (0.2, 0.15, 2.0, -2.0, 1.0)
# The slope and the intercept that calibrate `evidence_of_misplacing`. `scripts/shortlist_calibration.py` fits them.
MISPLACED_WEIGHTS = (1.0, 0.3)


def find_misplaced(inserter: Inserter, document: Document, top: int = TOP_MOVES) -> list[Move]:
    """Return at most `top` sentences that the model prefers in another place, with the likeliest move first.

    Raises:
        InputError: If `top` is under 1, or the model cannot judge a sentence in its place.
    """
    if top < 1:
        raise InputError(f"The number of sentences to list must be at least 1, not {top}.")
    if inserter.model.config.fit_weights is None:
        raise InputError("This model cannot judge a sentence in its place. Use fast, accurate or large, or train one.")
    for notice in inserter.language_notices(" ".join(document.parts)):
        logger.warning(notice)
    sentences = document.sentences()
    if len(sentences) < 2:
        return []
    coherence = dict(zip(sentences, coherence_features(inserter, document) @ COHERENCE_WEIGHTS, strict=True))
    suspects = sorted(coherence, key=coherence.__getitem__)[: top + EXTRA_SUSPECTS]
    questions = [taken_out(document.parts, index) for index in suspects]
    moves = []
    for index, scores in zip(suspects, inserter.score(questions, PLACES_TRIED), strict=True):
        present = index - 1
        best = int(scores.logits.argmax())
        if scores.logits[best] > scores.logits[present]:
            # With the sentence out, the two slots around it are one.
            slot = best + (best >= index)
            moves.append(_move(document, index, slot, move_probability(scores.logits, present)))
    return sorted(moves, key=lambda move: -move["probability"])[:top]


def move_probability(logits: np.ndarray, present: int, weights: Sequence[float] = MISPLACED_WEIGHTS) -> float:
    """Return the probability that a sentence is misplaced, and that the best of the other slots is its right one.

    This is Bayes' rule, with the prior that about one sentence of a document is misplaced. A longer document thus
    needs stronger evidence, because more of its sentences read better elsewhere by chance.

    Args:
        logits: Those of the slots, with the sentence taken out.
        present: The slot that it was taken from.
        weights: The slope and the intercept that calibrate the evidence.
    """
    slope, intercept = weights
    elsewhere = np.delete(logits, present).astype(np.float64)
    prior_log_odds = -np.log(len(elsewhere))
    is_misplaced = expit(prior_log_odds + slope * evidence_of_misplacing(logits, present) + intercept)
    return float(is_misplaced * softmax(elsewhere).max())


def evidence_of_misplacing(logits: np.ndarray, present: int) -> float:
    """Return the log-likelihood ratio of an average other slot to the present one."""
    elsewhere = np.delete(logits, present).astype(np.float64)
    return float(logsumexp(elsewhere) - np.log(len(elsewhere)) - logits[present])


def _move(document: Document, index: int, slot: int, probability: float) -> Move:
    sentence = document.sentences()[index]
    after, before = document.neighbours(slot)
    return Move(
        sentence=sentence,
        line=document.line_at(document.slots[index].offset - len(sentence)),
        probability=probability,
        to_line=document.line_at(document.slots[slot].offset),
        to_offset=document.slots[slot].offset,
        after=after,
        before=before,
    )


def taken_out(parts: tuple[str, ...], index: int) -> Question:
    """Return the question of where a part goes, in which its present slot is always read."""
    return Question((*parts[:index], *parts[index + 1 :]), parts[index], shortlist=(index - 1,))


def coherence_features(inserter: Inserter, document: Document) -> np.ndarray:
    """Return a row for each sentence, about how well it sits where it is.

    The columns are how much the text before predicts it, how much it predicts the text after, its likeness to its
    closer neighbour, theirs to each other, and the order model's score.
    """
    questions = []
    for index in document.sentences():
        start = max(0, index - index % RUN_LENGTH - RUN_LENGTH // 2)
        questions.append(taken_out(document.parts[start : index + RUN_LENGTH // 2], index - start))
    rows = inserter.processor(questions)
    evidence = []
    for question, row in zip(questions, rows, strict=True):
        (slot,) = question.slots_to_read
        at_slot, neighbours = row["evidence"][slot], row["part_embeddings"][slot : slot + 2]
        order = inserter.model.order_score(row["order_states"][slot]) if "order_states" in row else 0.0
        closer = similarities(neighbours, row["sentence_embedding"]).max()
        between = similarities(neighbours[:1], neighbours[1])[0]
        evidence.append([at_slot[SUPPORT], at_slot[FOLLOWING_BANDS].sum(), closer, between, order])
    return np.array(evidence)
