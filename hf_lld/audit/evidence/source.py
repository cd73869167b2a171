"""What a source of evidence offers the models."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from hf_lld.audit.evidence.space import VectorSpace

# This is `Source.word_scores` with the words' weights fixed, so it takes only the targets.
WordScorer = Callable[[np.ndarray], list[np.ndarray]]


class Features(NamedTuple):
    """Vectors of at most unit length, for a linear kernel, and with `quadratic` also for its square."""

    vectors: np.ndarray | sparse.csr_array
    quadratic: bool = False


class Source:
    """Something known of the texts. A subclass gives scores for the kinds of label that it serves.

    Scores are out of sample: none has seen the label that it is about. They are higher for a likelier class, and 0
    where the source knows nothing. The models fit their weights. No method changes a source, so it gives the same
    scores for the same targets whatever it was asked before.

    Attributes:
        name: What `summary.json` lists it as.
        is_literal: Whether it sees the very words, and so can learn a keyword rule exactly, errors and all.
        knows_task: Whether it was trained on the task itself, and so has a vote in the search for systematic noise.
        is_readable: Whether it can make sense of the texts' language.
        is_graded: Whether it says how sure it is. If not, its own errors cannot be told from wrong labels.
        space: Its dense vectors, in which systematic noise is sought.
        tag_logits: `(rows, tags)`, if it has log odds of its own for tags.
    """

    name: str
    is_literal: ClassVar[bool] = False
    knows_task: ClassVar[bool] = False
    is_readable: bool = True
    is_graded: bool = True
    space: VectorSpace | None = None

    @property
    def tag_logits(self) -> np.ndarray | None:
        """The source's own log odds that each row has each tag. Most sources have none."""
        return None

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        """Learn from `targets`, and return one or more arrays of scores for each distinct text's classes.

        Args:
            targets: `(distinct texts, classes)`: the share of a text's copies that have each label, or zeros for a
                text without a label. Each array of scores has the same shape.
        """
        raise NotImplementedError

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Learn from `targets`, and return a score for each row's having each tag, as `(rows, tags)`.

        Args:
            targets: `(distinct texts, tags + 1)`: the share of a text's copies that have each tag. The last column
                is 1 for a text that has a label, and else 0.
            groups: Each row's distinct text.
        """
        raise NotImplementedError

    def word_scores(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """Learn from `targets`, and return one or more arrays of scores for each word's tags.

        Args:
            targets: `(words, tags)`: the probability of each tag. Each array of scores has the same shape.
            weights: How much each word counts in learning.
        """
        raise NotImplementedError

    def word_scorer(self, weights: np.ndarray) -> WordScorer:
        """Return `word_scores` with the weights fixed. A source overrides this to share work between such calls."""
        return partial(self.word_scores, weights=weights)

    def features(self, texts: np.ndarray) -> list[Features]:
        """Return feature vectors of some distinct texts, by which a review of one text can correct similar texts."""
        return []


def space_of(sources: Sequence[Source]) -> VectorSpace | None:
    """Return the dense vectors of the first source that has any."""
    return next((source.space for source in sources if source.space is not None), None)
