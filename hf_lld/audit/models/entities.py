"""Noise in entity tags.

A conditional random field on the scores says which valid sequence is true, and `SpanNoise` turns that into the given
one. Both are fitted together, so an entity is added, removed or retyped as a whole.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from hf_lld.audit.evidence.tokens import Spellings, of_next_word
from hf_lld.audit.models.chain import TINY, Chains
from hf_lld.audit.models.likelihood import MOST_RATE, Fit, Likelihood, review_weight
from hf_lld.audit.models.random_field import FieldInputs, RandomField
from hf_lld.audit.models.span_noise import SpanNoise, SpanRates
from hf_lld.labels.kinds import iob
from hf_lld.labels.texts import LabelledTexts

MAX_FITTED_CELLS = 600_000
# Longer texts are judged in pieces, as a pass takes a step for each position.
LONGEST_CHAIN = 100
# This is the chance that a word's tag is not what a review says. At 0, a sentence could have no sequence at all.
LEAST_CHANCE = np.float32(1e-9)
# A word is no name if its other uses are tagged O over this many times as often as they are tagged as an entity.
NO_NAME_ODDS = 4
# This is the standard deviation of the prior on how far reviews move a weight of the field. Each review counts for many
# given sentences, so without that prior the accidents of a few reviewed sentences would decide the whole fit.
REVIEW_SHIFT = 0.3


def false_leads(given: np.ndarray, spellings: Spellings) -> tuple[np.ndarray, np.ndarray]:
    """Find the words such as "The" that a rule on capitals would take for names, and those that one seems to have.

    Returns:
        Which labelled words have a capital only because they start a sentence, and are hardly ever part of an entity
        elsewhere; and which of those the `given` tags make an entity of one word.
    """
    word = spellings.word
    other_uses = ~spellings.is_false_lead
    tagged = np.bincount(word[other_uses & (given > 0)], minlength=word.max() + 1)[word]
    untagged = np.bincount(word[other_uses & (given == 0)], minlength=word.max() + 1)[word]
    is_lead = spellings.is_false_lead & (untagged > NO_NAME_ODDS * tagged) & (given >= 0)
    is_whole_entity = iob.is_begin(given) & ~iob.is_inside(of_next_word(given, spellings.is_first))
    return is_lead, is_lead & is_whole_entity


@dataclass(frozen=True, eq=False)
class EntityNoise:
    """The given tags of some sentences, laid out for fitting a random field and rates of error to them.

    Attributes:
        given: Each word's given tag, or -1.
        tags: How many tags there are.
        misled: The share of the `false_leads` that a rule seems to have tagged, or 0 if no rule is supposed.
        starts_sentence: Marks the first word of each row.
        starts_chain: Marks those too at which a long row is cut into pieces.
        chains: Those pieces.
        noise: How true tags turn into given ones.
        distinct: The words of one copy of each labelled sentence. The sentences are in a random order.
        fitted: The first of those, to which the model is fitted.
    """

    given: np.ndarray
    tags: int
    misled: float
    starts_sentence: np.ndarray
    starts_chain: np.ndarray
    chains: Chains
    noise: SpanNoise
    distinct: np.ndarray
    fitted: np.ndarray

    @classmethod
    def of(cls, data: LabelledTexts, groups: np.ndarray, is_false_lead: np.ndarray, misled: float) -> Self:
        """Lay out the tags of `data`, in which a rule may have tagged the share `misled` of the false leads.

        `groups` has each row's distinct text.
        """
        task = data.task
        tags = len(data.classes)
        position = np.arange(task.items) - task.for_items(task.starts[:-1])
        starts_sentence = position == 0
        # A row is never cut at a word that is tagged as part of an entity.
        starts_chain = starts_sentence | ((position % LONGEST_CHAIN == 0) & (data.given <= 0))
        labelled_rows = np.flatnonzero(data.is_labelled)
        _, first_copies = np.unique(groups[labelled_rows], return_index=True)
        distinct = task.items_of(labelled_rows[first_copies])
        return cls(
            given=data.given,
            tags=tags,
            misled=misled,
            starts_sentence=starts_sentence,
            starts_chain=starts_chain,
            chains=Chains(starts_chain),
            noise=SpanNoise.of(data.given, starts_chain, is_false_lead, tags),
            distinct=distinct,
            fitted=distinct[: MAX_FITTED_CELLS // tags],
        )

    def one_hot(self, tags: np.ndarray) -> np.ndarray:
        """Return `(words, tags)` with a 1 for each word's tag. A word with the tag -1 gets only zeros."""
        return np.eye(self.tags + 1, self.tags, dtype=np.float32)[tags]

    def likelihood(self, field: RandomField, sampled: np.ndarray, hidden_errors: float, start: Fit) -> Likelihood:
        """Return the likelihood of the given tags and of any reviewed ones, as a function of weights and rates.

        Args:
            field: What predicts the true tags.
            sampled: Each word's reviewed tag, or -1.
            hidden_errors: How often a rule is supposed to miss, mistype and break entities, relative to how often it
                is `misled`. That sets the lowest value of those rates.
            start: If there are reviews, this is the fit without them, from which they move the weights.
        """
        cost = _EntityCost.of(self, field, sampled, start.weights)
        hidden = hidden_errors * min(self.misled, 0.5)
        least_rates = SpanRates(
            missing=hidden, mistyped=hidden, broken=hidden, stray=0, misled=min(self.misled, MOST_RATE), overrun=0
        )
        chances = self.noise.chances(self.fitted)
        entities = chances[0] + cost.review_weight * np.count_nonzero(iob.is_begin(sampled[sampled >= 0]))
        support = np.full(field.size + len(least_rates), entities)
        return Likelihood(cost.with_gradients, support, chances, np.array(least_rates), SpanRates._fields)

    def posterior(self, potentials: np.ndarray, transitions: np.ndarray, fit: Fit, is_kept: np.ndarray) -> np.ndarray:
        """Return each word's probability of each true tag, once the given tags are seen.

        The `potentials` and `transitions` are the random field's, and `fit` has the rates of error. The words that
        `is_kept` marks are held at their given tag.
        """
        joint = potentials * self.noise.likelihoods(fit.rates).astype(np.float32)[self.noise.situations]
        joint[is_kept] = self.one_hot(self.given[is_kept]) + TINY ** np.float32(0.5)
        return self.chains.expected(joint, transitions).tags


