"""Which classes overlap, by the confusion matrix of the disputes. Unlike flags, those exist in clean data too.

A row is disputed if its label is not the one that its text suggests, whether or not the audit would change it.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from hf_lld.audit.output.changes import MOST_PAIRS, NO_KIND, Changes
from hf_lld.audit.result import AuditResult

# One class loses rows to another if at least this share of its rows are disputed in the other's favour.
MIN_LOST_SHARE = 0.03
# They must also be more than random errors would give: twice its mean count for the remaining classes, and this many.
MIN_EXCESS_ROWS = 2


class ClassOverlap(NamedTuple):
    """What the disputes say of the classes, tags or types of entity.

    Attributes:
        disputes: For each of them, how many of its labels are disputed.
        disputed_pairs: The commonest pairs of a label and its alternative, as the summary lists them.
        merge_candidates: The pairs that each lose rows to the other, as the summary lists them.
    """

    disputes: list[int]
    disputed_pairs: list[dict[str, Any]]
    merge_candidates: list[dict[str, Any]]


def open_disputes(audit: AuditResult) -> np.ndarray:
    """Mark the flagged rows, and the disputed ones that no review has settled."""
    return audit.flagged | (audit.estimate.disputed & (audit.scores > 0) & ~audit.data.dropped)


def class_overlap(audit: AuditResult) -> ClassOverlap:
    """Count how the labels would change if every open dispute went to its alternative."""
    task = audit.data.task
    names = task.kinds(audit.classes)
    alternatives = np.where(task.for_items(open_disputes(audit)), audit.alternatives, audit.given)
    changes = Changes.between(task, audit.given, alternatives)
    return ClassOverlap(
        disputes=np.bincount(changes.wrong.kind, minlength=len(names)).tolist(),
        disputed_pairs=changes.commonest(names, new_label_key="alternative"),
        merge_candidates=_merge_candidates(changes, names),
    )


def _merge_candidates(changes: Changes, names: list[str]) -> list[dict[str, Any]]:
    """List the pairs of classes that each lose rows to the other, those that trade the largest share first."""
    # With only two classes, there is no third by which to tell overlap from random errors.
    if len(names) <= 2:
        return []
    counts = changes.pair_counts()
    sizes = np.bincount(changes.given.kind, minlength=len(names)).tolist()
    is_relabelled = (changes.became != changes.given.kind) & (changes.became != NO_KIND)
    lost_in_all = np.bincount(changes.given.kind[is_relabelled], minlength=len(names))

    def loses_rows(source: int, target: int) -> bool:
        """Say whether clearly more of the `source` class's rows go to the `target` than to a typical other class."""
        lost = counts[source, target]
        by_chance = (lost_in_all[source] - lost) / (len(names) - 2)
        return lost >= max(MIN_LOST_SHARE * sizes[source], 2 * by_chance + MIN_EXCESS_ROWS)

    traded_shares = {}
    for (first, second), _ in changes.ranked_pairs():
        if 0 <= first < second and loses_rows(first, second) and loses_rows(second, first):
            traded = counts[first, second] + counts[second, first]
            traded_shares[first, second] = traded / (sizes[first] + sizes[second])
    return [
        {
            "labels": [names[first], names[second]],
            "rows": [counts[first, second], counts[second, first]],
            "share": round(share, 4),
        }
        for (first, second), share in Counter(traded_shares).most_common(MOST_PAIRS)
    ]
