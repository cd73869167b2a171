"""How one set of labels differs from another, in whole classes, tags and entities."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hf_lld.audit.result import AuditResult
from hf_lld.labels.task import Marks, Task

MOST_PAIRS = 20
# This stands for no tag, or no entity, where a kind is expected.
NO_KIND = -1


class Changes(NamedTuple):
    """The difference between two sets of labels.

    A mark is a class, tag or entity that a row has, and its kind says which class, tag or type that is.

    Attributes:
        given: The marks before.
        became: For each of those, the kind that the same items have afterwards, or `NO_KIND`.
        suggested: The marks afterwards.
        missing: Those of them whose items had no mark before.
    """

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
        """Find the classes, tags or entities that were changed, removed or added between two sets of labels.

        `before` and `after` have a class id for each item. Items that had none `before` are left out.
        """
        given = task.marks(before)
        suggested = task.marks(np.where(before >= 0, after, -1))
        missing = suggested.where(suggested.kinds_in(given) == NO_KIND)
        return cls(given, given.kinds_in(suggested), suggested, missing)

    @property
    def wrong(self) -> Marks:
        """The given marks that were changed or removed."""
        return self.given.where(self.became != self.given.kind)

    @property
    def added(self) -> Marks:
        """The suggested marks that were not given: those that were missing, and those that replace another kind."""
        return self.suggested.where(self.suggested.kinds_in(self.given) != self.suggested.kind)

    def pair_counts(self) -> Counter[tuple[int, int]]:
        """Count the changes from each kind to each other, as `{(before, after): count}`."""
        is_changed = self.became != self.given.kind
        pairs = Counter(zip(self.given.kind[is_changed].tolist(), self.became[is_changed].tolist(), strict=True))
        pairs.update((NO_KIND, kind) for kind in self.missing.kind.tolist())
        return pairs

    def ranked_pairs(self) -> list[tuple[tuple[int, int], int]]:
        """Return the entries of `pair_counts`, commonest first, and in the order of the kinds where they tie."""
        return sorted(self.pair_counts().items(), key=lambda entry: (-entry[1], entry[0]))

    def commonest(self, kinds: Sequence[str], new_label_key: str = "suggested_label") -> list[dict[str, Any]]:
        """List the commonest changes for the summary, by the names of the `kinds`, or `None` for no tag or entity."""
        names: dict[int, str | None] = dict(enumerate(kinds))
        names[NO_KIND] = None
        return [
            {"label": names[before], new_label_key: names[after], "rows": count}
            for (before, after), count in self.ranked_pairs()[:MOST_PAIRS]
        ]
