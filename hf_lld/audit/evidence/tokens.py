"""What is known of each word: its shape, and scores for its tags from other sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from hf_lld.audit.evidence.ridge import FOLDS, chunks
from hf_lld.audit.evidence.source import Source, WordScorer
from hf_lld.labels.kinds.words import WordTask

PENALTY = 5.0
MAX_FITTED_WORDS = 300_000
WORDS_FOR_MEAN = 10_000
# A capital that starts a sentence is a false lead if the word has one in less than this share of its other uses.
RARELY_CAPITAL = 0.25
# The word after one of these has a capital whether or not it is a name.
_BEFORE_A_CAPITAL = (".", "!", "?", '"', "“", ":")
SUFFIX_LETTERS = 3


@dataclass(frozen=True, eq=False)
class Spellings:
    """How each word of all the sentences is written. Encoders often see no case, which is the best sign of a name.

    Attributes:
        is_first: Marks the first word of each row.
        word: Each word's number in the vocabulary, whatever its case.
        suffix: The number of its last letters, among all such endings.
        is_false_lead: Marks the words, such as "The", that have a capital only because they start a sentence.
        name_likeness: From 0 to 1, how much it is written as a name is, here and elsewhere.
        shapes: `(words, features)`: its capitals, digits and punctuation, and those of its neighbours.
    """

    is_first: np.ndarray
    word: np.ndarray
    suffix: np.ndarray
    is_false_lead: np.ndarray
    name_likeness: np.ndarray
    shapes: np.ndarray

    @classmethod
    def of(cls, task: WordTask) -> Self:
        """Describe the spelling of every word of a task, in the order of its items."""
        spelling_of_word, spellings = pd.factorize(np.array(list(chain.from_iterable(task.words)), dtype=object))
        folded = [spelling.casefold() for spelling in spellings]
        word = _numbered(folded)[spelling_of_word]
        suffix = _numbered([spelling[-SUFFIX_LETTERS:] for spelling in folded])[spelling_of_word]
        traits = np.array([_traits(spelling) for spelling in spellings])[spelling_of_word]
        is_capital, precedes_capital, *other_traits = traits.T

        starts_sentence = task.is_first | of_previous_word(precedes_capital, task.is_first)
        capital_share = _capital_shares(word, is_capital, starts_sentence)
        is_false_lead = starts_sentence & is_capital & (capital_share < RARELY_CAPITAL)
        # At the start of a sentence, a capital counts only as far as the word has one elsewhere.
        capital_weight = np.where(starts_sentence, capital_share, 1.0)
        capital = np.where(is_capital, capital_weight, 0.0)
        name_likeness = (capital * capital_share).astype(np.float32)
        own_shapes = np.stack([capital, name_likeness, *other_traits], axis=1, dtype=np.float32)
        shapes = _with_neighbours_shapes(own_shapes, task.is_first)
        return cls(task.is_first, word, suffix, is_false_lead, name_likeness, shapes)


def of_previous_word(values: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Give each word the value of the word before it, or 0 if it `is_first` in its sentence."""
    moved = np.roll(values, 1, axis=0)
    moved[is_first] = 0
    return moved


