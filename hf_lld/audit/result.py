"""What an audit found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hf_lld.audit.applying import UsersTable, apply_audit
from hf_lld.audit.changes import list_columns
from hf_lld.audit.findings import Verdict
from hf_lld.audit.options import Expectations
from hf_lld.audit.other_columns import other_columns
from hf_lld.audit.review_queue import Queue
from hf_lld.audit.saving import save_audit
from hf_lld.audit.summary import summarise
from hf_lld.io.storage import PathLike
from hf_lld.labels.texts import LabelledTexts


@dataclass(repr=False, eq=False)
class LabelAudit:
    """The result of [`audit_labels`]. Arrays have an entry for each row, in the order of the input.

    Where labels are lists, `given`, `suggested`, `reviewed`, `item_scores` and `probabilities` have an entry for each
    item, row by row. An item is a word, or a row and a tag, whose class is 1 if the row has the tag and else 0.

    Attributes:
        texts: The texts, if any were given.
        labels: The labels as they were given.
        classes: The class names. `given`, `suggested` and `reviewed` are positions in this list, or -1 for none.
        given: The given class.
        suggested: The likeliest other class if the row is flagged or unlabelled, and else the given one.
        scores: Above 0.5, the probability that the label is wrong. Below, how much the texts doubt it.
        item_scores: The same for each tag of each row, or for each word.
        probabilities: `(rows, classes)`: the probability of each true class. [`ConsensusTrainer`] trains on these.
        channel: `channel[true, given]`: how often each true class gets each label, by the errors that are believed.
        reviewed: The class that a review gave.
        encoder: The sentence encoder, if one was used.
    """

    texts: Sequence[str] | None
    labels: Sequence[Any]
    classes: list[str]
    given: np.ndarray
    suggested: np.ndarray
    scores: np.ndarray
    item_scores: np.ndarray
    probabilities: np.ndarray
    channel: np.ndarray
    reviewed: np.ndarray
    encoder: str | None
    _data: LabelledTexts
    _expectations: Expectations
    _copies: np.ndarray
    _queue: Queue
    _alternatives: np.ndarray
    _verdict: Verdict

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        summary = self.summary
        flagged = f"Flagged {summary['flagged_rows']:,} of {summary['labelled_rows']:,} labelled rows."
        return " ".join([flagged, summary["headline"], *summary["notes"]])

    @property
    def flagged(self) -> np.ndarray:
        """Whether each label is more likely wrong than right."""
        return self._data.task.any_item((self.given >= 0) & (self.suggested != self.given))

    @property
    def suggested_labels(self) -> list[Any]:
        """`suggested` in the form of the given labels: numbers if those were numbers."""
        return self._data.task.typed(self.suggested, self.classes, self.given, self.labels)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: the estimated noise, class by class, confused pairs and conflicting copies."""
        return summarise(self)

    def issues(self) -> dict[str, list[Any]]:
        """The columns of `issues.csv`, most suspect row first. `pandas.DataFrame` and `Dataset.from_dict` take them."""
        order, suggested = np.argsort(-self.scores, kind="stable").tolist(), self.suggested_labels
        return {
            "row": order,
            "text": [""] * len(self) if self.texts is None else [self.texts[row] for row in order],
            "label": [self.labels[row] for row in order],
            "suggested_label": [suggested[row] for row in order],
            "score": [float(f"{score:.7g}") for score in self.scores[order].tolist()],
            "flagged": self.flagged[order].tolist(),
            **list_columns(self, order),
            **other_columns(self._data, order),
        }

    def apply(self, table: UsersTable, *, drop: bool = False, label_column: str | None = None) -> UsersTable:
        """A copy of the audited table with its labels corrected, and with `original_label` and `score` added.

        Args:
            table: A `Dataset` or a `DataFrame`, with its rows in the audited order. Its columns keep their types.
            drop: Whether flagged rows are left out in place of being corrected. Reviewed rows always stay.
            label_column: Needed only if several columns hold the audited labels.
        """
        return apply_audit(self, table, drop, label_column)

    def save(self, folder: PathLike, *, source: str | None = None, flags: Sequence[str] = ()) -> None:
        """Write `issues.csv`, `queue.csv`, `report.html`, `summary.json` and, for several, `annotators.csv`.

        `source` and `flags` are the data's name and the flags that read it, for the commands that the page suggests.
        """
        save_audit(self, folder, source, flags)
