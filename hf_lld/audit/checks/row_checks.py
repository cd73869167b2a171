"""The checks of an audit that depend on the texts alone, and so are the same after any review."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hf_lld.audit.checks.duplicates import duplicate_groups
from hf_lld.audit.checks.outliers import Outliers, find_outliers
from hf_lld.audit.evidence.evidence import Evidence, vectors_in
from hf_lld.labels.texts import LabelledTexts


@dataclass(frozen=True, eq=False)
class RowChecks:
    """Finds stray rows and duplicates when they are first asked for, and keeps them.

    Attributes:
        columns: The texts, column by column.
        vectors: One for each row, if there are any.
        copies: Each row's group of exact copies.
    """

    columns: Sequence[Sequence[str]]
    vectors: np.ndarray | None
    copies: np.ndarray

    @classmethod
    def of(cls, data: LabelledTexts, evidence: Sequence[Evidence], copies: np.ndarray) -> Self:
        """Set up the checks of some rows, with any vectors among their `evidence`."""
        vectors = vectors_in(evidence)
        return cls(list(data.columns.values()), None if vectors is None else vectors.of_texts, copies)

    @cached_property
    def outliers(self) -> Outliers:
        return find_outliers(self.columns, self.vectors, self.copies)

    @cached_property
    def duplicate_of(self) -> np.ndarray:
        """The first row of which each is a copy or a near-copy, or -1."""
        rows = np.arange(len(self.copies))
        if not self.columns and self.vectors is None:
            return np.full(len(rows), -1)
        firsts = duplicate_groups(self.columns, self.vectors)
        return np.where(firsts == rows, -1, firsts)
