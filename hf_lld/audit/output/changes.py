"""How one set of labels differs from another, in whole classes, tags and entities."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hf_lld.audit.result import AuditResult
from hf_lld.labels.task import Marks, Task

MOST_PAIRS = 20


class Changes(NamedTuple):
    """The `given` marks, the kind that each `became` or -1, and the `suggested` marks, of which some were `missing`."""

    given: Marks
    became: np.ndarray
    suggested: Marks
    missing: Marks

    @classmethod
    def of(cls, audit: AuditResult) -> "Changes":
        """Compare an audit's suggestions with the given labels."""
        return cls.between(audit.data.task, audit.given, audit.suggested)

    @classmethod
    def between(cls, task: Task, before: np.ndarray, after: np.ndarray) -> "Changes":
        """Compare two classes for each item. Items that had none `before` are left out."""
        given = task.marks(before)
        suggested = task.marks(np.where(before >= 0, after, -1))
        return cls(given, given.found_in(suggested), suggested, suggested.where(suggested.found_in(given) < 0))

    @property
    def wrong(self) -> Marks:
        """The given marks that were changed or removed."""
        return self.given.where(self.became != self.given.kind)

    def pair_counts(self) -> Counter[tuple[int, int]]:
        """Count the changes from each kind to each other. -1 stands for no tag, or no entity."""
        is_changed = self.became != self.given.kind
        pairs = Counter(zip(self.given.kind[is_changed].tolist(), self.became[is_changed].tolist(), strict=True))
        pairs.update((-1, kind) for kind in self.missing.kind.tolist())
        return pairs

    def commonest(self, kinds: Sequence[str]) -> list[dict[str, Any]]:
        """List the commonest changes for the summary, by the names of the `kinds`."""
        names = [*kinds, None]
        ranked = sorted(self.pair_counts().items(), key=lambda pair: (-pair[1], pair[0]))
        return [
            {"label": names[before], "suggested_label": names[after], "rows": count}
            for (before, after), count in ranked[:MOST_PAIRS]
        ]
