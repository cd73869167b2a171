"""How true entities turn into given tags. An entity is left out or mistyped as a whole, not word by word.

A false lead is a word such as "The", which has a capital only because it starts a sentence, and which a rule on
capitals would take for a name.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hf_lld.labels.kinds import iob

# These pick the tag O, every B- tag and every I- tag along an axis of tags.
OUTSIDE = 0
BEGIN = slice(1, None, 2)
INSIDE = slice(2, None, 2)


class SpanRates(NamedTuple):
    """The rate of each kind of error.

    Attributes:
        missing: The share of entities that are left out.
        mistyped: The share of the others that get another type.
        broken: The chance that the tags start or stop at a word in the middle of an entity.
        stray: Entities that are not there, for each one that was given.
        misled: The chance that a false lead is tagged as an entity.
        overrun: The chance that the tags run on past the end of an entity.
    """

    missing: float
    mistyped: float
    broken: float
    stray: float
    misled: float
    overrun: float


@dataclass(frozen=True, eq=False)
class SpanNoise:
    """The probability of each word's given tag under each true tag.

    Attributes:
        tags: How many tags there are.
        given: Each word's given tag, or -1.
        is_false_lead: Marks the false leads.
        situations: For each word, a number that stands for three things: whether it is a false lead, whether the word
            before it was tagged as an entity, and its own given tag. The last number is for words without a label.
        type_shares: Each type's share of the given entities.
        entity_density: The given entities for each word that is tagged O.
    """

    tags: int
    given: np.ndarray
    is_false_lead: np.ndarray
    situations: np.ndarray
    type_shares: np.ndarray
    entity_density: float

    @classmethod
    def of(cls, given: np.ndarray, is_first: np.ndarray, is_false_lead: np.ndarray, tags: int) -> Self:
        """Count the `given` entities, and number each word's situation. `is_first` marks where sentences start."""
        follows_entity = iob.previous(given, is_first) > 0
        numbers = np.ravel_multi_index((is_false_lead, follows_entity, given.clip(0)), (2, 2, tags))
        situations = np.where(given >= 0, numbers, 2 * 2 * tags)
        entity_counts = np.bincount(iob.type_of(given[iob.is_begin(given)]), minlength=tags // 2) + 0.5
        density = min(entity_counts.sum() / (np.count_nonzero(given == OUTSIDE) + 1), 1)
        return cls(tags, given, is_false_lead, situations, entity_counts / entity_counts.sum(), density)

    @property
    def situation_count(self) -> int:
        """How many situations there are, with that of a word without a label."""
        return 2 * 2 * self.tags + 1

    def chances(self, words: np.ndarray) -> np.ndarray:
        """Return for each of the `SpanRates` how many errors it would claim among some labelled words if it were 1."""
        entities = int(np.count_nonzero(iob.is_begin(self.given[words])))
        counts = SpanRates(
            missing=entities,
            mistyped=entities,
            broken=int(np.count_nonzero(iob.is_inside(self.given[words]))),
            stray=entities,
            misled=int(np.count_nonzero(self.is_false_lead[words])),
            overrun=entities,
        )
        return np.array(counts)

    def likelihoods(self, values: np.ndarray) -> np.ndarray:
        """Return the probability of each situation's given tag under each true tag, as `(situations, true tags)`.

        `values` holds the `SpanRates`.
        """
        rates = SpanRates(*values)
        types = self.tags // 2
        # The axes are: whether it is a false lead, whether it follows a given entity, its given tag, and its true tag.
        table = np.zeros((2, 2, self.tags, self.tags))
        after_outside = table[:, 0]
        after_entity = table[:, 1]

        # A word that is truly no entity is tagged as one at one rate if it is a false lead, and else at another.
        invented = np.array([rates.stray * self.entity_density, rates.misled])[:, None]
        table[..., OUTSIDE, OUTSIDE] = 1 - invented
        table[..., BEGIN, OUTSIDE] = invented[..., None] * self.type_shares

        # At its first word, a true entity is left out, or is given its own type or another.
        mistyped = rates.mistyped if types > 1 else 0.0
        given_types = np.where(np.eye(types, dtype=bool), 1 - mistyped, mistyped / max(types - 1, 1))
        table[..., OUTSIDE, BEGIN] = rates.missing
        table[..., BEGIN, BEGIN] = (1 - rates.missing) * given_types

        # In either case, the tags of a given entity just before may run on instead.
        after_entity *= 1 - rates.overrun
        after_entity[:, INSIDE] = rates.overrun

        # Inside a true entity, the given tags go on as they began: with O, or with I- of the type that they have.
        table[..., INSIDE] = 0
        after_outside[:, OUTSIDE, INSIDE] = 1 - rates.broken
        after_outside[:, BEGIN, INSIDE] = rates.broken / types
        after_entity[:, INSIDE, INSIDE] = 1 - rates.broken
        after_entity[:, OUTSIDE, INSIDE] = rates.broken / 2
        after_entity[:, BEGIN, INSIDE] = rates.broken / 2 / types

        # Having no label says nothing of the true tag.
        unlabelled = np.ones(self.tags)
        return np.vstack([table.reshape(-1, self.tags), unlabelled])

    def gradient(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Differentiate by the rates in `values` the log-likelihood of `counts`, `(situations, true tags)`."""
        table = self.likelihoods(values)
        cell_gradient = counts / np.maximum(table, 1e-30)
        # The table is linear in each rate, so its change over a step of 1 is its exact derivative.
        derivatives = [self.likelihoods(values + step) - table for step in np.eye(len(values))]
        return np.array([(derivative * cell_gradient).sum() for derivative in derivatives])