class _Reviewed(NamedTuple):
    """The reviewed sentences' `chains`, and each of their words' `true_tags` in nearly one-hot form."""

    chains: Chains
    true_tags: np.ndarray


@dataclass(frozen=True, eq=False)
class _EntityCost:
    """The negative log-likelihood of the fitted words' given tags, and of the reviewed words' true tags.

    Arrays have an entry for each fitted word and then for each reviewed one. A sentence may have been reviewed because
    of its given tags, so its true tags count only conditionally on those. That is why its given tags have a negative
    weight: log P(true | given) = log P(true, given) - log P(given).

    Attributes:
        field: What predicts the true tags.
        noise: How those turn into given tags.
        inputs: The field's features of the words.
        chains: Their sentences.
        situations: Each word's situation in `noise`.
        in_situation: `(situations, words)`: 1 where the word is in that situation.
        label_weights: The weight of each word's given tag: 1 if it is fitted, and minus `review_weight` if reviewed.
        prior_weights: 1 for a fitted word, and 0 for a reviewed one, for which the field's normaliser cancels out.
        review_weight: How many given sentences a reviewed one counts for.
        reviewed: The reviewed words, if there are any.
        unreviewed_weights: The field's weights before any review, which are the mean of their prior after one.
    """

    field: RandomField
    noise: SpanNoise
    inputs: FieldInputs
    chains: Chains
    situations: np.ndarray
    in_situation: sparse.csr_array
    label_weights: np.ndarray
    prior_weights: np.ndarray
    review_weight: float
    reviewed: _Reviewed | None
    unreviewed_weights: np.ndarray

    @classmethod
    def of(cls, model: EntityNoise, field: RandomField, sampled: np.ndarray, unreviewed_weights: np.ndarray) -> Self:
        """Gather the `model`'s fitted words, followed by those that have a reviewed tag in `sampled`."""
        reviewed_words = np.flatnonzero(sampled >= 0)
        reviewed = None
        if len(reviewed_words):
            true_tags = model.one_hot(sampled[reviewed_words]) + LEAST_CHANCE
            reviewed = _Reviewed(Chains(model.starts_chain[reviewed_words]), true_tags)
        reviewed_sentences = np.count_nonzero(model.starts_sentence[reviewed_words])
        fitted_sentences = np.count_nonzero(model.starts_sentence[model.fitted])
        weight = review_weight(reviewed_sentences, fitted_sentences)

        words = np.append(model.fitted, reviewed_words)
        is_fitted = np.arange(len(words)) < len(model.fitted)
        situations = model.noise.situations[words]
        in_situation = sparse.csr_array(
            (np.ones(len(words)), (situations, np.arange(len(words)))), shape=(model.noise.situation_count, len(words))
        )
        return cls(
            field=field,
            noise=model.noise,
            inputs=field.inputs(words),
            chains=Chains(model.starts_chain[words]),
            situations=situations,
            in_situation=in_situation,
            label_weights=np.where(is_fitted, 1, -weight).astype(np.float32),
            prior_weights=np.where(is_fitted, 1, 0).astype(np.float32),
            review_weight=weight,
            reviewed=reviewed,
            unreviewed_weights=unreviewed_weights,
        )

    def with_gradients(
        self, weights: np.ndarray, rates: np.ndarray, entropy_weight: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the cost with entropy regularisation, and its gradients by the field's weights and by the rates.

        The cost is a sum of logs of totals over tag sequences. The gradient of each is the expected count of each tag
        and of each pair of tags.
        """
        potentials = self.field.potentials(weights, self.inputs)
        transitions = self.field.transitions(weights)
        joint = potentials * self.noise.likelihoods(rates).astype(np.float32)[self.situations]
        prior = self.chains.expected(potentials, transitions, self.prior_weights)
        posterior = self.chains.expected(joint, transitions, self.label_weights)
        cost = prior.log_total - posterior.log_total
        pair_gradient = prior.pairs - posterior.pairs
        true_counts = posterior.tags * self.label_weights[:, None]

        if self.reviewed is not None:
            last_words = slice(-len(self.reviewed.true_tags), None)
            known = self.reviewed.chains.expected(joint[last_words] * self.reviewed.true_tags, transitions)
            cost -= self.review_weight * known.log_total
            pair_gradient -= self.review_weight * known.pairs
            true_counts[last_words] += self.review_weight * known.tags
        tag_gradient = prior.tags * self.prior_weights[:, None] - true_counts

        if entropy_weight:
            # The collision entropy is minus the log of the sum of all sequences' squared probabilities.
            squared = self.chains.expected(potentials**2, transitions**2, self.prior_weights)
            cost += entropy_weight * (2 * prior.log_total - squared.log_total)
            tag_gradient += 2 * entropy_weight * (prior.tags - squared.tags) * self.prior_weights[:, None]
            pair_gradient += 2 * entropy_weight * (prior.pairs - squared.pairs)

        weight_gradient = self.field.gradient(tag_gradient, pair_gradient, self.inputs, potentials)
        rate_gradient = -self.noise.gradient(rates, self.in_situation @ true_counts)
        if self.reviewed is not None:
            shift = weights - self.unreviewed_weights
            precision = self.review_weight / REVIEW_SHIFT**2
            cost += precision * (shift @ shift) / 2
            weight_gradient = weight_gradient + precision * shift
        return cost, weight_gradient, rate_gradient
