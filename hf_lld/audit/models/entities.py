"""Noise in entity tags.

A conditional random field on the scores says which valid sequence is true, and `SpanNoise` turns that into the given
one. Both are fitted together, so an entity is added, removed or retyped as a whole.
"""

import numpy as np
from scipy import sparse

from hf_lld.audit.evidence.ridge import chunks
from hf_lld.audit.evidence.tokens import Spellings, of_next_word
from hf_lld.audit.models.chain import TINY, Chains
from hf_lld.audit.models.likelihood import MOST_RATE, Fit, Likelihood, review_weight, whitening
from hf_lld.audit.models.span_noise import SpanNoise, SpanRates
from hf_lld.labels.kinds import iob
from hf_lld.labels.texts import LabelledTexts

MAX_FITTED_CELLS = 600_000
# Longer texts are judged in pieces, as a pass takes a step for each position.
LONGEST_CHAIN = 100
MAX_LOGIT = 20
# Scores also count on a logarithmic scale, down to about this size.
SMALL_SCORE = 0.05
# The chance that a word's tag is not what it is known to be. At 0, a sentence could have no sequence at all.
LEAST_CHANCE = np.float32(1e-9)


def false_leads(given: np.ndarray, spellings: Spellings) -> tuple[np.ndarray, np.ndarray]:
    """Mark the words whose capital only starts a sentence, and are no entity elsewhere; and those tagged as one."""
    word, is_lead = spellings.word, spellings.is_false_lead
    tagged, untagged = (np.bincount(word, ~is_lead & marked)[word] for marked in (given > 0, given == 0))
    is_lead = is_lead & (untagged > 4 * tagged) & (given >= 0)
    return is_lead, is_lead & iob.is_begin(given) & ~iob.is_inside(of_next_word(given, spellings.is_first))


