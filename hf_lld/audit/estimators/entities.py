"""The estimator of each word's entity tag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from hf_lld.audit.estimators.estimator import Estimate, Estimator, Fits, PatternKind, Proposal, list_estimate
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.evidence.tokens import Spellings
from hf_lld.audit.models.chain import Chains
from hf_lld.audit.models.entities import EntityNoise, false_leads
from hf_lld.audit.models.likelihood import FIRST_RATE, Fit
from hf_lld.audit.models.random_field import RandomField
from hf_lld.audit.models.span_noise import SpanRates
from hf_lld.audit.policy import Finding, Policy
from hf_lld.labels.kinds import iob
from hf_lld.labels.texts import LabelledTexts

# A rule's other errors repeat with each word, so no source can see them. Each kind is taken to be this frequent,
# relative to those that show. This was chosen on wikigold's training sentences. Counts alone cannot place them.
HIDDEN_ERRORS = 0.7
# Self-training: after a review, the sources learn again from the posterior, in which a reviewed word counts more.
ROUNDS = 3
REVIEWED_WORD_WEIGHT = 5
# In a small set, a word's tag is changed only if this many other sentences tag it otherwise.
PRECEDENTS = 2


@dataclass(frozen=True, eq=False)
class EntityProblem:
    """All that a fit of the entities' noise starts from.

    Attributes:
        data: The sentences and their given tags.
        sources: What is known of each word.
        spellings: How each word is written.
        model: The model of the noise, with or without a rule's errors.
        weights: How much each word's tag teaches the sources.
    """

    data: LabelledTexts
    sources: Sequence[Source]
    spellings: Spellings
    model: EntityNoise
    weights: np.ndarray

    def solve(
        self, believed: np.ndarray, sampled: np.ndarray, start: Fit | None, is_fixed: np.ndarray, policy: Policy
    ) -> tuple[Estimate, Fit]:
        """Let the sources learn from the `believed` tags, and fit the noise. Returns the estimate and its fit.

        Args:
            believed: `(words, tags)`: the probabilities that the sources first learn from.
            sampled: Each word's reviewed tag, or -1.
            start: The fit without reviews, once there is one.
            is_fixed: Marks the words whose given tag must stay.
            policy: What decides.
        """
        model = self.model
        given = self.data.given
        is_checked = sampled >= 0
        weights = np.where(is_checked, np.float32(REVIEWED_WORD_WEIGHT), self.weights)
        by_counts = all(source.is_literal for source in self.sources)
        scorers = [source.word_scorer(weights) for source in self.sources]
        earlier = None
        for _ in range(ROUNDS if is_checked.any() else 1):
            believed = np.where(is_checked[:, None], model.one_hot(sampled), believed)
            scores = [each for scorer in scorers for each in scorer(believed)]
            field = RandomField.of(scores, self.spellings.shapes, model.fitted[given[model.fitted] > 0])
            start = start or Fit(field.first_weights(given), np.full(len(SpanRates._fields), FIRST_RATE))
            likelihood = model.likelihood(field, sampled, 0.0 if by_counts else HIDDEN_ERRORS, start)
            kind = "entities by counts" if by_counts else "entities"
            free, fit = policy.list_fits(likelihood, earlier or start, kind)
            earlier = free
            free_field = field.of_all_words(free.weights)
            unconfirmed = self._unconfirmed(model.chains.expected(*free_field).tags, sampled, policy)
            is_kept = is_fixed | ((given > 0) & unconfirmed[iob.type_of(given)])
            believed_field = free_field if fit is free else field.of_all_words(fit.weights)
            believed = model.posterior(*believed_field, fit, is_kept)
        ranking = model.posterior(*free_field, free.suspicious(), np.zeros_like(is_kept))
        estimate = list_estimate(self.data, policy, believed, ranking, unconfirmed)
        if model.misled:
            estimate = replace(estimate, finding=Finding.RULES)
        return estimate, free

    def _unconfirmed(self, pred_probs: np.ndarray, sampled: np.ndarray, policy: Policy) -> np.ndarray:
        """Mark the types that other sentences hardly confirm, unless a review has found them wrong somewhere."""
        given = self.data.given
        first_words = self.model.distinct[iob.is_begin(given[self.model.distinct])]
        types = iob.type_of(given[first_words])
        is_confirmed = iob.type_of(pred_probs[first_words].argmax(axis=1)) == types
        unconfirmed = policy.unconfirmed(types, is_confirmed, self.model.tags // 2)
        is_wrong = (given > 0) & (sampled >= 0) & (iob.type_of(sampled) != iob.type_of(given))
        unconfirmed[iob.type_of(given[is_wrong])] = False
        return unconfirmed


@dataclass(frozen=True, eq=False)
class EntityEstimator(Estimator):
    """An estimator that keeps its `problem` and its `fit`, from which the fit after a review starts."""

    problem: EntityProblem
    fit: Fit

    def corrected(self, sampled: np.ndarray, fair_rows: np.ndarray, policy: Policy) -> Estimate:
        is_labelled = self.problem.data.given >= 0
        believed = np.where(is_labelled[:, None], self.estimate.probabilities, np.float32(0))
        estimate, _ = self.problem.solve(believed, sampled, self.fit, np.zeros_like(is_labelled), policy)
        return estimate

    def suggested(self, probabilities: np.ndarray) -> np.ndarray:
        given = self.problem.data.given
        tags = self.likeliest(probabilities)
        # Among many types even the likeliest is often wrong, and a wrong entity is worse than none.
        is_unsure = (tags != given) & (given >= 0) & (probabilities[np.arange(len(tags)), tags] < 0.5)
        span = np.cumsum(~iob.is_inside(tags) & ~iob.is_inside(given))
        return np.where(np.isin(span, span[is_unsure]), given, tags)

    def likeliest(self, weights: np.ndarray) -> np.ndarray:
        return Chains(self.problem.model.starts_sentence).likeliest(weights)


def fit_entities(
    data: LabelledTexts, groups: np.ndarray, sources: Sequence[Source], spellings: Spellings, policy: Policy
) -> Fits:
    """Judge each word's tag. If a rule on capitals seems to have tagged them, also propose that rule's errors.

    `groups` has each row's distinct text.
    """
    texts = data.task.for_items(groups)
    # Copies of a sentence count as one.
    copies = np.bincount(groups, data.is_labelled).clip(1)[groups]
    weights = data.task.for_items(np.where(data.is_labelled, 1 / copies, 0)).astype(np.float32)
    no_words = np.zeros(data.task.items, dtype=bool)

    def fitted(problem: EntityProblem, is_fixed: np.ndarray) -> EntityEstimator:
        unreviewed = np.full(data.task.items, -1)
        estimate, fit = problem.solve(problem.model.one_hot(data.given), unreviewed, None, is_fixed, policy)
        return EntityEstimator(sources, estimate, problem, fit)

    plain = EntityProblem(data, sources, spellings, EntityNoise.of(data, groups, no_words, 0.0), weights)
    is_fixed = no_words
    if not policy.check("entities", iob.is_begin(data.given[plain.model.distinct]).sum()):
        is_fixed = _has_no_case_for_change(data.given, spellings.word, texts, plain.model.distinct)
    cautious = fitted(plain, is_fixed)

    is_lead, is_misled = false_leads(data.given, spellings)
    leads = max(is_lead.sum(), 1)
    if not policy.check("misled_share", _misled_beyond_chance(spellings.word[is_misled], texts[is_misled]) / leads):
        return Fits(cautious)
    model = EntityNoise.of(data, groups, is_lead, float(is_misled.sum() / leads))
    # A false lead would teach the sources the rule's error.
    by_rules = replace(plain, model=model, weights=np.where(is_lead, np.float32(0), weights))
    return Fits(cautious, Proposal(PatternKind.RULES, fitted(by_rules, no_words)))


def _misled_beyond_chance(words: np.ndarray, texts: np.ndarray) -> float:
    """Count the sentences in which false leads were tagged, less two standard errors.

    One word may well be a name only where it starts a sentence, so the commonest does not count.
    """
    uses = np.bincount(np.unique(np.stack([words, texts]), axis=1)[0], minlength=1)
    others = uses.sum() - uses.max()
    return others - 2 * np.sqrt(others)


def _has_no_case_for_change(given: np.ndarray, word: np.ndarray, texts: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Mark the words whose tags should stay, because the rest of the data does not tag them differently.

    There is a case for change if several other sentences give the word another type or leave it out of any entity,
    and they are no fewer than those that agree.

    Args:
        given: Each word's tag.
        word: Each word's number in the vocabulary.
        texts: For each word, the id of its sentence. Copies of a sentence share an id.
        distinct: Selects the words of one copy of each labelled sentence.
    """
    # A word outside any entity has the type -1, which could not index the counts.
    types = iob.type_of(given) + 1
    # A sentence has one say on a word, however often it repeats it.
    uses = np.unique(np.stack([word, types, texts])[:, distinct], axis=1)
    counts = sparse.csr_array((np.ones(uses.shape[1]), uses[:2]), (word.max() + 1, types.max() + 1))
    agreeing = counts[word, types]
    others = counts.sum(axis=1)[word] - agreeing
    lacks = (others < PRECEDENTS) | (others < agreeing)
    # A word's other uses say little of a longer name, so one such word keeps its whole entity unchanged.
    span = np.cumsum(~iob.is_inside(given))
    return (given >= 0) & np.isin(span, span[lacks])
