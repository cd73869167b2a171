"""From a language model's reading of each slot to the numbers that the network takes.

This file is copied beside saved weights, so it must not import hf_lld.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Tokens are summed in bands by their distance from a join, because the nearest say the most about it.
BAND_STARTS = (1, 3, 8)
JOIN_TOKENS = 4

# The columns of the evidence. Those of PLAIN add up to the language model's own score for the slot.
PLAIN = slice(0, 5)
SENTENCE_BANDS = slice(5, 9)
FOLLOWING_BANDS = slice(9, 13)
EVIDENCE_SIZE = 15


@dataclass(frozen=True)
class Reading:
    """What a language model made of some tokens in a context.

    Args:
        log_probabilities: One for each token.
        states: Hidden states of shape `(tokens - 1, width)`, after reading each token but the last.
    """

    log_probabilities: np.ndarray
    states: np.ndarray


@dataclass(frozen=True)
class SlotReading:
    """The sentence and the tokens that follow a slot (`inserted`), and those tokens alone (`original`)."""

    inserted: Reading
    original: Reading

    @property
    def sentence_length(self) -> int:
        return len(self.inserted.log_probabilities) - len(self.original.log_probabilities)


def summarise(readings: Sequence[SlotReading], opens_passage: bool, closes_passage: bool) -> np.ndarray:
    """A row for each slot: `EVIDENCE_SIZE` columns of evidence, then how the sentence changes the hidden state.

    Args:
        readings: One for each slot of a question.
        opens_passage: Whether no text precedes the first slot.
        closes_passage: Whether no text follows the last slot.
    """
    length = readings[0].sentence_length
    sentence = np.stack([reading.inserted.log_probabilities[:length] for reading in readings])
    gains = [reading.inserted.log_probabilities[length:] - reading.original.log_probabilities for reading in readings]
    ends = np.zeros((len(readings), 2))
    ends[0, 0], ends[-1, 1] = opens_passage, closes_passage

    states = np.stack([_slot_state(reading) for reading in readings])
    sentence_states = np.stack([reading.inserted.states[:length].mean(axis=0) for reading in readings])
    columns = [
        sentence.sum(axis=1),
        [_bands(gain) for gain in gains],
        # One rare word, repeated, can swing a sum by ten nats. arcsinh lets the other tokens be heard.
        [_bands(row) for row in np.arcsinh(sentence - sentence.mean(axis=0))],
        [_bands(np.arcsinh(gain)) for gain in gains],
        ends,
        (states - states.mean(axis=0)) / np.sqrt(np.mean(sentence_states**2)),
    ]
    return np.column_stack(columns).astype(np.float32)


def _bands(values: np.ndarray) -> list[float]:
    return [band.sum() for band in np.split(values, BAND_STARTS)]


def _slot_state(reading: SlotReading) -> np.ndarray:
    """Text that does not fit moves the state the same way wherever it is read, so the views are simply added."""
    sentence, following = np.split(reading.inserted.states, [reading.sentence_length])
    change = following - reading.original.states
    views = [sentence, sentence[:JOIN_TOKENS], sentence[-1:], change, change[:JOIN_TOKENS]]
    return np.sum([view.mean(axis=0) for view in views if len(view)], axis=0)