class EntityNoise:
    """The given tags of `data`, in which a rule may have tagged the share `misled` of the words in `is_false_lead`."""

    def __init__(self, data: LabelledTexts, groups: np.ndarray, is_false_lead: np.ndarray, misled: float) -> None:
        task, self.given, self.tags, self.misled = data.task, data.given, len(data.classes), misled
        position = np.arange(task.items) - task.for_items(task.starts[:-1])
        self.starts_sentence = position == 0
        self.is_first = self.starts_sentence | ((position % LONGEST_CHAIN == 0) & (self.given <= 0))
        self.chains = Chains(self.is_first)
        self.noise = SpanNoise(self.given, self.is_first, is_false_lead, self.tags)
        rows = np.flatnonzero(data.is_labelled)
        self.distinct = task.items_of(rows[np.unique(groups[rows], return_index=True)[1]])
        self.fitted = self.distinct[: MAX_FITTED_CELLS // self.tags]

    def one_hot(self, tags: np.ndarray) -> np.ndarray:
        return np.eye(self.tags + 1, self.tags, dtype=np.float32)[tags]

    def likelihood(self, field: "Field", sampled: np.ndarray, hidden_errors: float) -> Likelihood:
        """Of the given tags, and of any that are `sampled`. A rule has so many `hidden_errors` for each that shows."""
        checked = np.flatnonzero(sampled >= 0)
        words, tail = np.append(self.fitted, checked), slice(len(self.fitted), None)
        reviews = self.starts_sentence[checked].sum()
        weight = review_weight(reviews, self.starts_sentence[self.fitted].sum())
        of_label = np.repeat(np.array([1, -weight], np.float32), [len(self.fitted), len(checked)])
        of_prior = (of_label > 0).astype(np.float32)
        chains, inputs, situations = Chains(self.is_first[words]), field.inputs(words), self.noise.situations[words]
        by_situation = sparse.csr_array(
            (np.ones(len(words)), (situations, np.arange(len(words)))), (4 * self.tags + 1, len(words))
        )
        checked_chains = Chains(self.is_first[checked]) if reviews else None
        truths = self.one_hot(sampled[checked]) + LEAST_CHANCE

        def cost(weights: np.ndarray, rates: np.ndarray, push: float) -> tuple[float, np.ndarray, np.ndarray]:
            potentials, transitions = field.potentials(weights, *inputs), field.transitions(weights)
            joint = potentials * self.noise.likelihoods(rates).astype(np.float32)[situations]
            prior, seen = (
                chains.expected(potentials, transitions, of_prior),
                chains.expected(joint, transitions, of_label),
            )
            value, pairs = prior.log_total - seen.log_total, prior.pairs - seen.pairs
            counts = seen.tags * of_label[:, None]
            if checked_chains:
                known = checked_chains.expected(joint[tail] * truths, transitions)
                value, pairs = value - weight * known.log_total, pairs - weight * known.pairs
                counts[tail] += weight * known.tags
            by_tag = prior.tags * of_prior[:, None] - counts
            if push:
                twice = chains.expected(potentials**2, transitions**2, of_prior)
                value += push * (2 * prior.log_total - twice.log_total)
                by_tag += 2 * push * (prior.tags - twice.tags) * of_prior[:, None]
                pairs += 2 * push * (prior.pairs - twice.pairs)
            by_weight = field.gradient(by_tag, pairs, *inputs)
            return value, by_weight, -self.noise.gradient(rates, by_situation @ counts)

        hidden = hidden_errors * min(self.misled, 0.5)
        least = np.array(SpanRates(hidden, hidden, hidden, 0, min(self.misled, MOST_RATE), 0))
        chances = self.noise.chances(self.fitted)
        entities = chances[0] + weight * iob.is_begin(sampled[checked]).sum()
        return Likelihood(cost, np.full(field.size + len(least), entities), chances, least, SpanRates._fields)

    def posterior(self, potentials: np.ndarray, transitions: np.ndarray, fit: Fit, is_kept: np.ndarray) -> np.ndarray:
        joint = potentials * self.noise.likelihoods(fit.rates).astype(np.float32)[self.noise.situations]
        joint[is_kept] = self.one_hot(self.given[is_kept]) + TINY ** np.float32(0.5)
        return self.chains.expected(joint, transitions).tags


class Field:
    """The features of a conditional random field. It has few weights, as all types share them.

    Args:
        scores: Arrays of `(words, tags)`.
        shapes: Those of `Spellings`.
        examples: Some words that are part of an entity, which set the features' scales.
    """

    def __init__(self, scores: list[np.ndarray], shapes: np.ndarray, examples: np.ndarray) -> None:
        self.scores, self.shapes, self.tags = scores, shapes, scores[0].shape[1]
        general, by_type = self._raw(examples if len(examples) else np.arange(1))
        self.mean, self.basis = whitening(general)
        self.type_scales = by_type.std(axis=(1, 2), keepdims=True) + np.float32(0.01)
        # For B- and for I-, a weight for each general feature; then for each score of the types, each type, and for
        # an entity straight after another.
        self._cuts = np.cumsum([2 * (len(self.mean) + 1), len(by_type), self.tags // 2])
        self.size = self._cuts[-1] + 1
        tags = np.arange(self.tags)
        self._allowed, self._adjoins = iob.may_follow(self.tags), (tags[:, None] > 0) & iob.is_begin(tags)

    def inputs(self, words: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """`(words, features)` for where entities are, and `(features, words, types)` for their types."""
        general, by_type = self._raw(words)
        general = np.pad((general - self.mean) @ self.basis, ((0, 0), (1, 0)), constant_values=1)
        return general, by_type / self.type_scales

    def of_all_words(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The potentials and the transitions."""
        parts = [self.potentials(weights, *self.inputs(chunk)) for chunk in chunks(len(self.shapes))]
        return np.concatenate(parts), self.transitions(weights)

    def potentials(self, weights: np.ndarray, general: np.ndarray, by_type: np.ndarray) -> np.ndarray:
        for_places, for_scores, bias, _ = np.split(weights.astype(np.float32), self._cuts)
        types, places = np.tensordot(for_scores, by_type, 1) + bias, general @ for_places.reshape(-1, 2)
        logits = np.zeros((len(general), self.tags), dtype=np.float32)
        logits[:, 1::2], logits[:, 2::2] = types + places[:, :1], types + places[:, 1:]
        return np.exp(logits.clip(-MAX_LOGIT, MAX_LOGIT))

    def transitions(self, weights: np.ndarray) -> np.ndarray:
        return (self._allowed * np.exp(weights[-1].clip(-MAX_LOGIT / 4, MAX_LOGIT / 4) * self._adjoins)).astype(
            np.float32
        )

    def gradient(self, by_tag: np.ndarray, by_pair: np.ndarray, general: np.ndarray, by_type: np.ndarray) -> np.ndarray:
        """By the weights, from that by the logs of the potentials and of the transitions."""
        places, types = _places_and_types(by_tag)
        by_score = by_type.reshape(len(by_type), -1) @ types.ravel()
        return np.concatenate(
            [(general.T @ places).ravel(), by_score, types.sum(axis=0), [by_pair[self._adjoins].sum()]]
        )

    def _raw(self, words: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        general, by_type = [self.shapes[words]], []
        for scores in self.scores:
            places, types = _places_and_types(scores[words])
            general += [places, np.arcsinh(np.column_stack([places, places.sum(axis=1)]) / SMALL_SCORE)]
            types -= types.mean(axis=1, keepdims=True)
            by_type += [types, np.arcsinh(types / SMALL_SCORE)]
        return np.hstack(general), np.stack(by_type)


def _places_and_types(by_tag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums over the types, for B- and for I-, and over those two for each type."""
    begin, inside = by_tag[:, 1::2], by_tag[:, 2::2]
    ones = np.ones(begin.shape[1], dtype=by_tag.dtype)
    return np.column_stack([begin @ ones, inside @ ones]), begin + inside
