"""From a language model's scores and states at each slot, and from the words around it, to the network's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hf_lld.insertion.network.evidence import OPENS_PASSAGE, SENTENCE_BANDS
from hf_lld.insertion.text.prose_questions import POINTS_BACK
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import plain_text

# About a sentence.
FOLLOWING_CHARACTERS = 150

# Tokens are summed in bands by their distance from a join, because the nearest say the most about it.
BAND_STARTS = (1, 3, 8)
JOIN_TOKENS = 4
# Of the sentence's states, its first and its last ones, the change in those that follow, and in the first of these.
POOLING_WEIGHTS = {1: (1, 1, 1, 1, 1), 2: (3, 1, 1, 2, 1)}

# A logistic regression on the bands, fitted to 800 training questions and rounded.
ROUGH_WEIGHTS = (0.6, 0.35, 0.25, 0.2, 0.8, 0.45, 0.4, 0.3, 0.6)


@dataclass(frozen=True)
class Reading:
    """What a language model made of some tokens in a context.

    Args:
        log_probabilities: One for each token.
        states: Hidden states of shape `(tokens - 1, depths, width)`, after reading each token but the last.
    """

    log_probabilities: np.ndarray
    states: np.ndarray


@dataclass(frozen=True)
class SlotReading:
    """A slot's readings.

    Args:
        inserted: The sentence and the tokens that follow the slot.
        original: Those tokens without the sentence.
        alone: The sentence with nothing before it. Format 1 has none.
    """

    inserted: Reading
    original: Reading
    alone: Reading | None = None


def summarise(readings: Sequence[SlotReading], flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each slot's evidence, and how the hidden state with the sentence there differs from the slots' mean.

    Args:
        readings: One for each slot of a question.
        flags: A row for each slot, of what the text alone says about it.
    """
    length = len(readings[0].inserted.log_probabilities) - len(readings[0].original.log_probabilities)
    sentence = np.stack([reading.inserted.log_probabilities[:length] for reading in readings])
    gains = [reading.inserted.log_probabilities[length:] - reading.original.log_probabilities for reading in readings]
    columns = [
        sentence.sum(axis=1),
        [_bands(gain) for gain in gains],
        # One rare word, repeated, can swing a sum by ten nats. arcsinh lets the other tokens be heard.
        [_bands(row) for row in np.arcsinh(sentence - sentence.mean(axis=0))],
        [_bands(np.arcsinh(gain)) for gain in gains],
        flags,
    ]
    if (alone := readings[0].alone) is None:
        states = np.stack([_slot_state(one.inserted.states, one.original.states, length, 1) for one in readings])
        sentence_states = np.stack([reading.inserted.states[:length].mean(axis=(0, 1)) for reading in readings])
        states = states.mean(axis=1) / np.sqrt(np.mean(sentence_states**2))
    else:
        columns.append(np.arcsinh(sentence - alone.log_probabilities).sum(axis=1) / np.sqrt(length))
        pairs = ((_normalised(one.inserted.states), _normalised(one.original.states)) for one in readings)
        states = np.stack([_slot_state(*pair, length, 2).ravel() for pair in pairs])
    return np.column_stack(columns).astype(np.float32), states - states.mean(axis=0)


def top_slots(evidence: np.ndarray, count: int, margin: float) -> np.ndarray:
    """Return the `count` likeliest slots by a rough score, without those that are more than `margin` nats behind."""
    scores = evidence[:, SENTENCE_BANDS.start : OPENS_PASSAGE + 1] @ ROUGH_WEIGHTS
    best = np.argsort(-scores, kind="stable")[:count]
    return best[scores[best] > scores.max() - margin]


def _bands(values: np.ndarray) -> list[float]:
    return [band.sum() for band in np.split(values, BAND_STARTS)]


def _normalised(states: np.ndarray) -> np.ndarray:
    """Deeper layers and some tokens have far longer states, and would drown the rest."""
    return states / np.sqrt(np.mean(states**2, axis=-1, keepdims=True))


def _slot_state(inserted: np.ndarray, original: np.ndarray, sentence_length: int, format_version: int) -> np.ndarray:
    """Text that does not fit moves the state the same way wherever it is read, so the pooled states are added."""
    sentence, following = np.split(inserted, [sentence_length])
    change = following - original
    pools = [sentence, sentence[:JOIN_TOKENS], sentence[-1:], change, change[:JOIN_TOKENS]]
    weighted = zip(POOLING_WEIGHTS[format_version], pools, strict=True)
    return np.sum([weight * pool.mean(axis=0) for weight, pool in weighted if len(pool)], axis=0)


def slot_flags(question: Question, format_version: int) -> np.ndarray:
    """Return where each read slot lies, and whether the words beside it point back. Format 1 has two columns."""
    sentence_points, rows = bool(POINTS_BACK.search(plain_text(question.sentence))), []
    for slot in question.slots_to_read:
        before, after = question.paragraphs[slot : slot + 2]
        in_passage = [slot == 0 and before == [""], slot == question.slot_count - 1 and after == [""]]
        in_paragraph = [len(before) > 1 and not before[-1], len(after) > 1 and not after[0]]
        opens = in_passage[0] or in_paragraph[0]
        next_points = bool(POINTS_BACK.search(after[0][:FOLLOWING_CHARACTERS]))
        cues = [opens and sentence_points, next_points, opens and next_points, sentence_points and next_points]
        rows.append(in_passage if format_version == 1 else [*in_passage, *in_paragraph, *cues])
    return np.array(rows)