def of_next_word(values: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Give each word the value of the word after it, or 0 if that one `is_first` in another sentence."""
    moved = np.roll(values, -1, axis=0)
    is_last = np.roll(is_first, -1)
    moved[is_last] = 0
    return moved


def _numbered(strings: list[str]) -> np.ndarray:
    """Give each string a number, which equal strings share."""
    numbers, _ = pd.factorize(np.array(strings, dtype=object))
    return numbers


def _traits(word: str) -> tuple[bool, ...]:
    """Answer five questions about how a word is written."""
    is_capital = word[:1].isupper()
    precedes_capital = word in _BEFORE_A_CAPITAL
    is_all_capitals = len(word) > 1 and word.isupper()
    has_digit = any(map(str.isdigit, word))
    is_punctuation = not word[:1].isalnum()
    return is_capital, precedes_capital, is_all_capitals, has_digit, is_punctuation


def _capital_shares(word: np.ndarray, is_capital: np.ndarray, starts_sentence: np.ndarray) -> np.ndarray:
    """Return for each word the share of its uses inside sentences that have a capital, smoothed towards a half."""
    vocabulary_size = word.max() + 1
    uses = np.bincount(word[~starts_sentence], minlength=vocabulary_size)
    capitals = np.bincount(word[is_capital & ~starts_sentence], minlength=vocabulary_size)
    return (capitals[word] + 0.5) / (uses[word] + 1)


def _with_neighbours_shapes(own: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Extend each word's features, of which the first is its capital, by its neighbours' and by runs of capitals."""
    before = of_previous_word(own, is_first)
    after = of_next_word(own, is_first)
    pairs_of_capitals = [own[:, 0] * before[:, 0], own[:, 0] * after[:, 0], before[:, 0] * after[:, 0]]
    return np.column_stack([own, before, after, *pairs_of_capitals])


@dataclass(frozen=True, eq=False)
class WordVectorSource(Source):
    """Scores each word's tags by a ridge regression on its vector and shape, cross-validated over sentences.

    Attributes:
        vectors: `(words, width)`.
        mean: The mean of a sample of those.
        spellings: How the same words are written.
        texts: Each word's distinct sentence. Their order is random.
    """

    name = "vectors"

    vectors: np.ndarray
    mean: np.ndarray
    spellings: Spellings
    texts: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, spellings: Spellings, texts: np.ndarray) -> Self:
        """Build the source, with the mean of evenly spaced vectors."""
        stride = max(1, len(vectors) // WORDS_FOR_MEAN)
        return cls(vectors, vectors[::stride].mean(axis=0, dtype=np.float32), spellings, texts)

    def word_scores(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """Return one array of scores, in which each word's come from a regression on other sentences."""
        return self.word_scorer(weights)(targets)

    def word_scorer(self, weights: np.ndarray) -> WordScorer:
        """Return `word_scores` for these weights, with each fold's Gram matrix, the slow part, computed only once."""
        weights = self._limited(weights)
        width = self._inputs(np.arange(1)).shape[1]
        grams = np.zeros((FOLDS, width, width))
        for fold, words in self._chunks_by_fold(np.flatnonzero(weights > 0)):
            inputs = self._inputs(words) * np.sqrt(weights[words, None])
            grams[fold] += inputs.T @ inputs
        return partial(self._cross_validated_scores, weights, grams)

    def _limited(self, weights: np.ndarray) -> np.ndarray:
        """Give no weight to the sentences beyond the first `MAX_FITTED_WORDS` words, unless they were reviewed."""
        words_so_far = np.bincount(self.texts[weights > 0], minlength=self.texts.max() + 1).cumsum()
        is_within_limit = (words_so_far[self.texts] <= MAX_FITTED_WORDS) | (self.texts == 0)
        # Only a reviewed word weighs more than 1.
        is_reviewed = weights > 1
        return np.where(is_within_limit | is_reviewed, weights, 0)

    def _cross_validated_scores(self, weights: np.ndarray, grams: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Score each fold's words by a ridge regression on the other folds. `grams` has each fold's Gram matrix."""
        width = grams.shape[1]
        correlations = np.zeros((FOLDS, width, targets.shape[1]))
        for fold, words in self._chunks_by_fold(np.flatnonzero(weights > 0)):
            correlations[fold] += self._inputs(words).T @ (targets[words] * weights[words, None])

        whole_gram = grams.sum(axis=0) + PENALTY * np.eye(width)
        whole_correlations = correlations.sum(axis=0)
        coefficients = []
        for fold in range(FOLDS):
            solution = linalg.solve(whole_gram - grams[fold], whole_correlations - correlations[fold], assume_a="pos")
            coefficients.append(solution.astype(np.float32))

        scores = np.empty_like(targets)
        for fold, words in self._chunks_by_fold(np.arange(len(targets))):
            scores[words] = self._inputs(words) @ coefficients[fold]
        return [scores]

    def _chunks_by_fold(self, words: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield some words in chunks that lie in one fold each, with that fold. A sentence is never split by folds."""
        folds = self.texts[words] % FOLDS
        for fold in range(FOLDS):
            in_fold = words[folds == fold]
            for chunk in chunks(len(in_fold)):
                yield fold, in_fold[chunk]

    def _inputs(self, words: np.ndarray) -> np.ndarray:
        """Return the regression's features of some words: their centred unit vectors, their shapes and a constant.

        The vector comes a second time, scaled by `name_likeness`, so that names have a regression of their own.
        """
        vectors = self.vectors[words].astype(np.float32) - self.mean
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-6
        name_vectors = vectors * self.spellings.name_likeness[words, None]
        constant = np.ones((len(words), 1), np.float32)
        return np.hstack([vectors / 2, name_vectors, self.spellings.shapes[words] / 2, constant])


@dataclass(frozen=True, eq=False)
class WordCountSource(Source):
    """Scores each word's tags by counting how other sentences tag words like it. It needs no encoder.

    Attributes:
        keys: An array for each way of being alike, in which like words have the same number.
        texts: Each word's distinct sentence.
    """

    name = "words"
    is_literal = True

    keys: list[np.ndarray]
    texts: np.ndarray

    @classmethod
    def of(cls, spellings: Spellings, texts: np.ndarray) -> Self:
        """Take words to be alike if they are the same, end alike, or have the same word before or after them.

        In each case, those that are written as names are counted apart from those that are not.
        """
        # The numbers start at 1, since 0 stands for the end of a sentence.
        previous_word = of_previous_word(spellings.word + 1, spellings.is_first)
        next_word = of_next_word(spellings.word + 1, spellings.is_first)
        is_like_name = spellings.name_likeness > RARELY_CAPITAL**2
        keys = [
            np.where(is_like_name, 2 * key + 1, 2 * key)
            for key in (spellings.word, spellings.suffix, previous_word, next_word)
        ]
        return cls(keys, texts)

    def word_scores(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """Return for each of the `keys` the shares of the tags among like words in other sentences, shrunk to 0."""
        tag_counts = targets * weights[:, None]
        scores = []
        for key in self.keys:
            key_and_sentence, _ = pd.factorize(key * (self.texts.max() + 1) + self.texts)
            elsewhere = _sums_by_key(key, tag_counts) - _sums_by_key(key_and_sentence, tag_counts)
            scores.append(elsewhere / (elsewhere.sum(axis=1, keepdims=True) + 1))
        return scores


def _sums_by_key(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each row of `values` the sum of all the rows that have the same key."""
    has_key = sparse.csr_array((np.ones(len(keys), np.float32), (keys, np.arange(len(keys)))))
    return (has_key @ values)[keys]
