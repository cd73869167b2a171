"""What a source of opinions offers the audit."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

Vectors: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class View:
    """One opinion on each distinct text, formed without that text's own label.

    Attributes:
        name: What formed it.
        scores: `(texts, classes)`, higher for a likelier class, and 0 where the view knows nothing.
        literal: Whether it sees the very words, and so can learn a keyword rule exactly, errors and all.
    """

    name: str
    scores: np.ndarray
    literal: bool = False


class Source(Protocol):
    """Something known of each distinct text."""

    def views(self, targets: np.ndarray) -> list[View]:
        """`targets`, `(texts, classes)`, holds the share of a text's copies with each label, or zeros for none."""

    def likeness(self, texts: np.ndarray) -> list["Likeness"]:
        """Ways to compare some texts with others, through which a reviewed text speaks for its like."""


@dataclass(frozen=True)
class Likeness:
    """Vectors of at most unit length. With `curved`, their squared products count too."""

    vectors: Vectors
    curved: bool = False
