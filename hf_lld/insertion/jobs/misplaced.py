"""The sentences of a document that would read better elsewhere."""

import logging

import numpy as np
from scipy.special import expit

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


def find_misplaced(inserter: Inserter, document: Document, top: int = TOP_MOVES) -> list[Move]:
    """At most `top` sentences that the model prefers in another place, the clearest first."""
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
    moves = []
    questions = [taken_out(document.parts, index) for index in suspects]
    for index, scores in zip(suspects, inserter.score(questions, PLACES_TRIED), strict=True):
        best = int(scores.logits.argmax())
        if (gain := scores.logits[best] - scores.logits[index - 1]) > 0:
            # With the sentence out, the two slots around it are one.
            slot = best + (best >= index)
            after, before = document.neighbours(slot)
            move: Move = {
                "sentence": sentences[index],
                "line": document.line_at(document.slots[index].offset - len(sentences[index])),
                "probability": float(expit(gain)),
                "to_line": document.line_at(document.slots[slot].offset),
                "to_offset": document.slots[slot].offset,
                "after": after,
                "before": before,
            }
            moves.append(move)
    return sorted(moves, key=lambda move: -move["probability"])[:top]


def taken_out(parts: tuple[str, ...], index: int) -> Question:
    """The question of where a part goes, in which its present slot is always read."""
    return Question((*parts[:index], *parts[index + 1 :]), parts[index], shortlist=(index - 1,))


def coherence_features(inserter: Inserter, document: Document) -> np.ndarray:
    """A row for each sentence, about how well it sits where it is.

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
