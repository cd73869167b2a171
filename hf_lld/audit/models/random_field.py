"""A conditional random field over IOB2 tags, whose features are the sources' scores and the words' shapes.

It has few weights, as all types of entity share them. A tag's logit is the sum of two parts: one for its prefix, B- or
I-, which says where entities are, and one for its type. The tag O has the logit 0.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hf_lld.audit.evidence.ridge import chunks
from hf_lld.audit.models.likelihood import whitening
from hf_lld.audit.models.span_noise import BEGIN, INSIDE
from hf_lld.labels.kinds import iob

MAX_LOGIT = 20
LEAST_POTENTIAL, MOST_POTENTIAL = np.exp(np.array([-MAX_LOGIT, MAX_LOGIT], dtype=np.float32))
MAX_ADJOINING_LOGIT = 5.0
# Scores also count on a logarithmic scale, down to about this size.
SMALL_SCORE = 0.05


class FieldInputs(NamedTuple):
    """Some words' features: `for_prefixes`, `(words, features)`, and `for_types`, `(features, words, types)`."""

    for_prefixes: np.ndarray
    for_types: np.ndarray


@dataclass(frozen=True, eq=False)
class RandomField:
    """The features of the field, which turn any vector of weights into potentials and transitions for `Chains`.

    That vector has four parts: a weight for B- and for I- on each feature for prefixes, a weight for each feature for
    types, a bias for each type, and a logit for an entity's coming straight after another.

    Attributes:
        scores: The sources' arrays of `(words, tags)`.
        shapes: `(words, features)`, from `Spellings`.
        mean: The mean of the features for prefixes.
        basis: The matrix that whitens them.
        type_scales: The spread of each feature for types.
        may_follow: `[before, after]`: marks the pairs of tags that IOB2 allows.
        adjoins: Marks those in which an entity starts straight after another.
    """

    scores: list[np.ndarray]
    shapes: np.ndarray
    mean: np.ndarray
    basis: np.ndarray
    type_scales: np.ndarray
    may_follow: np.ndarray
    adjoins: np.ndarray

    @classmethod
    def of(cls, scores: list[np.ndarray], shapes: np.ndarray, examples: np.ndarray) -> Self:
        """Build the field, with its features scaled to suit the `examples`: some words that are part of an entity."""
        if not len(examples):
            examples = np.arange(1)
        unscaled = _unscaled_inputs(scores, shapes, examples)
        mean, basis = whitening(unscaled.for_prefixes)
        type_scales = unscaled.for_types.std(axis=(1, 2), keepdims=True) + np.float32(0.01)
        tags = np.arange(scores[0].shape[1])
        adjoins = (tags[:, None] > 0) & iob.is_begin(tags)
        return cls(scores, shapes, mean, basis, type_scales, iob.may_follow(len(tags)), adjoins)

    @property
    def tags(self) -> int:
        return self.scores[0].shape[1]

    @property
    def size(self) -> int:
        """The length of a vector of weights."""
        return sum(self._part_sizes)

    @property
    def _part_sizes(self) -> list[int]:
        """The lengths of the four parts of a vector of weights. The features for prefixes include a constant."""
        return [2 * (len(self.mean) + 1), len(self.type_scales), self.tags // 2, 1]

    def first_weights(self, given: np.ndarray) -> np.ndarray:
        """Return the weights under which every word is as likely to be in an entity as the `given` tags are.

        At weights of zero nearly every word would be in one. An optimiser's first steps from there are so long that
        it can end where the logits are clipped, and never come back.
        """
        odds_for_each_tag = (np.count_nonzero(given > 0) + 1) / (np.count_nonzero(given == 0) + 1) / (self.tags - 1)
        weights = np.zeros(self.size)
        # The first two are the constants for B- and I-.
        weights[:2] = np.log(odds_for_each_tag)
        return weights

    def inputs(self, words: np.ndarray | slice) -> FieldInputs:
        """Return some words' scaled features. The first of those for prefixes is the constant 1."""
        unscaled = _unscaled_inputs(self.scores, self.shapes, words)
        whitened = (unscaled.for_prefixes - self.mean) @ self.basis
        with_constant = np.pad(whitened, ((0, 0), (1, 0)), constant_values=1)
        return FieldInputs(with_constant, unscaled.for_types / self.type_scales)

    def of_all_words(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return every word's potentials, and the transitions, under some weights."""
        parts = [self.potentials(weights, self.inputs(chunk)) for chunk in chunks(len(self.shapes))]
        return np.concatenate(parts), self.transitions(weights)

    def potentials(self, weights: np.ndarray, inputs: FieldInputs) -> np.ndarray:
        """Return the exponential of each tag's logit, `(words, tags)`, for the words that have these `inputs`."""
        part_ends = np.cumsum(self._part_sizes[:-1])
        prefix_weights, type_weights, type_bias, _ = np.split(weights.astype(np.float32), part_ends)
        type_logits = np.tensordot(type_weights, inputs.for_types, 1) + type_bias
        prefix_logits = inputs.for_prefixes @ prefix_weights.reshape(-1, 2)
        logits = np.zeros((len(prefix_logits), self.tags), dtype=np.float32)
        logits[:, BEGIN] = type_logits + prefix_logits[:, :1]
        logits[:, INSIDE] = type_logits + prefix_logits[:, 1:]
        return np.exp(logits.clip(-MAX_LOGIT, MAX_LOGIT))

    def transitions(self, weights: np.ndarray) -> np.ndarray:
        """Return the factor for each pair of tags: 0 if IOB2 forbids it, a fitted one where entities adjoin, else 1."""
        adjoining_logit = weights[-1].clip(-MAX_ADJOINING_LOGIT, MAX_ADJOINING_LOGIT)
        factors = np.where(self.adjoins, np.exp(adjoining_logit), 1)
        return np.where(self.may_follow, factors, 0).astype(np.float32)

    def gradient(
        self, tag_gradient: np.ndarray, pair_gradient: np.ndarray, inputs: FieldInputs, potentials: np.ndarray
    ) -> np.ndarray:
        """Turn a cost's gradients by the log potentials and by the log transitions into its gradient by the weights."""
        # A logit that was clipped does not follow the weights.
        is_clipped = (potentials <= LEAST_POTENTIAL) | (potentials >= MOST_POTENTIAL)
        prefix_gradient, type_gradient = _sums_by_prefix_and_type(np.where(is_clipped, np.float32(0), tag_gradient))
        parts = [
            (inputs.for_prefixes.T @ prefix_gradient).ravel(),
            inputs.for_types.reshape(len(inputs.for_types), -1) @ type_gradient.ravel(),
            type_gradient.sum(axis=0),
            [pair_gradient[self.adjoins].sum()],
        ]
        return np.concatenate(parts)


def _unscaled_inputs(scores: list[np.ndarray], shapes: np.ndarray, words: np.ndarray | slice) -> FieldInputs:
    """Return some words' features: their shapes, and each source's scores on a linear and on a logarithmic scale."""
    for_prefixes = [shapes[words]]
    for_types = []
    for tag_scores in scores:
        prefix_scores, type_scores = _sums_by_prefix_and_type(tag_scores[words])
        with_any_entity = np.column_stack([prefix_scores, prefix_scores.sum(axis=1)])
        for_prefixes += [prefix_scores, np.arcsinh(with_any_entity / SMALL_SCORE)]
        type_scores -= type_scores.mean(axis=1, keepdims=True)
        for_types += [type_scores, np.arcsinh(type_scores / SMALL_SCORE)]
    return FieldInputs(np.hstack(for_prefixes), np.stack(for_types))


def _sums_by_prefix_and_type(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add up `(words, tags)` in two ways: into `(words, 2)` for B- and I-, and into `(words, types)`. O is left out."""
    begin = values[:, BEGIN]
    inside = values[:, INSIDE]
    # A product with ones sums a short last axis faster than `sum` does.
    ones = np.ones(begin.shape[1], dtype=values.dtype)
    return np.column_stack([begin @ ones, inside @ ones]), begin + inside
