"""What a source of evidence offers the models."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from hf_lld.audit.evidence.space import VectorSpace


class Features(NamedTuple):
    """Vectors of at most unit length, for a linear kernel, and with `quadratic` also for its square."""

    vectors: np.ndarray | sparse.csr_array
    quadratic: bool = False


class Source:
    """Something known of the texts. A subclass gives scores for the kinds of label that it serves.

    Scores are out of sample: none has seen the label that it is about. They are higher for a likelier class, and 0
    where the source knows nothing. The models fit their weights.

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
        return None

    def class_scores(self, targets: np.ndarray) -> list[np.ndarray]:
        """Arrays like `targets`, `(distinct texts, classes)`: the share of a text's copies with each label, or 0."""
        raise NotImplementedError

    def tag_scores(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """`(rows, tags)`. The last column of `targets` marks the labelled texts, and `groups` has each row's text."""
        raise NotImplementedError

    def word_scores(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """Arrays like `targets`, `(words, tags)`, in which each word counts by its weight."""
        raise NotImplementedError

    def features(self, texts: np.ndarray) -> list[Features]:
        """Ways to compare some distinct texts with others, through which a reviewed text speaks for its like."""
        return []


def space_of(sources: Sequence[Source]) -> VectorSpace | None:
    return next((source.space for source in sources if source.space), None)
